"""What a mask looks like."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.data.decode import Decoded
from mcm.data.masks import FAINT, PATCH, rim, visible

SAMPLE = 96


def _sample(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    small = cv2.resize(pixels, (SAMPLE, SAMPLE), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.atleast_3d(np.asarray(small, np.uint8))


def is_drawn(pixels: NDArray[np.uint8]) -> bool:
    """Whether it is a few flat colours, as a mask is and a photograph is not."""
    colours = _sample(pixels).reshape(SAMPLE * SAMPLE, -1).astype(np.int32)
    snapped = np.where(colours < 12, 0, np.where(colours > 243, 255, colours)) // 2
    _, counts = np.unique(snapped @ 128 ** np.arange(colours.shape[1]), return_counts=True)
    return bool(np.sort(counts)[-4:].sum() > 0.85 * len(colours))


def is_outline(mask: NDArray[np.bool_]) -> bool:
    """Whether it traces a polyp's contour instead of filling it."""
    area, pixels = np.count_nonzero(mask), mask.view(np.uint8)
    if not area or cv2.countNonZero(cv2.erode(pixels, PATCH)) > area / 4:
        return False
    return bool(area < cv2.contourArea(cv2.convexHull(cv2.findNonZero(pixels))) / 2)


def looks_inverted(mask: NDArray[np.bool_]) -> bool:
    """Polyps can fill most of a frame, but not most of its rim."""
    return bool(rim(mask).mean() > 0.7)


def classes(decoded: Decoded, mask: NDArray[np.bool_]) -> frozenset[int]:
    """A code for each rough colour inside the polyps."""
    inside = cv2.erode(_sample(mask.view(np.uint8)), np.ones((3, 3), np.uint8)) > 0
    if not inside.any():
        return frozenset()
    colours = np.broadcast_to(_sample(visible(decoded.pixels))[inside], (int(inside.sum()), 3))
    rough = colours if colours.max() < FAINT else np.rint(colours / 64).astype(np.uint8)
    codes, counts = np.unique(rough @ FAINT ** np.arange(3), return_counts=True)
    return frozenset(codes[counts > len(colours) / 10].tolist())


def shape_numbers(mask: NDArray[np.bool_]) -> tuple[int, ...]:
    """Size, centre, spread and tilt in thousandths of the frame, which survive re-encoding."""
    height, width = mask.shape
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    area = moments["m00"] or np.inf
    numbers = (
        np.sqrt(moments["m00"] / mask.size),
        (moments["m10"] / area + 0.5) / width,
        (moments["m01"] / area + 0.5) / height,
        np.sqrt(moments["mu20"] / area) / width,
        np.sqrt(moments["mu02"] / area) / height,
        moments["mu11"] / area / np.sqrt(area * mask.size),
    )
    return tuple(round(1000 * number) for number in numbers)
