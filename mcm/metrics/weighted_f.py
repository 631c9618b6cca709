"""The weighted F-measure (Margolin et al., 2014), computed only near the polyp."""

import itertools
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.metrics.regions import Mask, distances, window_around

RADIUS, SIGMA = 3, 5  # of the Gaussian that spreads errors
HALF_DISTANCE = 5  # a false pixel at distance d weighs 2 - 0.5 ** (d / 5) ...
FAR = 100  # ... which from here on is 2, to within 1e-6

# Where a pixel under the Gaussian can have its nearest polyp pixel: nearest first, then leftmost,
# then topmost. That is how scipy's distance transform, and so the toolbox, settles ties.
REACH = math.isqrt(2 * RADIUS**2)
OFFSETS = np.array(
    sorted(
        itertools.product(range(-REACH, REACH + 1), repeat=2),
        key=lambda offset: (offset[0] ** 2 + offset[1] ** 2, offset[1], offset[0]),
    )
)


def weighted_f(
    grey: NDArray[np.uint8], truth: Mask, values: NDArray[np.float64], background_error: float
) -> float:
    """`values` maps grey levels to 0-1, and `background_error` is their sum off the polyp."""
    window = window_around(truth, RADIUS)
    polyp = truth[window]
    area = np.count_nonzero(polyp)
    errors = cv2.LUT(grey[window], (1 - values).astype(np.float32))
    true_weight = area - _smoothed_errors(errors, polyp)[polyp].sum(dtype=np.float64)
    if true_weight <= 0:
        return 0.0
    false_weight = 2 * background_error - _nearness_discount(grey, truth, values)
    return float(2 * true_weight / (true_weight + false_weight + area))


def _smoothed_errors(errors: np.ndarray, polyp: Mask) -> np.ndarray:
    """The lesser of each error and its blur, the background taking the nearest polyp pixel's."""
    size = 2 * RADIUS + 1
    under_blur = cv2.dilate(polyp.view(np.uint8), np.ones((size, size), np.uint8)).view(np.bool_)
    padded, inside = np.pad(errors, REACH), np.pad(polyp, REACH).ravel()
    band = np.flatnonzero(np.pad(under_blur & ~polyp, REACH))
    steps = OFFSETS @ (padded.shape[1], 1)
    nearest = band + steps[inside[band[:, None] + steps].argmax(axis=1)]
    padded.put(band, padded.take(nearest))
    extended = padded[REACH:-REACH, REACH:-REACH]
    blurred = cv2.GaussianBlur(extended, (size, size), SIGMA, borderType=cv2.BORDER_CONSTANT)
    return np.minimum(blurred, errors)


def _nearness_discount(grey: NDArray[np.uint8], truth: Mask, values: NDArray[np.float64]) -> float:
    """How much less than 2 apiece the false pixels weigh, for lying near the polyp."""
    near = window_around(truth, FAR)
    grey, truth = grey[near], truth[near]
    lit = grey >= np.flatnonzero(values)[0]
    window = window_around(lit | truth)
    false = lit[window] & ~truth[window]
    discounts = np.exp2(-distances(false, truth[window]) / HALF_DISTANCE)
    return float(np.sum(values[grey[window][false]] * discounts))
