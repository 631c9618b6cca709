"""Every metric of one map against its mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.metrics.detection import detections
from mcm.metrics.hausdorff import hd95
from mcm.metrics.regions import Mask
from mcm.metrics.scores import FrameScores
from mcm.metrics.toolbox import toolbox_scores

Map = NDArray[np.uint8] | NDArray[np.float32]  # probabilities, as 0-255 or as 0-1


def score_frame(probabilities: Map, truth: Mask) -> FrameScores:
    """The map has the mask's shape. A probability of 0.5 or more is polyp."""
    full_scale = 255 if probabilities.dtype == np.uint8 else 1
    predicted = probabilities >= (128 if full_scale == 255 else 0.5)
    tp = int(np.count_nonzero(predicted & truth))
    fp, fn = int(np.count_nonzero(predicted)) - tp, int(np.count_nonzero(truth)) - tp
    tn = truth.size - tp - fp - fn
    ideal = np.multiply(truth, full_scale, dtype=probabilities.dtype)
    found = detections(predicted, truth)
    scores = {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "polyps": found.polyps,
        "polyps_found": found.found,
        "false_detections": found.false,
        "specificity": tn / (tn + fp) if tn + fp else 1.0,
        "accuracy": (tp + tn) / truth.size,
        "mae": cv2.norm(probabilities, ideal, cv2.NORM_L1) / full_scale / truth.size,
    }
    if tp + fn == 0:
        return FrameScores.model_validate(scores | {"false_alarm": int(fp > 0)})
    overlap = {
        "dice": 2 * tp / (2 * tp + fp + fn),
        "iou": tp / (tp + fp + fn),
        "precision": tp / (tp + fp) if tp + fp else 0.0,
        "recall": tp / (tp + fn),
        "hd95": hd95(predicted, truth),
    }
    toolbox = toolbox_scores(_stretched_grey(probabilities), truth)
    return FrameScores.model_validate(scores | overlap | toolbox._asdict())


def _stretched_grey(probabilities: Map) -> NDArray[np.uint8]:
    """Published maps were stretched before they were saved in 8 bits, so ours are too."""
    if probabilities.dtype == np.uint8:
        return np.asarray(probabilities, np.uint8)
    low, high = float(probabilities.min()), float(probabilities.max())
    low, span = (low, high - low) if high - low > 1e-30 else (0, 1)
    return np.asarray(cv2.convertScaleAbs(probabilities - low, alpha=255 / span))
