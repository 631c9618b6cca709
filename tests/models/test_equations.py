"""Eqs. 6-21, held to loops that follow the paper symbol by symbol, in values and gradients."""

import copy
import math
from itertools import product

import pytest
import torch

from mcm.bench.plain_network import FULL, PlainNetwork
from mcm.models.ccm import CCM
from mcm.models.transformer import MATransformerBlock
from tests.support.gradients import assert_same_function


def randomised(module):
    """No weight keeps a starting value such as 0 or 1, behind which a mistake could hide."""
    torch.manual_seed(0)
    for parameter in module.double().parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return module


def linear(layer, vector):
    return layer.weight @ vector + layer.bias


def layer_norm(layer, vector):
    centred = vector - vector.mean()
    return centred / ((centred**2).mean() + 1e-5).sqrt() * layer.weight + layer.bias


def sigmoid(x):
    return 1 / (1 + torch.exp(-x))


def neighbours(pixels, i, j):
    """Each pixel of a 3×3 window that lies in the map, with its place in the kernel."""
    for a, b in product(range(3), repeat=2):
        if (i + a - 1, j + b - 1) in pixels:
            yield a, b, pixels[i + a - 1, j + b - 1]


def by_pixel(image):
    return {(i, j): image[:, i, j] for i, j in product(*map(range, image.shape[1:]))}


def literal_transformer(block, image):
    x, channels = by_pixel(image), len(image)
    d_k = channels // 4
    q, k, v = {}, {}, {}
    for at in x:
        depthwise = block.position_depthwise
        local = sum(depthwise.weight[:, 0, a, b] * near for a, b, near in neighbours(x, *at))
        x_pos = x[at] + linear(block.position_pointwise, local + depthwise.bias)  # 6
        q[at], k[at], v[at] = linear(block.qkv, x_pos).split(channels)  # 7

    def attention(at, line):  # 11, 12
        heads = []
        for head in (slice(n * d_k, (n + 1) * d_k) for n in range(4)):
            weights = [torch.exp(q[at][head] @ k[to][head] / math.sqrt(d_k)) for to in line]
            mixed = sum(w * v[to][head] for w, to in zip(weights, line, strict=True))
            heads.append(mixed / sum(weights))
        return torch.cat(heads)

    result = []
    for at in x:
        row, column = ([to for to in x if to[axis] == at[axis]] for axis in (0, 1))  # 8-10
        attended = attention(at, row) + attention(at, column)  # 13
        hidden = linear(block.mlp[0], layer_norm(block.mlp_norm, x[at]))
        hidden = hidden * (1 + torch.erf(hidden / math.sqrt(2))) / 2
        fusion = linear(block.mlp[2], hidden) + linear(block.projection, attended)  # 14
        result.append(layer_norm(block.output_norm, fusion + x[at]))  # 15
    return torch.stack(result, 1).reshape(image.shape)


def literal_ccm(module, image):
    f = by_pixel(image)
    average = sum(f.values()) / len(f)  # 16
    largest = torch.stack([max(pixel[c] for pixel in f.values()) for c in range(len(image))])  # 17
    hidden = linear(module.mlp[0], torch.cat([average, largest])).clamp(min=0)
    f_channel = linear(module.mlp[2], hidden)  # 18
    profile = {at: torch.stack([max(pixel), sum(pixel) / len(pixel)]) for at, pixel in f.items()}
    result = []
    for at in f:
        f_chan = f[at] * sigmoid(f_channel)  # 19
        window = sum(module.spatial.weight[0, :, a, b] @ p for a, b, p in neighbours(profile, *at))
        a_spatial = sigmoid(window + module.spatial.bias)  # 20
        result.append(f[at] + module.gamma * f_chan * a_spatial)  # 21
    return torch.stack(result, 1).reshape(image.shape)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("size", [(3, 4), (1, 5)])
@pytest.mark.parametrize(
    ("kind", "literal"), [(MATransformerBlock, literal_transformer), (CCM, literal_ccm)]
)
def test_a_module_is_its_equations(kind, literal, size, layout):
    module = randomised(kind(8))
    images = torch.randn(2, 8, *size).double().contiguous(memory_format=layout).requires_grad_()
    expected = torch.stack([literal(module, image) for image in images])
    assert_same_function(module(images), expected, [images, *module.parameters()])


def test_ccm_in_bf16_is_ccm_to_within_rounding():
    module = randomised(CCM(8))
    exact = torch.randn(2, 8, 5, 6).bfloat16().double().requires_grad_()
    rounded = exact.detach().bfloat16().requires_grad_()
    expected, grad = module(exact), torch.randn(2, 8, 5, 6)
    wanted = expected, *torch.autograd.grad(expected, exact, grad)
    with torch.autocast("cpu", torch.bfloat16):
        actual = module.float()(rounded)
    got = actual, *torch.autograd.grad(actual, rounded, grad)
    torch.testing.assert_close(got, wanted, rtol=0.02, atol=0.02, check_dtype=False)


def test_the_whole_network_is_the_plain_reading():
    torch.manual_seed(0)
    plain = PlainNetwork(FULL.model_copy(update={"width": 4})).double()
    images = torch.randn(2, 3, 33, 40).double()
    assert_same_function(plain.parts(images), plain(images), list(plain.parameters()), 1e-6)


@pytest.mark.parametrize("memory", [0, 4e9])
def test_the_whole_network_in_fp32_is_the_plain_reading_too(memory, monkeypatch):
    """Only here do the compiled kernels run: with recomputation, and without."""
    monkeypatch.setattr("mcm.models.recompute.HOST_BYTES", memory)
    torch.manual_seed(0)
    plain = PlainNetwork(FULL.model_copy(update={"width": 4}))
    # Rounding can put a value on either side of ReLU's kink, and one moves the gradient by 2%.
    for node in plain.parts.nodes.values():
        node.convolutions[2] = node.convolutions[5] = torch.nn.GELU()
    images, weights = torch.randn(2, 3, 33, 40), list(plain.parameters())

    def outcome(logits):
        gradients = torch.autograd.grad(logits.square().mean(), weights)
        return logits.detach(), torch.cat([gradient.flatten() for gradient in gradients])

    for actual, expected in zip(outcome(plain.parts(images)), outcome(plain(images)), strict=True):
        assert (actual - expected).norm() < 0.005 * expected.norm()


def test_gamma_starts_at_a_tenth():
    assert CCM(8).gamma.item() == pytest.approx(0.1)


def test_recomputation_changes_no_value_gradient_or_statistic(monkeypatch):
    torch.manual_seed(0)
    network = PlainNetwork(FULL.model_copy(update={"width": 4})).parts.double()
    images, twin, kept = torch.randn(3, 3, 32, 32).double(), copy.deepcopy(network), []

    def outcome(module):
        kept.append(0)

        def count(tensor):
            kept[-1] += tensor.numel()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            logits = module(images)
        gradients = torch.autograd.grad(logits.square().sum(), list(module.parameters()))
        return logits, gradients, module.state_dict()

    expected = outcome(network)
    monkeypatch.setattr("mcm.models.recompute.HOST_BYTES", 0)
    torch.testing.assert_close(outcome(twin), expected)
    assert kept[1] < kept[0] / 2
