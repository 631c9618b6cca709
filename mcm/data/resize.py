"""The one way that frames and masks reach the network's size."""

import cv2
import numpy as np
from numpy.typing import NDArray


def resize_image(image: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Bilinear, to a square, as albumentations' `Resize` does in the paper's pipeline."""
    return np.asarray(cv2.resize(image, (size, size), interpolation=cv2.INTER_LINEAR))


def resize_mask(mask: NDArray[np.bool_], size: int) -> NDArray[np.uint8]:
    # Plain INTER_NEAREST samples pixel corners, which shifts a mask half a pixel off its image.
    resized = cv2.resize(mask.view(np.uint8), (size, size), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(resized)
