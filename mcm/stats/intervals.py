"""95% intervals for a ratio of sums, when frames of one group are not independent.

Groups are resampled whole. A percentile bootstrap of 15 unequal groups misses about twice as often
as it claims, so this one is studentised by the jackknife's standard error, and symmetric.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mcm.records import Settings

ALPHA = 0.05
MIN_GROUPS = 6  # with fewer, even a win in every group is more likely than 5% by chance, two-sided
RESAMPLES = 1999
BLOCK = 2**18  # resampled values held at once
TINY = 1e-12

Floats = NDArray[np.float64]


class Estimate(Settings):
    value: float
    low: float | None = None
    high: float | None = None
    groups: int
    caveat: str = ""  # why there is no interval


class GroupedRatio:
    """`terms` is (N, 2): each frame's numerator and denominator. Some denominator is positive."""

    def __init__(self, terms: Floats, groups: Sequence[str]) -> None:
        _, membership = np.unique(groups, return_inverse=True)
        tops, bottoms = (np.bincount(membership, column).astype(float) for column in terms.T)
        self.tops, self.bottoms = tops[bottoms > 0], bottoms[bottoms > 0]
        self.groups = len(self.tops)
        self.value = float(self.tops.sum() / self.bottoms.sum())

    @property
    def caveat(self) -> str:
        if self.groups < MIN_GROUPS:
            return f"too few groups to conclude anything ({self.groups}; {MIN_GROUPS} are needed)"
        if self.bottoms.max() > self.bottoms.sum() / 2:
            return "too few groups to conclude anything (one outweighs all the others)"
        return ""

    def bootstrap(self, limits: tuple[float, float]) -> tuple[Estimate, float | None]:
        """The interval, kept within `limits`, and the one-sided p-value that the ratio is > 0."""
        if self.caveat:
            return self._estimate(), None
        error = max(float(_jackknife_error(self.tops, self.bottoms)), TINY)
        pivots = np.abs(self._resampled_pivots())
        margin = error * float(np.quantile(pivots, 1 - ALPHA, method="higher"))
        tail = (1 + np.count_nonzero(pivots >= abs(self.value) / error)) / (RESAMPLES + 1) / 2
        # Where groups barely differ the pivots say little, and a sign test bounds the evidence.
        p_value = max(tail if self.value > 0 else 1 - tail, 0.5**self.groups)
        low, high = np.clip((self.value - margin, self.value + margin), *limits)
        return self._estimate(low, high), float(p_value)

    def proportion(self) -> Estimate:
        """For rates, where events may be too rare to resample: Korn and Graubard's interval, which
        is the exact binomial one on the number of independent trials that the groups are worth."""
        if self.caveat:
            return self._estimate()
        from scipy.special import betaincinv, ndtri, stdtrit

        rate, trials, upper = self.value, float(self.groups), 1 - ALPHA / 2
        if 0 < rate < 1:
            error = max(float(_jackknife_error(self.tops, self.bottoms)), TINY)
            trials = min(rate * (1 - rate) / error**2, self.bottoms.sum())
            trials *= (ndtri(upper) / stdtrit(self.groups - 1, upper)) ** 2
        events, others = rate * trials, (1 - rate) * trials
        return self._estimate(
            low=betaincinv(events, others + 1, 1 - upper) if rate > 0 else 0,
            high=betaincinv(events + 1, others, upper) if rate < 1 else 1,
        )

    def _estimate(self, low: float | None = None, high: float | None = None) -> Estimate:
        return Estimate(
            value=self.value, low=low, high=high, groups=self.groups, caveat=self.caveat
        )

    def _resampled_pivots(self) -> Floats:
        random = np.random.default_rng(0)  # the same rows always give the same interval
        step = max(BLOCK // self.groups, 1)
        pivots = []
        for done in range(0, RESAMPLES, step):
            drawn = random.integers(self.groups, size=(min(step, RESAMPLES - done), self.groups))
            tops, bottoms = self.tops[drawn], self.bottoms[drawn]
            shift = tops.sum(axis=1) / bottoms.sum(axis=1) - self.value
            pivots.append(shift / np.maximum(_jackknife_error(tops, bottoms), TINY))
        return np.concatenate(pivots)


def _jackknife_error(tops: Floats, bottoms: Floats) -> Floats:
    """The ratio's standard error, from leaving out each group along the last axis in turn."""
    top, bottom = tops.sum(axis=-1, keepdims=True), bottoms.sum(axis=-1, keepdims=True)
    shifts = (top - tops) / (bottom - bottoms) - top / bottom
    return np.sqrt((1 - 1 / tops.shape[-1]) * np.square(shifts).sum(axis=-1))
