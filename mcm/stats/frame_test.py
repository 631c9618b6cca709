"""The paper's frame-level test, with effect sizes."""

import numpy as np
from scipy import stats

from mcm.stats.intervals import Floats
from mcm.stats.records import FrameTest


def frame_test(gains: Floats) -> FrameTest:
    untied = gains[gains != 0]
    ranks = stats.rankdata(np.abs(untied))
    return FrameTest(
        p_value=stats.wilcoxon(untied, alternative="greater").pvalue if untied.size else 1.0,
        rank_biserial=ranks @ np.sign(untied) / ranks.sum() if untied.size else 0.0,
        cohens_dz=gains.mean() / gains.std(ddof=1) if np.ptp(gains) else None,
        wins=int((gains > 0).sum()),
        losses=int((gains < 0).sum()),
        ties=gains.size - untied.size,
    )
