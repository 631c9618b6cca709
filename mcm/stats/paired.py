"""Is one method better than another on the same frames? Judged over groups."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mcm.errors import UserError
from mcm.metrics.evaluation import FrameRow
from mcm.records import Settings
from mcm.stats.intervals import Estimate, Floats, GroupedRatio

PairedMetric = Literal["dice", "iou"]

DECIMALS = 12  # a difference below this is rounding noise, and a tie


class Difference(Settings):
    """Candidate minus reference, over the frames that hold a polyp."""

    n: int
    candidate: float
    reference: float
    mean: Estimate
    p_value: float | None  # one-sided, over groups; None where there are too few
    groups_won: int
    groups_lost: int

    @property
    def better(self) -> bool:
        """Whether the whole interval lies above 0."""
        return self.mean.low is not None and self.mean.low > 0


def pair(
    candidate: Sequence[FrameRow], reference: Sequence[FrameRow], metric: PairedMetric
) -> tuple[Floats, list[str]]:
    """(N, 2) scores matched by frame id, and each pair's group. Polyp-free frames are left out."""
    ours, theirs = ({row.key: row for row in rows} for rows in (candidate, reference))
    if len(ours) < len(candidate) or len(theirs) < len(reference):
        raise UserError("Cannot pair scores that hold a frame twice. Give each frame one row.")
    if unpaired := sorted(ours.keys() ^ theirs.keys()):
        raise UserError(
            f"Cannot pair scores from different splits: {len(unpaired)} frames, such as "
            f"{'/'.join(unpaired[0])}, are on one side only. Evaluate both on one split."
        )
    scored = {key: (getattr(ours[key], metric), getattr(theirs[key], metric)) for key in ours}
    keys = sorted(key for key, scores in scored.items() if None not in scores)
    pairs = np.array([scored[key] for key in keys], float).reshape(-1, 2)
    return pairs, [ours[key].group for key in keys]


def gains(pairs: Floats) -> Floats:
    return np.round(pairs[:, 0] - pairs[:, 1], DECIMALS)


def compare(
    candidate: Sequence[FrameRow], reference: Sequence[FrameRow], metric: PairedMetric = "dice"
) -> Difference | None:
    """None where no frame holds a polyp."""
    pairs, groups = pair(candidate, reference, metric)
    if not groups:
        return None
    ratio = GroupedRatio(np.column_stack([gains(pairs), np.ones(len(pairs))]), groups)
    mean, p_value = ratio.bootstrap(limits=(-1, 1))
    group_gains = np.round(ratio.tops, DECIMALS)
    return Difference(
        n=len(pairs),
        candidate=pairs[:, 0].mean(),
        reference=pairs[:, 1].mean(),
        mean=mean,
        p_value=p_value if gains(pairs).any() or p_value is None else 1.0,
        groups_won=int((group_gains > 0).sum()),
        groups_lost=int((group_gains < 0).sum()),
    )
