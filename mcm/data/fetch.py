"""Downloading a public dataset. A broken download resumes, and its content is verified."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from rich.console import Console
from rich.progress import wrap_file

from mcm.data.archive import MAX_UNPACKED_BYTES
from mcm.data.audit import Audit, audited
from mcm.data.pairing import Pair
from mcm.data.source import Source
from mcm.errors import UserError

TIMEOUT = 60


class Download(NamedTuple):
    url: str
    content: str  # `content_digest` of its pairs, which holds however they were zipped
    terms: str


DOWNLOADS = {
    "kvasir": Download(
        "https://datasets.simula.no/downloads/kvasir-seg.zip",
        "afc6d989b72c2bdd857ff385f7aa447dc218898a7c3a3ae4606f7343412ecd6c",
        "Kvasir-SEG is for research and education only. Cite Jha et al., MMM 2020.",
    )
}


@contextmanager
def fetched(dataset: str, folder: Path, url: str | None = None) -> Iterator[Audit]:
    """The audit of a verified download. Its zip is deleted once the block succeeds."""
    known, archive = DOWNLOADS[dataset], folder / f"{dataset}.zip"
    download(url or known.url, archive)
    with ExitStack() as stack:
        try:
            audit = stack.enter_context(audited(Source(archive)))
            if content_digest(frame.pair for frame in audit.frames) != known.content:
                raise UserError("Its images and masks are not the published ones.")
        except UserError as error:
            kept = archive.replace(archive.with_stem(f"{dataset}-unverified"))
            raise UserError(
                f"The download failed verification. {error} Run this again to start afresh. "
                f"If you trust it: mcm data add {dataset} {kept}"
            ) from error
        yield audit
    archive.unlink()


def content_digest(pairs: Iterable[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in sorted(pairs, key=lambda pair: pair.id):
        for part in (pair.id.encode(), pair.image.read_bytes(), pair.mask.read_bytes()):
            digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()


def download(url: str, target: Path) -> None:
    """Continues `<target>.part` if an earlier try left one. Does nothing if `target` is there."""
    if not url.startswith(("https://", "http://")):
        raise UserError(f"'{url}' is not an http(s) address. For a file, use `mcm data add`.")
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_name(f"{target.name}.part")
    try:
        _continue(url, part)
    except (OSError, HTTPException, ValueError) as error:
        raise UserError(
            f"Downloading {url} failed ({error}). Run this again to resume, or download it in a "
            "browser and use `mcm data add`."
        ) from error
    part.replace(target)


def _continue(url: str, part: Path) -> None:
    start = part.stat().st_size if part.exists() else 0
    headers = {"Range": f"bytes={start}-"} if start else {}
    try:
        response = urlopen(Request(url, headers=headers), timeout=TIMEOUT)
    except HTTPError as error:
        if start and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to get
        raise
    resumed = response.status == HTTPStatus.PARTIAL_CONTENT
    expected = response.length
    if (expected or 0) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it is over {MAX_UNPACKED_BYTES >> 30} GiB")
    console = Console(stderr=True)
    hidden = not (expected and console.is_terminal)
    progress = wrap_file(response, expected or 0, console=console, disable=hidden)
    with response, progress as body, part.open("ab" if resumed else "wb") as file:
        shutil.copyfileobj(body, file)
    if response.length:
        raise ConnectionError(f"the connection closed {response.length:,} bytes early")
