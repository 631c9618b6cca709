"""Cropping to where a mask is, which is what keeps the per-pixel metrics quick."""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Window = tuple[slice, slice]


def window_around(mask: Mask, margin: int = 0) -> Window:
    """The mask's bounding box, grown by `margin` and kept inside the frame."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (
        slice(max(top - margin, 0), top + height + margin),
        slice(max(left - margin, 0), left + width + margin),
    )


def distance_to(mask: Mask) -> NDArray[np.float32]:
    """Each pixel's exact Euclidean distance to the nearest pixel of `mask`."""
    outside = (~mask).view(np.uint8)
    return np.asarray(cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE))
