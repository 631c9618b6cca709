"""Settings that change speed and never results. They come from flags or the environment."""

import os
from dataclasses import dataclass, field

from mcm.errors import UserError


def _workers_from_environment() -> int | None:
    text = os.environ.get("MCM_WORKERS", "")
    if text and not text.isdecimal():
        raise UserError(f"MCM_WORKERS is '{text}'. Give a whole number, such as 4.")
    return int(text) if text else None


@dataclass(frozen=True)
class Runtime:
    device: str = field(default_factory=lambda: os.environ.get("MCM_DEVICE") or "auto")
    workers: int | None = field(default_factory=_workers_from_environment)  # None: by device
