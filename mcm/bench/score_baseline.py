"""The same metrics by pysodmetrics and MONAI: the baseline for speed, and the tests' oracle."""

import warnings
from unittest.mock import patch

import numpy as np
import py_sod_metrics as sod
from numpy.typing import NDArray

from mcm.metrics.regions import Mask

# MONAI 1.6 puts this decorator, which torch has dropped, on a network that we do not use.
with patch("torch.jit.interface", lambda kind: kind, create=True):
    from monai.metrics import compute_hausdorff_distance


def pysodmetrics_scores(grey: NDArray[np.uint8], truth: Mask) -> dict[str, float]:
    """Each measure once, with no adaptive threshold where that can be turned off."""
    swept = {"mdice": sod.DICEHandler, "miou": sod.IOUHandler}
    at_half = {
        "dice": sod.DICEHandler,
        "iou": sod.IOUHandler,
        "precision": sod.PrecisionHandler,
        "recall": sod.RecallHandler,
        "specificity": sod.SpecificityHandler,
        "accuracy": sod.OverallAccuracyHandler,
    }
    sweep = sod.FmeasureV2({name: kind(True, False) for name, kind in swept.items()})
    cut = sod.FmeasureV2({n: kind(False, False, with_binary=True) for n, kind in at_half.items()})
    mae, structure = sod.MAE(), sod.Smeasure()
    alignment, weighted = sod.Emeasure(), sod.WeightedFmeasure()
    # Converted once for all measures, which is quicker than leaving it to each.
    stretched, _ = sod.utils.prepare_data(grey, truth.view(np.uint8) * 255)
    for measure in (sweep, structure, alignment, weighted):
        measure.step(stretched, truth, normalize=False)
    probabilities = grey / 255
    for measure in (cut, mae):
        measure.step(probabilities, truth, normalize=False)
    return {
        **{name: found["dynamic"].mean() for name, found in sweep.get_results().items()},
        **{name: found["binary"] for name, found in cut.get_results().items()},
        "mae": mae.get_results()["mae"],
        "s_measure": structure.get_results()["sm"],
        "e_measure": alignment.get_results()["em"]["curve"].mean(),
        "weighted_f": weighted.get_results()["wfm"],
    }


def monai_hd95(grey: NDArray[np.uint8], truth: Mask) -> float:
    """Not finite where either mask is empty."""
    with warnings.catch_warnings(action="ignore"):
        distance = compute_hausdorff_distance(
            (grey >= 128)[None, None], truth[None, None], include_background=True, percentile=95
        )
    return float(distance)
