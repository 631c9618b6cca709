"""The separate regions of a mask, and the table that lists them."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.files import atomic_file
from mcm.spreadsheet import to_cell


class Polyp(NamedTuple):
    area: int  # in pixels, as is its box
    left: int
    top: int
    width: int
    height: int
    confidence: float  # the mean probability over the region


class FramePolyps(NamedTuple):
    source: str
    mask: str
    frame: int | None  # None for a still image, as is `seconds`
    seconds: float | None
    polyps: list[Polyp]


def find_polyps(mask: NDArray[np.bool_], probabilities: NDArray[np.float32]) -> list[Polyp]:
    """The mask's 8-connected regions, the largest first."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return []
    box = np.s_[top : top + height, left : left + width]
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask[box].view(np.uint8))
    totals = np.bincount(labels.ravel(), probabilities[box].ravel())
    polyps = [
        Polyp(area, left + x, top + y, across, down, round(total / area, 4))
        for (x, y, across, down, area), total in zip(
            stats[1:].tolist(), totals[1:].tolist(), strict=True
        )
    ]
    return sorted(polyps, reverse=True)


@contextmanager
def polyp_table(file: Path) -> Iterator[Callable[[FramePolyps], None]]:
    """Yield `add(frame)`, which writes a row per polyp, or one row for a frame with none."""
    with (
        atomic_file(file) as partial,
        partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as handle,
    ):
        table = csv.writer(handle)
        table.writerow([*FramePolyps._fields, *Polyp._fields])

        def add(found: FramePolyps) -> None:
            seconds = None if found.seconds is None else f"{found.seconds:.3f}"
            frame = [to_cell(found.source), found.mask, found.frame, seconds, len(found.polyps)]
            blank = [None] * len(Polyp._fields)
            table.writerows([*frame, *polyp] for polyp in found.polyps or [blank])

        yield add
