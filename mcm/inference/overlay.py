"""Masks drawn on their frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

# Mucosa is red, and these two stay apart under the common colour blindnesses.
PREDICTED_COLOUR = (0, 229, 255)  # cyan
TRUTH_COLOUR = (255, 235, 0)  # yellow
TINT = 0.2


def overlay(
    image: NDArray[np.uint8],
    predicted: NDArray[np.bool_],
    truth: NDArray[np.bool_] | None = None,
) -> NDArray[np.uint8]:
    """A copy of an RGB image with the prediction tinted and outlined, and the truth outlined."""
    drawn = np.array(image, order="C")
    mask = predicted.astype(bool).view(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    if width:
        box = np.s_[top : top + height, left : left + width]
        blend = np.column_stack([np.eye(3) * (1 - TINT), np.array(PREDICTED_COLOUR) * TINT])
        cv2.copyTo(cv2.transform(drawn[box], blend), mask[box], drawn[box])
    if truth is not None:
        _outline(drawn, truth.astype(bool).view(np.uint8), TRUTH_COLOUR)
    _outline(drawn, mask, PREDICTED_COLOUR)
    return drawn


def _outline(image: NDArray[np.uint8], mask: NDArray[np.uint8], colour: tuple[int, ...]) -> None:
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    thickness = max(1, round(min(mask.shape) / 250))
    cv2.drawContours(image, contours, -1, colour, thickness)
