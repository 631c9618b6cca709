import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcm.errors import UserError
from mcm.stats.estimates import estimate
from mcm.stats.frame_test import frame_test
from mcm.stats.holm import holm
from mcm.stats.intervals import GroupedRatio
from mcm.stats.paired import compare
from tests.scores.rows import row, rows

VIDEO_LENGTHS = [38, 22, 16, 21, 51, 7, 48, 5, 55, 10, 27, 20, 20, 20, 20]  # CVC-ColonDB's
VIDEOS = np.repeat(np.arange(15), VIDEO_LENGTHS)
TRIALS = 1000  # a rate of 5% is then measured to within 1.4%


def over_videos(values):
    return GroupedRatio(np.column_stack([values, np.ones(len(values))]), VIDEOS)


def correlated_gains(random):
    """Half of the variance is shared by a video's frames. The true mean is 0."""
    return random.normal(0, 0.05, 15)[VIDEOS] + random.normal(0, 0.05, len(VIDEOS))


def skewed_gains(random):
    """Most videos gain a little and a few lose much. The true mean is still 0."""
    return 0.05 - random.exponential(0.05, 15)[VIDEOS] + random.normal(0, 0.05, len(VIDEOS))


def error_rates(draw_gains):
    random = np.random.default_rng(1)
    errors = []
    for _ in range(TRIALS):
        gains = draw_gains(random)
        mean, p_value = over_videos(gains).bootstrap((-1, 1))
        errors.append(
            (not mean.low <= 0 <= mean.high, p_value < 0.05, frame_test(gains).p_value < 0.05)
        )
    return np.mean(errors, axis=0)


def test_with_no_true_difference_groups_keep_the_error_rate_and_frames_do_not():
    interval, group_test, wilcoxon = error_rates(correlated_gains)
    assert 0.03 < interval < 0.07
    assert 0.03 < group_test < 0.07
    assert wilcoxon > 0.25


def test_rare_bad_videos_raise_the_error_rate_over_groups_far_less_than_over_frames():
    interval, group_test, wilcoxon = error_rates(skewed_gains)
    assert interval < 0.09
    assert group_test < 0.14
    assert wilcoxon > 0.35


def test_a_true_difference_is_found():
    random = np.random.default_rng(2)
    lows = [
        over_videos(correlated_gains(random) + 0.06).bootstrap((-1, 1))[0].low for _ in range(100)
    ]
    assert np.mean(np.array(lows) > 0) > 0.8


def test_coverage_holds_for_skewed_scores_and_for_rare_misses():
    random = np.random.default_rng(3)
    covered = []
    for _ in range(TRIALS // 2):
        mean = over_videos(random.beta(4, 1, 15)[VIDEOS]).bootstrap((0, 1))[0]
        rate = over_videos(random.random(380) < random.beta(9, 1, 15)[VIDEOS]).proportion()
        covered.append((mean.low <= 0.8 <= mean.high, rate.low <= 0.9 <= rate.high))
    assert np.mean(covered, axis=0).min() > 0.91


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 11)), min_size=1, max_size=40))
def test_an_interval_holds_its_value_whatever_the_order_of_frames(frames):
    scored = rows(*zip(*frames, strict=True))
    found = estimate(scored)
    assert found.value == pytest.approx(np.mean([dice for dice, _ in frames]))
    assert bool(found.caveat) == (found.low is None)
    if not found.caveat:
        assert 0 <= found.low <= found.value <= found.high <= 1
        assert estimate(scored[::-1]).low == pytest.approx(found.low, abs=1e-6)


@pytest.mark.parametrize("groups", [[0], [0, 1, 2, 3, 4] * 20, [0] * 50 + list(range(1, 20))])
def test_too_few_groups_conclude_nothing(groups):
    difference = compare(rows([0.9] * len(groups), groups), rows([0.1] * len(groups), groups))
    assert "too few groups" in difference.mean.caveat
    assert (difference.mean.low, difference.p_value, difference.better) == (None, None, False)
    assert difference.groups_won == len(set(groups))


def test_finding_every_polyp_does_not_prove_that_none_is_ever_missed():
    found = estimate(rows([0.9] * 20), "detection_rate")
    assert (found.value, found.high) == (1, 1)
    assert found.low == pytest.approx(0.025 ** (1 / 20))


def test_pairs_are_matched_by_id_and_not_by_position():
    reference = rows(np.linspace(0.1, 0.8, 8))
    difference = compare(rows(np.linspace(0.2, 0.9, 8))[::-1], reference)
    assert difference.better
    assert (difference.mean.low, difference.mean.high) == pytest.approx((0.1, 0.1))
    assert difference.p_value == 0.5**8


def test_all_tied_pairs():
    same = rows(np.linspace(0.1, 0.8, 8))
    difference = compare(same, same)
    assert (difference.mean.value, difference.p_value, difference.better) == (0, 1, False)
    tied = frame_test(np.zeros(8))
    assert (tied.p_value, tied.rank_biserial, tied.cohens_dz, tied.ties) == (1, 0, None, 8)


def test_polyp_free_frames_are_not_paired():
    assert compare(rows([0.5, None]), rows([0.4, None])).n == 1
    assert compare(rows([None]), rows([None])) is None
    assert estimate(rows([None])) is None


def test_different_splits_are_not_paired():
    with pytest.raises(UserError, match=r"different splits: 2 frames, such as d/1"):
        compare([row(0, 0.5), row(1, 0.5)], [row(0, 0.5), row(2, 0.5)])
    with pytest.raises(UserError, match="twice"):
        compare([row(0, 0.5), row(0, 0.6)], [row(0, 0.5)])


def test_the_frame_test_by_hand():
    # The one loss has rank 2 of 5. Of the 32 sign patterns, 3 give losses a rank sum of 2 or less.
    found = frame_test(np.array([0.1, -0.2, 0.3, 0.4, 0.5, 0]))
    assert found.p_value == pytest.approx(3 / 32)
    assert found.rank_biserial == pytest.approx((13 - 2) / 15)
    assert (found.wins, found.losses, found.ties) == (4, 1, 1)
    assert frame_test(np.array([0.1])).p_value == 0.5


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]
    assert holm([]) == []
