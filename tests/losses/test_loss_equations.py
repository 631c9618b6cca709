"""Eqs. 23-28, held to loops that follow the paper symbol by symbol, in values and gradients."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mcm.losses.build import build_loss, learnt_weights
from mcm.losses.config import LossConfig
from mcm.losses.distance import signed_distance
from mcm.losses.terms import peaked_boundary_weight
from tests.support.gradients import assert_same_function

PIXELS = list(product(range(5), range(6)))
MASKS = np.zeros((4, 5, 6), np.uint8)  # a blob, a dot, an empty mask and a full one
MASKS[0, 1:4, 1:5] = MASKS[1, 0, 5] = MASKS[3] = 1


def literal_distance(mask, at):  # 27
    others = [to for to in np.ndindex(mask.shape) if mask[to] != mask[at]]
    return min((math.dist(at, to) for to in others), default=0) * (-1 if mask[at] else 1)


def literal_bce(z, y):
    p = 1 / (1 + torch.exp(-z))
    return -torch.log(p if y else 1 - p)


def literal_dice(z, y, epsilon):  # 26
    overlap = sum(int(y[at]) * z[at].sigmoid() for at in PIXELS)
    total = sum(int(y[at]) + z[at].sigmoid() for at in PIXELS)
    return 1 - (2 * overlap + epsilon) / (total + epsilon)


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def literal_terms(logits):
    frames = list(zip(logits[:, 0], MASKS, strict=True))
    bces = [(literal_bce(z[at], y[at]), y, at) for z, y in frames for at in PIXELS]
    errors = [
        1 + mean(abs(z[at].sigmoid().item() - int(y[at])) for at in PIXELS) for z, y in frames
    ]
    return {
        "focal": mean(bce * (1 - torch.exp(-bce)) ** 2 for bce, _, _ in bces),  # 25
        "dice": mean(
            error / mean(errors) * literal_dice(z, y, 1e-6 * (1 + int(y.sum())))
            for error, (z, y) in zip(errors, frames, strict=True)
        ),
        "boundary": mean(
            bce * (1 + abs(0.1 * literal_distance(y, at))) for bce, y, at in bces
        ),  # 28
    }


def literal_bce_dice(logits):
    frames = list(zip(logits[:, 0], MASKS, strict=True))
    bce = mean(literal_bce(z[at], y[at]) for z, y in frames for at in PIXELS)
    return 0.5 * bce + mean(literal_dice(z, y, 1e-5) for z, y in frames)


def apply(loss, maps):
    distances = np.stack([signed_distance(mask) for mask in MASKS])
    return loss(maps, *(torch.from_numpy(x)[:, None].double() for x in (MASKS, distances)))


def random_logits(seed=0):
    torch.manual_seed(seed)
    return (2 * torch.randn(4, 1, 5, 6).double()).requires_grad_()


@pytest.mark.parametrize("terms", [("focal", "dice", "boundary"), ("dice", "boundary"), ("focal",)])
@pytest.mark.parametrize("weighting", ["sigmoid", "uncertainty"])
def test_moa_is_its_equations(weighting, terms):
    loss = build_loss(LossConfig(name="moa", weighting=weighting, terms=terms)).double()
    logits, [raw] = random_logits(), loss.parameters()
    torch.nn.init.normal_(raw)
    values = literal_terms(logits)
    if weighting == "sigmoid":
        expected = sum(w.sigmoid() * values[term] for w, term in zip(raw, terms, strict=True))  # 24
    else:
        pairs = zip(raw, terms, strict=True)
        expected = sum(torch.exp(-s) * values[term] / 2 + s / 2 for s, term in pairs)  # 23
    assert_same_function(apply(loss, [logits]), expected, [logits, raw], 1e-7)


def test_moa_starts_from_the_papers_weights():
    raw = {"weight_focal": 0.4, "weight_dice": 0.4, "weight_boundary": 0.2}
    expected = {name: 1 / (1 + math.exp(-value)) for name, value in raw.items()}
    assert learnt_weights(build_loss(LossConfig(name="moa"))) == pytest.approx(expected)


@pytest.mark.parametrize(("decay", "weights"), [(0.7, [0.343, 0.49, 0.7, 1]), (1, [1, 1, 1, 1])])
def test_bce_dice_over_four_heads(decay, weights):
    maps = [random_logits(seed) for seed in range(4)]
    expected = sum(w * literal_bce_dice(z) for w, z in zip(weights, maps, strict=True))
    found = apply(build_loss(LossConfig(head_decay=decay)), maps)
    assert_same_function(found, expected / sum(weights), maps)


def test_bce_iou_leans_on_bce_only_where_there_is_no_polyp():
    logits, terms = random_logits(), []
    assert {mask.any() for mask in MASKS} == {True, False}
    for z, y in zip(logits[:, 0], MASKS, strict=True):
        overlap = sum(z[at].sigmoid() * y[at] for at in PIXELS)
        union = sum(z[at].sigmoid() + y[at] for at in PIXELS) - overlap
        bce = mean(literal_bce(z[at], y[at]) for at in PIXELS)
        terms.append((0.1 if y.any() else 1) * bce + 1 - (overlap + 0.5) / (union + 0.5))
    found = apply(build_loss(LossConfig(name="bce_iou")), [logits])
    assert_same_function(found, mean(terms), [logits], 1e-7)


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 7), st.integers(1, 7)), elements=st.integers(0, 1))
)
def test_signed_distance_is_euclidean(mask):
    expected = [literal_distance(mask, at) for at in np.ndindex(mask.shape)]
    assert signed_distance(mask).ravel() == pytest.approx(expected, abs=1e-5)


def test_the_peaked_weight_falls_away_from_the_boundary():
    weights = peaked_boundary_weight(torch.tensor([-4.0, -1, 1, 2, 0]))
    assert weights.tolist() == [2, 5, 5, 3, 1]
