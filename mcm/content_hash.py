"""DVC's content hash, computed without DVC, so that a run's data can be fetched by it."""

import hashlib
import json
import os
from pathlib import Path


def _file_md5(file: Path) -> str:
    with file.open("rb") as handle:
        return hashlib.file_digest(handle, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def content_hash(path: Path) -> str:
    """The `md5` that `dvc add` records for this file or folder."""
    if path.is_file():
        return _file_md5(path)
    names = []
    for folder, _, files in os.walk(path):
        prefix = Path(folder).relative_to(path)
        names += [(prefix / file).as_posix() for file in files]
    listing = [{"md5": _file_md5(path / name), "relpath": name} for name in sorted(names)]
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"
