"""The files that `mcm predict` was given, each with an output name that no other has."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcm.data.listing import IMAGE_SUFFIXES, all_files
from mcm.errors import UserError

VIDEO_SUFFIXES = frozenset(
    ".avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ts .webm .wmv".split()  # noqa: SIM905
)
MAX_NAME_BYTES = 200  # of a disk's 255, leaving room for a number, a suffix and a temporary prefix


@dataclass(frozen=True)
class Source:
    path: Path
    label: Path  # from the folder that holds all the inputs, so that no output names this machine
    name: str  # of its outputs

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files in a folder, of other kinds
    problems: list[str] = field(default_factory=list)


def find_sources(inputs: Sequence[Path], outputs: Sequence[Path]) -> Found:
    """The files named, and those under the folders named but not among `outputs`."""
    found = Found()
    files: dict[Path, Path] = {}  # by absolute path: a file given twice is done once
    for given in inputs:
        try:
            usable, others = ([given], []) if given.is_file() else _contents(given, outputs)
        except UserError as error:
            found.problems.append(str(error))
            continue
        files |= {Path(os.path.abspath(file)): file for file in usable}  # noqa: PTH100
        found.skipped += map(str, others)
    if files:
        root = os.path.commonpath([file.parent for file in files])
        labels = [file.relative_to(root) for file in files]
        found.sources = list(map(Source, files.values(), labels, output_names(labels)))
    return found


def _contents(folder: Path, outputs: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Its images and videos, and its other files."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a file or a folder. Check the path.")
    top = folder.resolve()
    within = [output.resolve() for output in outputs if top in output.resolve().parents]
    ours = [folder / output.relative_to(top) for output in within]
    files = [file for file in all_files(folder) if not any(map(file.is_relative_to, ours))]
    known = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    usable = [file for file in files if file.suffix.lower() in known]
    if not usable:
        suffixes = " ".join(sorted(known))
        raise UserError(f"{folder} holds no image or video. These are read: {suffixes}")
    return usable, [file for file in files if file.suffix.lower() not in known]


def output_names(labels: Sequence[Path]) -> list[str]:
    """Each file's stem. Those that clash gain their folders, then their suffix, then a number."""
    names = [label.stem for label in labels]
    for longer in (_with_folders, _with_suffix):
        counts = Counter(map(_as_a_disk_sees, names))
        names = [
            longer(label) if counts[_as_a_disk_sees(name)] > 1 else name
            for label, name in zip(labels, names, strict=True)
        ]
    names = [_shortened(name) for name in names]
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


def _shortened(name: str) -> str:
    while len(os.fsencode(name)) > MAX_NAME_BYTES:
        name = name[1:].lstrip(".")  # a leading dot would hide the file
    return name


def _as_a_disk_sees(name: str) -> str:
    # macOS and Windows take X.png and x.png for one file.
    return unicodedata.normalize("NFC", name).casefold()
