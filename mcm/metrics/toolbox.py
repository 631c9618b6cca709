"""The measures of the field's evaluation toolbox, for comparison with published tables.

Each is defined on a map stretched to fill 0-1. All but the weighted F-measure depend only on how
many polyp and background pixels have each of the 256 grey levels, so they come from histograms.
"""

import itertools
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.metrics.regions import Mask, window_around
from mcm.metrics.weighted_f import weighted_f

EPS = float(np.spacing(1))
Floats = NDArray[np.float64]


class ToolboxScores(NamedTuple):
    mdice: float
    miou: float
    s_measure: float
    weighted_f: float
    e_measure: float


def toolbox_scores(grey: NDArray[np.uint8], truth: Mask) -> ToolboxScores:
    """For a `truth` that is not empty."""
    quadrants = _quadrant_histograms(grey, truth)  # (4, background | polyp, 256)
    background, polyp = quadrants.sum(axis=0)
    values = _stretched_values(background + polyp)
    tp, fp = _at_each_threshold(polyp, values), _at_each_threshold(background, values)
    positives, negatives = polyp.sum(), background.sum()
    return ToolboxScores(
        mdice=float(np.mean(2 * tp / (tp + fp + positives))),
        miou=float(np.mean(tp / (fp + positives))),
        s_measure=_s_measure(quadrants, values),
        weighted_f=weighted_f(grey, truth, values, background_error=float(background @ values)),
        e_measure=_e_measure(tp, fp, positives, negatives),
    )


def _histogram(grey: NDArray[np.uint8], where: Mask | None = None) -> Floats:
    # OpenCV returns float32, which counts exactly only up to 2**24, so large frames go in strips.
    total = np.zeros(256)
    rows = 2**24 // max(grey.shape[1], 1)
    for top in range(0, len(grey) if grey.size else 0, rows):
        strip = slice(top, top + rows)
        mask = None if where is None else where[strip].view(np.uint8)
        total += cv2.calcHist([grey[strip]], [0], mask, [256], [0, 256]).ravel()
    return total


def _quadrant_histograms(grey: NDArray[np.uint8], truth: Mask) -> Floats:
    """The S-measure cuts the frame in four at the polyp's centroid."""
    rows, columns = window_around(truth)
    moments = cv2.moments(truth[rows, columns].view(np.uint8))
    y = round(rows.start + moments["m01"] / moments["m00"]) + 1
    x = round(columns.start + moments["m10"] / moments["m00"]) + 1
    histograms = []
    for part in itertools.product((slice(y), slice(y, None)), (slice(x), slice(x, None))):
        polyp = _histogram(grey[part], truth[part])
        histograms.append((_histogram(grey[part]) - polyp, polyp))
    return np.array(histograms)


def _stretched_values(histogram: Floats) -> Floats:
    """What each grey level becomes. A flat map is left as it is."""
    values = np.arange(256) / 255
    low, high = values[np.flatnonzero(histogram)[[0, -1]]]
    return np.clip((values - low) / (high - low), 0, 1) if high > low else values


def _at_each_threshold(histogram: Floats, values: Floats) -> Floats:
    """How many pixels reach each of the 256 thresholds."""
    stretched = np.bincount((values * 255).astype(np.uint8), histogram, minlength=256)
    return np.cumsum(stretched[::-1])


def _e_measure(tp: Floats, fp: Floats, positives: float, negatives: float) -> float:
    """Enhanced alignment (Fan et al., 2018), averaged over thresholds."""
    pixels = positives + negatives
    if negatives == 0:
        return float(tp.mean() / max(pixels - 1, 1))
    total = np.zeros(256)
    cases = ((1, 1, tp), (1, 0, fp), (0, 1, positives - tp), (0, 0, negatives - fp))
    for predicted, true, count in cases:
        ours, theirs = predicted - (tp + fp) / pixels, true - positives / pixels
        alignment = 2 * ours * theirs / (ours**2 + theirs**2 + EPS)
        total += count * (alignment + 1) ** 2 / 4
    return float(total.mean() / (pixels - 1))


def _s_measure(quadrants: Floats, values: Floats) -> float:
    """Structure measure (Fan et al., 2017): half by object, half by region."""
    background, polyp = quadrants.sum(axis=0)
    if not background.any():
        return _mean_and_variance(polyp, values)[0]
    by_object = sum(
        histogram.sum() * _object_similarity(histogram, correctness)
        for histogram, correctness in ((polyp, values), (background, 1 - values))
    )
    by_region = sum(
        part.sum() * _region_similarity(part, values) for part in quadrants if part.any()
    )
    return max(0.0, float((by_object + by_region) / (2 * quadrants.sum())))


def _mean_and_variance(histogram: Floats, values: Floats) -> tuple[float, float]:
    count = histogram.sum()
    mean = histogram / count @ values  # in this order a flat region's variance is exactly 0
    return float(mean), float(histogram @ (values - mean) ** 2 / max(count - 1, 1))


def _object_similarity(histogram: Floats, values: Floats) -> float:
    mean, variance = _mean_and_variance(histogram, values)
    return float(2 * mean / (mean**2 + 1 + np.sqrt(variance)))


def _region_similarity(histograms: Floats, values: Floats) -> float:
    """SSIM between the map and the mask, over one quadrant."""
    x, x_variance = _mean_and_variance(histograms.sum(axis=0), values)
    y, y_variance = _mean_and_variance(histograms.sum(axis=1), np.array([0.0, 1.0]))
    covariance = (np.array([-y, 1 - y]) @ histograms @ (values - x)) / max(histograms.sum() - 1, 1)
    scale = (x**2 + y**2) * (x_variance + y_variance)
    return float(4 * x * y * covariance / (scale + EPS)) if scale else 1.0
