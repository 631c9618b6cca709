"""Reading other people's maps, whether they hold probabilities or are binary."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.data.appearance import is_drawn
from mcm.data.decode import decode
from mcm.data.masks import FAINT, MAX_CLASSES, brightest_channel, foreground, visible
from mcm.errors import UserError
from mcm.metrics.frame import Map


def first_few(names: Sequence[object], shown: int = 5) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + more


class MapReader:
    """One method's maps share a scale. Alone, a map that peaks at 1 could be certain or empty."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.full_scale = 1
        for file in files:
            levels = _levels(file)
            if levels.dtype.kind == "f" or levels.max() < MAX_CLASSES:
                continue
            self.full_scale = _scale_of(levels)
            if self.full_scale == 65535 or levels.dtype == np.uint8:
                break

    def read(self, file: Path, shape: tuple[int, ...]) -> Map:
        """The map, resized bilinearly to `shape` if it has another."""
        levels = _levels(file)
        if levels.dtype.kind == "f":
            scale = 1
        elif self.full_scale == 1:
            levels, scale = (levels > 0).view(np.uint8) * np.uint8(255), 255
        else:
            scale = 255 if levels.dtype == np.uint8 else max(self.full_scale, _scale_of(levels))
        if levels.shape == shape and scale == 255:
            return levels.astype(np.uint8)
        probabilities = levels.astype(np.float32) / np.float32(scale)
        return np.asarray(cv2.resize(probabilities, shape[::-1]), np.float32)


def _scale_of(levels: np.ndarray) -> int:
    """A deep file may still hold only 0-255."""
    return 65535 if levels.max() > 255 else 255


def _levels(file: Path) -> np.ndarray:
    """(H, W): whole numbers up to 65535, or floats up to 1."""
    decoded = decode(file)
    pixels = decoded.pixels
    highest = 1 if pixels.dtype.kind == "f" else 65535
    if not 0 <= pixels.min() <= pixels.max() <= highest:  # NaN fails this too
        raise UserError(
            f"{file} holds NaN or values outside 0 to {highest}. Save probabilities, not logits."
        )
    if pixels.dtype == bool:
        return pixels.astype(np.uint8) * np.uint8(255)
    if pixels.ndim == 2:
        return pixels
    shown = visible(pixels)
    brightness = brightest_channel(shown)
    if not is_coloured(shown):
        # `visible` keeps only 8 bits, and rescales deeper files one by one.
        return brightness if pixels.dtype == np.uint8 else pixels[..., 0]
    if brightness.min() >= FAINT or not is_drawn(shown):
        raise UserError(
            f"{file} is a colour picture, such as a frame, an overlay or a heat map. "
            "Save maps in grey, or as masks on black."
        )
    return foreground(decoded).view(np.uint8) * np.uint8(255)


def is_coloured(pixels: NDArray[np.uint8]) -> bool:
    first, *others = cv2.split(pixels)
    return any(cv2.norm(first, other, cv2.NORM_INF) >= FAINT for other in others)
