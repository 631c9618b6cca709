"""The ViT's int8 and bf16 arithmetic, held to torch's own in fp64."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from mcm.models import cpu_vit
from mcm.models.backbones import TokenBackbone
from mcm.models.config import NetworkConfig
from mcm.models.cpu_vit import CpuVit

quick = settings(max_examples=25, deadline=None, derandomize=True)


def value_and_gradients(function, inputs):
    inputs = [each.detach().requires_grad_() for each in inputs]
    value = function(*inputs)
    grad = torch.randn(value.shape, generator=torch.Generator().manual_seed(0)).bfloat16()
    return value, *torch.autograd.grad(value, inputs, grad.to(value.dtype))


def assert_near(function, inputs, share):
    exact = value_and_gradients(function, [each.double() for each in inputs])
    rounded = value_and_gradients(reduced(function), inputs)
    assert rounded[0].dtype == torch.bfloat16
    for actual, expected in zip(rounded, exact, strict=True):
        assert (actual - expected).norm() <= share * expected.norm() + 1e-12


def reduced(function):
    def call(*inputs, **options):
        with CpuVit():
            return function(*inputs, **options)

    return call


@quick
@given(
    tokens=st.integers(3, 40),
    inputs=st.integers(8, 130),
    outputs=st.integers(8, 130),
    dtype=st.sampled_from([torch.float32, torch.bfloat16]),
    with_bias=st.booleans(),
)
def test_a_linear_layer_and_its_gradients_are_within_two_percent(
    tokens, inputs, outputs, dtype, with_bias
):
    torch.manual_seed(0)
    weight = torch.randn(outputs, inputs) * torch.logspace(-1, 1, outputs)[:, None]
    arguments = [torch.randn(2, tokens, inputs).to(dtype), weight, torch.randn(outputs)]
    linear = lambda x, weight, bias=None: F.linear(x, weight, bias)  # noqa: E731
    assert_near(linear, arguments[: 2 + with_bias], 0.02)


def test_a_frozen_layer_passes_its_gradient_on_and_is_rounded_once(monkeypatch):
    torch.manual_seed(0)
    tokens, weight, rounded = torch.randn(2, 9, 40), torch.randn(24, 40), []
    assert_near(lambda x: F.linear(x, weight.to(x.dtype), None), [tokens], 0.02)
    quantised = cpu_vit._quantised
    monkeypatch.setattr(cpu_vit, "_quantised", lambda x: rounded.append(x.shape) or quantised(x))
    reduced(F.linear)(tokens, weight, None)
    assert rounded == [(18, 40)]


def test_a_huge_token_costs_the_others_nothing_and_zeros_stay_zeros():
    torch.manual_seed(0)
    tokens, weight = torch.randn(1, 4, 64), torch.randn(32, 64)
    linear = reduced(F.linear)
    before = linear(tokens, weight, None)
    tokens[0, 0] *= 1e6
    tokens[0, 1] = 0
    after = linear(tokens, weight, None)
    assert torch.equal(after[0, 2:], before[0, 2:]) and not after[0, 1].any()


def test_a_frozen_weight_that_is_loaded_anew_is_rounded_anew():
    tokens, layer = torch.ones(1, 2, 8), torch.nn.Linear(8, 8, bias=False).requires_grad_(False)
    for value in (1.0, -2.0):
        layer.load_state_dict({"weight": torch.full((8, 8), value)})
        assert reduced(layer)(tokens).unique().item() == 8 * value


@quick
@given(length=st.integers(2, 90), width=st.integers(4, 64), heads=st.integers(1, 3))
def test_attention_and_its_gradients_are_within_bf16s_rounding(length, width, heads):
    torch.manual_seed(0)
    maps = torch.randn(2, length, 3, heads, width).bfloat16().permute(2, 0, 3, 1, 4)
    assert_near(F.scaled_dot_product_attention, maps, 0.02)


@pytest.mark.parametrize("sign", [1, -1])
def test_scores_far_from_zero_still_pick_their_largest(sign):
    query, key = torch.full((1, 1, 3, 1), sign * 500.0), torch.tensor([1.0, 2, 3]).view(1, 1, 3, 1)
    attended = reduced(F.scaled_dot_product_attention)(query, key, key)
    assert attended.unique().item() == 2 + sign


def test_masked_attention_is_left_to_torch():
    maps, mask = torch.randn(3, 1, 2, 5, 4), torch.eye(5, dtype=torch.bool)
    attended = reduced(F.scaled_dot_product_attention)(*maps, attn_mask=mask)
    torch.testing.assert_close(attended, maps[2])


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_diverged_token_is_not_rounded_into_a_number(bad):
    tokens = torch.ones(1, 3, 20)
    tokens[0, 1, 7] = bad
    for result in (
        reduced(F.linear)(tokens, torch.ones(20, 20), None),
        reduced(F.scaled_dot_product_attention)(tokens[None], *torch.ones(2, 1, 1, 3, 20))[0],
    ):
        assert result[0].isfinite().any(1).tolist() == [True, False, True]


# The second has differential attention, whose values are wider than its keys.
@pytest.mark.parametrize("name", ["test_vit", "vit_dwee_patch16_reg1_gap_256"])
def test_a_backbone_takes_this_path_under_bf16_alone(name):
    torch.manual_seed(0)
    config = NetworkConfig(architecture="vit", backbone=name, backbone_size=64, backbone_blocks=2)
    backbone, images, seen = TokenBackbone(config, pretrained=False), torch.randn(2, 3, 64, 64), []
    block = backbone.vit.blocks[-1]
    block.attn.qkv.register_forward_hook(lambda *call: seen.append(call[2].grad_fn))
    exact = backbone(images)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = backbone(images)
    kinds = [node.next_functions[0][0].name() for node in seen]
    assert ["_Linear" in kind for kind in kinds] == [False, True]
    assert (rounded - exact).norm() < 0.02 * exact.norm()


def test_threads_take_turns_where_numba_has_no_openmp():
    program = (
        "import torch; from concurrent.futures import ThreadPoolExecutor as Pool;"
        "from mcm.models.cpu_vit import _quantised;"
        "results = Pool(4).map(_quantised, [torch.ones(900, 900)] * 200);"
        "print({each.integers.min().item() for each in results})"
    )
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed == "{127}\n"
