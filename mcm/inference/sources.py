"""The files that `mcm predict` was given, each with an output name that no other has."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcm.data.listing import IMAGE_SUFFIXES, all_files
from mcm.errors import UserError

VIDEO_SUFFIXES = frozenset(
    ".avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ts .webm .wmv".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Source:
    path: Path
    label: Path  # from the folder that holds all the inputs, so that no output names this machine
    name: str  # of its outputs

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES


def find_sources(inputs: Sequence[Path], skip: Sequence[Path]) -> tuple[list[Source], list[str]]:
    """The files named or under the folders named, outside `skip`; and what could not be used."""
    problems = []
    found: dict[Path, Path] = {}  # by absolute path: a file given twice is done once
    for given in inputs:
        try:
            found |= {Path(os.path.abspath(file)): file for file in _files(given, skip)}  # noqa: PTH100
        except UserError as error:
            problems.append(str(error))
    if not found:
        return [], problems
    root = os.path.commonpath([file.parent for file in found])
    labels = [file.relative_to(root) for file in found]
    return list(map(Source, found.values(), labels, output_names(labels))), problems


def _files(given: Path, skip: Sequence[Path]) -> list[Path]:
    if given.is_file():
        return [given]
    if not given.is_dir():
        raise UserError(f"{given} is not a file or a folder. Check the path.")
    top = given.resolve()
    within = [folder.resolve() for folder in skip if top in folder.resolve().parents]
    skipped = [given / folder.relative_to(top) for folder in within]
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    files = [
        file
        for file in all_files(given)
        if file.suffix.lower() in suffixes and not any(map(file.is_relative_to, skipped))
    ]
    if not files:
        known = " ".join(sorted(suffixes))
        raise UserError(f"{given} holds no image or video. These are read: {known}")
    return files


def output_names(labels: Sequence[Path]) -> list[str]:
    """Each file's stem. Those that clash gain their folders, then their suffix, then a number."""
    names = [label.stem for label in labels]
    for longer in (_with_folders, _with_suffix):
        counts = Counter(map(_as_a_disk_sees, names))
        names = [
            longer(label) if counts[_as_a_disk_sees(name)] > 1 else name
            for label, name in zip(labels, names, strict=True)
        ]
    taken: set[str] = set()
    for index, name in enumerate(names):
        number = 1
        while _as_a_disk_sees(names[index]) in taken:
            number += 1
            names[index] = f"{name}_{number}"
        taken.add(_as_a_disk_sees(names[index]))
    return names


def _with_folders(label: Path) -> str:
    return "_".join([*label.parent.parts, label.stem])


def _with_suffix(label: Path) -> str:
    return f"{_with_folders(label)}_{label.suffix[1:]}"


def _as_a_disk_sees(name: str) -> str:
    # macOS and Windows take X.png and x.png for one file.
    return unicodedata.normalize("NFC", name).casefold()
