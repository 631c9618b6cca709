"""A DVC remote on S3, read by content hash. Pods need neither git nor a DVC repository for it."""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mcm.adapters.s3 import THREADS, S3Folder
from mcm.errors import UserError, nearest

_BOTO_OPTIONS = {
    "profile": "profile",
    "endpointurl": "endpoint_url",
    "region": "region_name",
    "access_key_id": "aws_access_key_id",
    "secret_access_key": "aws_secret_access_key",
    "session_token": "aws_session_token",
    "ssl_verify": "verify",
}


def remote_settings(root: Path, name: str | None) -> tuple[str, dict[str, Any]]:
    """The URL of a workspace's remote, by default its default one, and options for `S3Folder`."""
    from dvc.config import Config, ConfigError

    try:
        config = Config(dvc_dir=str(root / ".dvc"))
    except ConfigError as error:
        raise UserError(f"DVC's settings in {root / '.dvc'} are not valid: {error}") from error
    name = name or config["core"].get("remote")
    if name is None:
        raise UserError(
            "Pods fetch data from a DVC remote, and this workspace has no default one. "
            "Add it: dvc remote add -d store s3://BUCKET/FOLDER"
        )
    if (remote := config["remote"].get(name.lower())) is None:
        raise UserError(f"There is no DVC remote '{name}'. {nearest(name, config['remote'])}")
    if not remote["url"].startswith("s3://") or remote.get("version_aware"):
        raise UserError(
            f"Pods cannot read the DVC remote '{name}'. Use an s3:// one, without version_aware."
        )
    options = {option: remote[key] for key, option in _BOTO_OPTIONS.items() if key in remote}
    return remote["url"].rstrip("/"), options


def check_pushed(remote: S3Folder, hashes: Mapping[str, str]) -> None:
    """`hashes` maps workspace paths to their hashes. A folder counts only with all its files."""
    unpushed = [path for path, md5 in hashes.items() if not remote.has(_object(md5))]
    needed = {
        path: {_object(md5) for md5 in _files(remote, hashes[path]).values()}
        for path in hashes
        if path not in unpushed
    }
    shelves = {name.rpartition("/")[0] + "/" for names in needed.values() for name in names}
    with ThreadPoolExecutor(THREADS) as pool:
        present = {name for names in pool.map(remote.names, shelves) for name in names}
    unpushed += [path for path, names in needed.items() if not names <= present]
    if unpushed:
        raise UserError(
            f"{remote.url} lacks the present content of {', '.join(sorted(unpushed))}. "
            "Run `dvc add` on each, then `dvc push`."
        )


def fetch(remote: S3Folder, md5: str, target: Path) -> None:
    """Make `target` the file or folder that has this hash."""

    def fetch_file(relative: str, file_md5: str) -> None:
        file = target / relative
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_verified(remote, file_md5))

    files = _files(remote, md5)
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fetch_file, files, files.values()))


def _object(md5: str) -> str:
    return f"files/md5/{md5[:2]}/{md5[2:]}"


def _files(remote: S3Folder, md5: str) -> dict[str, str]:
    """Each file's hash by its path within the folder; a lone file has the empty path."""
    if not md5.endswith(".dir"):
        return {"": md5}
    return {entry["relpath"]: entry["md5"] for entry in json.loads(_verified(remote, md5))}


def _verified(remote: S3Folder, md5: str) -> bytes:
    content = remote.read(_object(md5))
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5.removesuffix(".dir"):
        raise UserError(f"{remote.url}/{_object(md5)} is damaged. Delete it and run `dvc push`.")
    return content
