"""Polyps found and missed: what a clinician asks of a frame."""

from typing import NamedTuple

import cv2
import numpy as np

from mcm.metrics.regions import Mask, window_around

FOUND_SHARE = 0.1  # of a polyp's pixels
SPECK_SHARE = 1e-4  # of the frame; stray pixels in hand-drawn masks stay below it


class Detections(NamedTuple):
    polyps: int
    found: int
    false: int  # predicted regions that touch no polyp


def detections(predicted: Mask, truth: Mask) -> Detections:
    either = predicted | truth
    if not either.any():
        return Detections(0, 0, 0)
    window = window_around(either)
    speck = SPECK_SHARE * truth.size
    covered = _covered_shares(truth[window], predicted[window], speck)
    supported = _covered_shares(predicted[window], truth[window], speck)
    return Detections(
        len(covered), int((covered >= FOUND_SHARE).sum()), int((supported == 0).sum())
    )


def _covered_shares(mask: Mask, cover: Mask, speck: float) -> np.ndarray:
    """The share under `cover` of each 8-connected region. The largest is never a speck."""
    count, regions = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
    if count == 2:  # one region, as in most frames
        return np.array([np.count_nonzero(mask & cover) / np.count_nonzero(mask)])
    labels = np.asarray(regions, np.int32)
    areas = np.bincount(labels[mask], minlength=count)[1:]
    covered = np.bincount(labels[mask & cover], minlength=count)[1:]
    kept = areas >= min(speck, float(areas.max(initial=0)))
    return covered[kept] / areas[kept]
