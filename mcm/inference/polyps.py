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
    polyps = []
    for label, (x, y, across, down, area) in enumerate(stats[1:].tolist(), start=1):
        own = np.s_[y : y + down, x : x + across]
        confidence = cv2.mean(probabilities[box][own], (labels[own] == label).view(np.uint8))[0]
        polyps.append(Polyp(area, left + x, top + y, across, down, round(confidence, 4)))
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
            rows = [[*frame, *polyp] for polyp in found.polyps]
            table.writerows(rows or [frame + [None] * len(Polyp._fields)])

        yield add
