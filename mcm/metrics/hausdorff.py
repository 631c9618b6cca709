"""HD95, the paper's eq. 5."""

import math

import cv2
import numpy as np

from mcm.metrics.regions import Mask, distances, window_around

FOUR_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def hd95(predicted: Mask, truth: Mask) -> float:
    """In pixels, for a `truth` that is not empty. An empty prediction scores the diagonal."""
    if not predicted.any():
        return math.hypot(*truth.shape)
    window = window_around(predicted | truth)
    ours, theirs = _boundary(predicted[window]), _boundary(truth[window])
    return max(_directed(ours, theirs), _directed(theirs, ours))


def _boundary(mask: Mask) -> Mask:
    eroded = cv2.erode(
        mask.view(np.uint8), FOUR_NEIGHBOURS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
    return mask ^ eroded.view(np.bool_)


def _directed(start: Mask, target: Mask) -> float:
    return float(np.percentile(distances(start, target), 95))
