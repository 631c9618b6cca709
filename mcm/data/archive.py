"""Opening a dataset that came as a zip."""

import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from mcm.data.listing import is_litter
from mcm.errors import UserError

MAX_UNPACKED_BYTES = 20 * 2**30
MAX_ENTRIES = 500_000


def unpack(archive: Path, target: Path) -> None:
    """Everything is checked before anything is written. Links come out as plain files."""
    try:
        with _open(archive) as zipped:
            members = _members(archive, zipped, target)
            for path, member in members.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with zipped.open(member) as source, path.open("wb") as copy:
                    shutil.copyfileobj(source, copy)  # zipfile stops at the declared size
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise UserError(
            f"Cannot unpack {archive} ({error}). Download it again, or unpack it yourself "
            "and give the folder."
        ) from error


def _open(archive: Path) -> zipfile.ZipFile:
    # macOS writes UTF-8 names without flagging them. Old Windows writes its own code page.
    try:
        return zipfile.ZipFile(archive, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(archive)


def _members(archive: Path, zipped: zipfile.ZipFile, target: Path) -> dict[Path, zipfile.ZipInfo]:
    entries = zipped.infolist()
    size = sum(entry.file_size for entry in entries)
    if size > MAX_UNPACKED_BYTES or len(entries) > MAX_ENTRIES:
        raise UserError(
            f"{archive} unpacks to {size / 2**30:,.1f} GiB in {len(entries):,} files, past the "
            f"limit of {MAX_UNPACKED_BYTES >> 30} GiB or {MAX_ENTRIES:,} files. "
            "Unpack it yourself and give the folder."
        )
    members: dict[Path, zipfile.ZipInfo] = {}
    for entry in entries:
        name = PureWindowsPath(entry.filename)  # takes both slashes, and knows drives
        if name.anchor or ".." in name.parts:
            raise UserError(
                f"{archive} holds '{entry.filename}', which points outside the archive. "
                "Zip the dataset's folder again."
            )
        if entry.filename.endswith(("/", "\\")) or any(map(is_litter, name.parts)):
            continue
        if members.setdefault(target.joinpath(*name.parts), entry) is not entry:
            raise UserError(f"{archive} holds '{entry.filename}' twice. Zip the folder again.")
    return members
