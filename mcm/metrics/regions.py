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


def distances(start: Mask, target: Mask) -> NDArray[np.float64]:
    """From each pixel of `start` to the nearest pixel of `target`."""
    field = cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last bit varies from call to call. The squares are whole, so rounding them fixes it.
    return np.sqrt(np.rint(np.square(field[start], dtype=np.float64)))
