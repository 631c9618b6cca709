import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from mcm.errors import UserError
from mcm.losses.sfa import SFALoss, outline
from mcm.losses.structure import StructureLoss

UNUSED = torch.empty(0)


def square():
    masks = torch.zeros(1, 1, 40, 48)
    masks[..., 10:20, 8:30] = 1
    return masks


def certain(masks):
    return (2 * masks - 1) * 30


@settings(max_examples=20, deadline=None)
@given(seed=st.integers(0, 999), share=st.floats(0, 1))
def test_structure_loss_follows_its_definition(seed, share):
    random = np.random.default_rng(seed)
    mask, logits = (random.random((33, 45)) < share).astype(float), random.normal(size=(33, 45))
    weight = 1 + 5 * abs(uniform_filter(mask, 31, mode="constant") - mask)
    p = 1 / (1 + np.exp(-logits))
    bce = -(mask * np.log(p) + (1 - mask) * np.log(1 - p)).mean()
    iou = ((p * mask * weight).sum() + 1) / (((p + mask - p * mask) * weight).sum() + 1)
    maps, masks = [torch.tensor(logits)[None, None]] * 4, torch.tensor(mask)[None, None]
    assert StructureLoss()(maps, masks, UNUSED).item() == pytest.approx(4 * (bce + 1 - iou))


def test_the_outline_is_two_pixels_thick_and_absent_from_empty_and_full_masks():
    assert outline(square()).sum() == 12 * 24 - 8 * 20
    assert not outline(square() * 0).any()
    assert not outline(square() * 0 + 1).any()


@pytest.mark.parametrize("wrong", range(3))
def test_sfa_loss_is_zero_when_all_is_right_and_feels_each_map(wrong):
    masks = square()
    maps = [certain(outline(masks)), certain(outline(masks)), certain(masks)]
    assert SFALoss()(maps, masks, UNUSED) < 1e-6
    maps[wrong] = maps[wrong].roll(3, -1)
    assert SFALoss()(maps, masks, UNUSED) > 0.1


def test_sfa_loss_refuses_a_network_without_boundary_maps():
    with pytest.raises(UserError, match="architecture"):
        SFALoss()([square()], square(), UNUSED)
