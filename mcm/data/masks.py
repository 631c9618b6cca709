"""Mask files, however they were drawn and saved, to one true-or-false map."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.data.decode import Decoded, decode

FAINT = 32  # below this, a level is either noise or a class number
MAX_CLASSES = 16
PATCH = np.ones((5, 5), np.uint8)  # a class fills one evenly; a soft edge does not


def read_mask(
    source: Path | bytes, *, inverted: bool = False, audited: bool = False
) -> NDArray[np.bool_]:
    """(H, W), true on a polyp of any class. `inverted` masks are dark on a light background."""
    decoded = decode(source, luma=not inverted, audited=audited)
    if decoded.lossy and decoded.pixels.ndim == 2 and not inverted:
        # Any colour that counts has a luma of 14 or more, so none hides among blacks and whites.
        white = decoded.pixels > 127
        shifted = np.subtract(decoded.pixels, 14, out=decoded.pixels)  # blacks wrap round
        if shifted.min() > 127 - 14 and white.any():
            return white
        decoded = decode(source)
    return foreground(decoded, inverted=inverted)


def size_fault(image: NDArray[np.uint8], mask: NDArray[np.bool_]) -> str | None:
    """The end of a sentence about an image and its mask, if their sizes differ."""
    height, width = image.shape[:2]
    if mask.shape == (height, width):
        return None
    turned = mask.shape == (width, height)
    fix = "Turn the mask as the image is shown" if turned else "Save both at one size"
    return f"differ in size: {width}×{height} and {mask.shape[1]}×{mask.shape[0]}. {fix}."


def foreground(mask: Decoded, *, inverted: bool = False) -> NDArray[np.bool_]:
    pixels = visible(mask.pixels)
    if not inverted:
        return _threshold(brightest_channel(pixels), mask.lossy)
    if pixels.max() > 127:  # so that red on white counts, like black on white
        return _threshold(brightest_channel(255 - pixels), mask.lossy)
    return ~_threshold(brightest_channel(pixels), mask.lossy)


def visible(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """8-bit grey or RGB, with whatever is transparent made black."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return _stretch_to_8_bit(pixels)
    colour, alpha = _stretch_to_8_bit(pixels[..., :-1]), _stretch_to_8_bit(pixels[..., -1])
    if np.ptp(alpha) == 0:
        blank = not alpha.any() and (colour == colour[0, 0]).all()
        return alpha if blank else colour
    shown = np.rint(colour * (alpha[..., None] / alpha.max())).astype(np.uint8)
    return shown if shown.any() else alpha


def _stretch_to_8_bit(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32)).clip(min=0)
    peak = values.max()
    scale = 255 if peak <= 1 else min(1, 255 / peak)
    return np.rint(values * scale).astype(np.uint8)


def brightest_channel(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Not grey, in which pure red is 76 and falls under the threshold."""
    if pixels.ndim == 2 or pixels.shape[2] == 1:
        return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))
    red, green, blue = cv2.split(pixels)
    return np.asarray(cv2.max(cv2.max(red, green, dst=red), blue, dst=red))


def _threshold(levels: NDArray[np.uint8], lossy: bool) -> NDArray[np.bool_]:
    """Cut halfway between the background and the dimmest class."""
    background, peak = int(levels.min()), int(levels.max())
    if background > 127 or background == peak:
        return np.full(levels.shape, peak > 127 or (peak == 1 and not lossy))
    if background == 0 and (peak < FAINT or not lossy) and _holds_class_numbers(levels, lossy):
        return levels > 0
    if peak - background < FAINT:
        return np.zeros(levels.shape, bool)
    halfway = (background + peak) // 2
    dim = cv2.inRange(levels, np.array(background + FAINT), np.array(halfway + FAINT // 2))
    if cv2.countNonZero(dim) >= PATCH.size:
        even = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, PATCH) <= (2 if lossy else 0)
        dim_classes = levels[even & (dim > 0)]
        if dim_classes.size:
            halfway = (background + int(dim_classes.min())) // 2
    return levels > halfway


def _holds_class_numbers(levels: NDArray[np.uint8], lossy: bool) -> bool:
    """Whether the faint levels are classes, which form solid areas, rather than speckles."""
    counts = cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel()
    faint_pixels, classes = counts[1:FAINT].sum(), np.count_nonzero(counts[1:])
    if not faint_pixels or classes > (3 if lossy else MAX_CLASSES):
        return False
    if counts[FAINT:].any() and (counts[4:255].any() or not counts[1]):
        return False  # beside white, only the likes of 0/1/255; CVC-ClinicDB has faint smudges
    if classes == 1 and faint_pixels < PATCH.size and not lossy:
        return True  # too small to tell, and a lost polyp is the worse mistake
    faint = np.where(levels < FAINT, levels, 0)
    edges = np.count_nonzero(np.diff(faint, axis=0)) + np.count_nonzero(np.diff(faint, axis=1))
    if classes == 1 and not lossy:
        return bool(edges < 1.5 * faint_pixels)  # noise has from 2 to 4 edges a pixel
    # JPEG smooths noise into 8x8 blocks, so there an area must be far more solid to count.
    solid = edges < faint_pixels * (0.15 if lossy else 1)
    return bool(solid and counts[0] > levels.size / 20)
