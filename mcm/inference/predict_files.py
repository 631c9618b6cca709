"""Images and videos on disk to masks on disk, a few frames in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcm.data.images import read_image
from mcm.errors import UserError
from mcm.files import atomic_file
from mcm.inference.encode import mask_png, picture_jpeg, probabilities_png
from mcm.inference.out_folder import (
    MASKS,
    OVERLAYS,
    PROBABILITIES,
    RECORD_FILE,
    TABLE_FILE,
    OutFolder,
    PredictRecord,
)
from mcm.inference.overlay import overlay
from mcm.inference.polyps import FramePolyps, find_polyps, polyp_table
from mcm.inference.predictor import THRESHOLD, Predictor, check_threshold
from mcm.inference.sources import Source, find_sources

Progress = Callable[[int, int], None]  # frames done, and frames expected so far


@dataclass(frozen=True)
class Options:
    threshold: float = THRESHOLD
    probabilities: bool = False
    overlays: bool = False
    table: bool = False


@dataclass
class Summary:
    frames: int = 0
    frames_with_polyps: int = 0
    renamed: dict[str, str] = field(default_factory=dict)  # their stem was shared, or too long
    skipped: list[str] = field(default_factory=list)  # neither image nor video, by their names
    problems: list[str] = field(default_factory=list)
    mixed: bool = False  # the folder was last written with other models, or another threshold


class _Frame(NamedTuple):
    source: Source
    pixels: NDArray[np.uint8]
    number: int | None = None  # within a video, as is `seconds`
    seconds: float | None = None


class _Done(NamedTuple):
    found: FramePolyps
    has_polyp: bool
    for_video: NDArray[np.uint8] | None  # its overlay, which must be encoded in order


def predict_files(
    predictor: Predictor,
    inputs: Sequence[Path],
    out: Path,
    options: Options | None = None,
    progress: Progress = lambda done, expected: None,
) -> Summary:
    """An input that cannot be read is listed in the summary's `problems`, and the rest are done."""
    options = options or Options()
    check_threshold(options.threshold)
    folder = OutFolder(out)
    found = find_sources(inputs, [*folder.folders, out / RECORD_FILE, out / TABLE_FILE])
    if not (sources := found.sources):
        raise UserError("\n".join(found.problems))
    record = PredictRecord(
        models=tuple(model.cell.name for model in predictor.descriptions),
        cell_hashes=tuple(model.cell_hash for model in predictor.descriptions),
        threshold=options.threshold,
    )
    mixed = folder.claim(sources, record)
    renamed = {str(each.path): each.name for each in sources if each.name != each.path.stem}
    summary = Summary(renamed=renamed, skipped=found.skipped, problems=found.problems, mixed=mixed)
    run = _Run(predictor, folder, options, sources)
    with ExitStack() as stack:
        add_row = stack.enter_context(polyp_table(out / TABLE_FILE)) if options.table else None
        for done in run:
            if isinstance(done, UserError):
                summary.problems.append(str(done))
                continue
            summary.frames += 1
            summary.frames_with_polyps += done.has_polyp
            if add_row:
                add_row(done.found)
            progress(summary.frames, run.expected_frames)
    return summary


class _Run:
    """Yields each frame as it is written, and each fault: the images first, then the videos."""

    def __init__(
        self, predictor: Predictor, folder: OutFolder, options: Options, sources: list[Source]
    ) -> None:
        self.predictor, self.folder, self.options = predictor, folder, options
        self.images = [source for source in sources if not source.is_video]
        self.videos = [source for source in sources if source.is_video]
        self.expected_frames = len(self.images)

    def __iter__(self) -> Iterator[_Done | UserError]:
        yield from self.predictor.map_batches(self._read_and_predict, self.images)
        for source in self.videos:
            try:
                yield from self._predict_video(source)
            except UserError as error:
                yield error

    def _read_and_predict(self, sources: list[Source]) -> list[_Done | UserError]:
        frames, faults = [], []
        for source in sources:
            try:
                frames.append(_Frame(source, read_image(source.path)))
            except UserError as error:
                faults.append(error)
        return [*faults, *self._predict(frames)]

    def _predict_video(self, source: Source) -> Iterator[_Done | UserError]:
        from mcm.inference.video import Video, video_writer  # only videos need PyAV

        video = Video(source.path)
        self.expected_frames += video.expected_frames
        self.folder.forget_frames(source.name)
        faults = []

        def frames() -> Iterator[_Frame]:
            # A fault ends the stream quietly, so that the frames before it are finished and kept.
            try:
                for frame in video:
                    yield _Frame(source, frame.pixels, frame.number, frame.seconds)
            except UserError as error:
                faults.append(error)

        with ExitStack() as stack:
            write = None
            for done in self.predictor.map_batches(self._predict, frames(), exact=False):
                if done.for_video is not None:
                    file = self.folder.root / OVERLAYS / f"{source.name}.mp4"
                    write = write or stack.enter_context(video_writer(file, like=video))
                    write(done.for_video, done.found.seconds or 0.0)
                yield done
        yield from faults

    def _predict(self, frames: list[_Frame]) -> list[_Done]:
        # Only stills have other routes to agree with, and a video must keep up with its clock.
        exact = all(frame.number is None for frame in frames)
        maps = self.predictor.batch_probabilities([frame.pixels for frame in frames], exact=exact)
        return list(map(self._write_frame, frames, maps))

    def _write_frame(self, frame: _Frame, probabilities: NDArray[np.float32]) -> _Done:
        still = frame.number is None
        name = frame.source.name if still else f"{frame.source.name}/{frame.number:06d}"
        mask = probabilities >= self.options.threshold
        mask_file = f"{MASKS}/{name}.png"
        self._write(mask_file, mask_png(mask))
        if self.options.probabilities:
            self._write(f"{PROBABILITIES}/{name}.png", probabilities_png(probabilities))
        drawn = overlay(frame.pixels, mask) if self.options.overlays else None
        if drawn is not None and still:
            self._write(f"{OVERLAYS}/{name}.jpg", picture_jpeg(drawn))
        polyps = find_polyps(mask, probabilities) if self.options.table else []
        label = frame.source.label.as_posix()
        found = FramePolyps(label, mask_file, frame.number, frame.seconds, polyps)
        return _Done(found, bool(mask.any()), None if still else drawn)

    def _write(self, name: str, content: bytes) -> None:
        with atomic_file(self.folder.root / name) as partial:
            partial.write_bytes(content)
