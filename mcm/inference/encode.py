"""Results as the bytes of image files."""

import cv2
import numpy as np
from numpy.typing import NDArray


def mask_png(mask: NDArray[np.bool_]) -> bytes:
    """One channel, 0 or 255."""
    return _encode(".png", mask.view(np.uint8) * np.uint8(255))


def probabilities_png(probabilities: NDArray[np.float32]) -> bytes:
    """One channel, with 255 for a probability of 1, as the field publishes its maps."""
    return _encode(".png", cv2.convertScaleAbs(probabilities, alpha=255))


def picture_jpeg(image: NDArray[np.uint8]) -> bytes:
    return _encode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))


def _encode(suffix: str, pixels: cv2.typing.MatLike) -> bytes:
    return cv2.imencode(suffix, pixels)[1].tobytes()
