"""Finding the files in a user's folder."""

import os
from pathlib import Path

from mcm.errors import UserError

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
)
LITTER = frozenset(
    {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "@eadir"}
)


def is_litter(name: str) -> bool:
    """Whether a system, not the user, put this file or folder there."""
    return name.startswith(".") or name.casefold() in LITTER


def is_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES


def without_image_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix.lower() in IMAGE_SUFFIXES else name


def all_files(folder: Path) -> list[Path]:
    """Every file under `folder`, sorted, through links and without system litter."""

    def refuse(error: OSError) -> None:
        raise UserError(f"Cannot list {error.filename}: {error.strerror}.")

    found: list[Path] = []
    for current, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(current)
        folders[:] = [name for name in folders if not (is_litter(name) or _loops(here / name))]
        found += [here / name for name in files if not is_litter(name)]
    return sorted(found, key=str)


def image_files(folder: Path) -> list[Path]:
    return [file for file in all_files(folder) if is_image(file)]


def _loops(folder: Path) -> bool:
    """Whether this is a link back to a folder that leads to it."""
    return folder.is_symlink() and any(
        above.resolve().is_relative_to(folder.resolve()) for above in folder.parents
    )
