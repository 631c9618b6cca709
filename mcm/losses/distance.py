"""The signed distance map of eq. 27."""

import cv2
import numpy as np
from numpy.typing import NDArray


def signed_distance(mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Pixels to the nearest one of the other class, negative inside; 0 if there is only one."""
    if mask.all() or not mask.any():
        return np.zeros(mask.shape, np.float32)
    return _to_nearest_zero(1 - mask) - _to_nearest_zero(mask)


def _to_nearest_zero(mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    distances = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last bit depends on where the array lies in memory. The squares are whole numbers.
    return np.sqrt(np.rint(np.square(distances)))
