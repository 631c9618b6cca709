import math

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mcm.bench.score_baseline import monai_hd95, pysodmetrics_scores
from mcm.metrics.frame import score_frame
from mcm.metrics.scores import METRICS, by_size, summarise


@st.composite
def maps_and_masks(draw):
    """Blobs from ragged to smooth, with a map that follows them more or less."""
    shape = draw(st.integers(8, 90)), draw(st.integers(8, 300))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    smoothness = draw(st.sampled_from([0.3, 2, 8]))

    def field():
        noise = cv2.GaussianBlur(random.normal(size=shape), (0, 0), smoothness)
        return (noise - noise.mean()) / noise.std()

    truth = field()
    cut = np.quantile(truth, draw(st.sampled_from([0.3, 0.8, 0.99])))
    logits = (truth - cut + field() * draw(st.sampled_from([0.1, 1]))) * draw(st.integers(1, 20))
    low, high = draw(st.sampled_from([(0, 255), (0, 180), (37, 201), (0, 90)]))
    return np.rint(low + (high - low) / (1 + np.exp(-logits))).astype(np.uint8), truth > cut


def square(top, left, side, shape=(100, 100)):
    mask = np.zeros(shape, bool)
    mask[top : top + side, left : left + side] = True
    return mask


def score(predicted, truth):
    return score_frame(predicted.astype(np.float32), truth)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(maps_and_masks())
def test_metrics_equal_pysodmetrics(case):
    ours = score_frame(*case)
    for metric, expected in pysodmetrics_scores(*case).items():
        # It gives no S-measure when the centroid is on the last row or column.
        if not (metric == "s_measure" and math.isnan(expected)):
            assert getattr(ours, metric) == pytest.approx(expected, abs=2e-6), metric


@given(maps_and_masks())
def test_hd95_equals_monai(case):
    assume(case[0].max() >= 128)
    assert score_frame(*case).hd95 == pytest.approx(monai_hd95(*case), abs=1e-3)


@given(maps_and_masks())
def test_a_map_scores_alike_as_floats_and_as_bytes(case):
    grey, truth = case
    as_floats = score_frame(grey / np.float32(255), truth)
    for metric, value in score_frame(grey, truth):
        tolerance = 5e-3 if metric in ("mdice", "miou", "e_measure", "weighted_f") else 1e-3
        if metric != "s_measure":
            assert getattr(as_floats, metric) == pytest.approx(value, abs=tolerance), metric


@given(maps_and_masks())
def test_scores_repeat_to_the_last_bit(case):
    assert len({score_frame(case[0].copy(), case[1].copy()) for _ in range(5)}) == 1


@given(st.integers(1, 4), st.integers(1, 4), st.data())
def test_every_tiny_frame_has_finite_scores(height, width, data):
    def pixels(values, dtype):
        cells = data.draw(st.lists(values, min_size=height * width, max_size=height * width))
        return np.array(cells, dtype).reshape(height, width)

    grey, truth = pixels(st.sampled_from([0, 1, 128, 255]), np.uint8), pixels(st.booleans(), bool)
    scores = score_frame(grey, truth)
    assert scores.tp + scores.fp + scores.fn + scores.tn == height * width
    assert (scores.dice is None) == (not truth.any())


def test_a_worked_example():
    scores = score(square(10, 15, 20), square(10, 10, 20))
    assert (scores.tp, scores.fp, scores.fn, scores.tn) == (300, 100, 100, 9500)
    assert (scores.dice, scores.iou, scores.mae, scores.hd95) == (0.75, 0.6, 0.02, 5)


def test_mae_sees_probabilities_too_faint_for_8_bits():
    scores = score_frame(np.full((10, 10), 0.001, np.float32), np.zeros((10, 10), bool))
    assert scores.mae == pytest.approx(0.001)


def test_a_missed_polyp_counts_as_the_diagonal():
    scores = score(np.zeros((30, 40)), square(5, 5, 9, (30, 40)))
    assert (scores.hd95, scores.dice, scores.precision, scores.polyps_found) == (50, 0, 0, 0)


def test_only_the_toolbox_stretches_a_faint_map():
    truth = square(10, 10, 20)
    scores = score_frame(truth * np.float32(0.001), truth)
    assert scores.dice == 0
    assert scores.mdice > 0.99


def test_a_mask_that_fills_the_frame():
    full = np.ones((20, 30), bool)
    scores = score(full, full)
    assert (scores.dice, scores.specificity, scores.hd95, scores.s_measure) == (1, 1, 0, 1)


def test_counts_stay_exact_past_float32():
    truth = square(0, 0, 3, (4201, 4201))
    scores = score_frame(np.full(truth.shape, 255, np.uint8), truth)
    assert 9 / scores.miou == pytest.approx(4201**2, abs=0.01)


def test_polyps_found_missed_and_invented():
    truth = square(0, 0, 20) | square(40, 40, 20) | square(80, 0, 20)
    grazed = square(58, 58, 10)  # covers 1% of the second polyp
    scores = score(square(5, 5, 10) | grazed | square(0, 80, 10), truth)
    assert (scores.polyps, scores.polyps_found, scores.false_detections) == (3, 1, 1)


def test_a_stray_pixel_is_no_polyp_unless_it_is_all_there_is():
    polyp, stray = square(0, 0, 20, (200, 200)), square(150, 150, 1, (200, 200))
    assert score(polyp, polyp | stray).polyps == 1
    assert score(polyp, stray).polyps == 1


def test_polyp_free_frames_are_counted_and_stay_out_of_the_overlap():
    polyp, nothing = square(10, 10, 20), np.zeros((100, 100), bool)
    scores = summarise([score(polyp, polyp), score(nothing, nothing), score(polyp, nothing)])
    assert (scores.n, scores.polyp_free, scores.false_alarm_rate) == (3, 2, 0.5)
    assert (scores.dice, scores.hd95, scores.weighted_f) == (1, 0, 1)
    assert scores.pooled_dice == pytest.approx(2 / 3)


def test_no_frames_give_no_values():
    assert {getattr(summarise([]), metric) for metric in METRICS} == {None}


def test_breakdown_by_size():
    small, large, nothing = square(0, 0, 10), square(0, 0, 50), square(0, 0, 0)
    sizes = by_size([score(large, large), score(nothing, small), score(small, nothing)])
    assert {size: (s.n, s.dice, s.polyps_missed) for size, s in sizes.items()} == {
        "small": (1, 0, 1),
        "large": (1, 1, 0),
    }
