"""What every variant's network must do."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import mcm
from mcm.errors import UserError
from mcm.losses.build import build_loss
from mcm.models.build import as_maps, build_network
from mcm.models.transformer import MATransformerBlock
from mcm.study.catalog import builtin_variant, builtin_variant_names

TINY = {"width": 4, "backbone": "test_resnet.r160_in1k"}
TINY_VIT = {"width": 4, "backbone": "test_vit2", "backbone_blocks": 4, "frozen_blocks": 0}
TINY_VIT["frozen_mlps"] = False


def tiny_network(name):
    config = builtin_variant(name).network
    config = config.model_copy(update=TINY_VIT if config.architecture == "vit" else TINY)
    return build_network(config, pretrained=False)


@pytest.mark.parametrize(("name", "count"), [("unetpp", 9_163_329), ("mcm", 17_180_585)])
def test_parameter_counts(name, count):
    assert sum(parameter.numel() for parameter in mcm.build_model(name).parameters()) == count


@pytest.mark.parametrize("name", builtin_variant_names())
def test_a_batch_of_one_reaches_every_parameter(name):
    network, loss = tiny_network(name), build_loss(builtin_variant(name).loss)
    maps = as_maps(network(torch.randn(1, 3, 40, 35)))
    assert {logits.shape for logits in maps} == {(1, 1, 40, 35)}
    masks = (torch.rand(1, 1, 40, 35) > 0.7).float()
    loss(maps, masks, 1 - 2 * masks).backward()
    for key, parameter in [*network.named_parameters(), *loss.named_parameters()]:
        assert parameter.grad is not None, key
        assert parameter.grad.isfinite().all(), key


@settings(max_examples=15)
@given(st.integers(1, 70), st.integers(1, 70))
def test_a_size_works_or_is_refused_with_one_that_does(height, width):
    network = tiny_network("mcm").eval()
    if min(height, width) < 32:
        wanted = max(height, 32), max(width, 32)
        with pytest.raises(UserError, match="Use {}×{}".format(*wanted)):
            network(torch.zeros(1, 3, height, width))
        height, width = wanted
    assert network(torch.zeros(1, 3, height, width)).shape == (1, 1, height, width)


@pytest.mark.parametrize(
    ("name", "blocks"),
    [("mcm", 15), ("mcm_encoder", 5), ("mcm_decoder", 10), ("mcm_deep", 6), ("mcm_bottleneck", 1)],
)
def test_transformer_blocks_sit_where_the_variant_says(name, blocks):
    assert sum(isinstance(m, MATransformerBlock) for m in tiny_network(name).modules()) == blocks


def test_deep_supervision_gives_four_maps():
    assert len(tiny_network("unetpp_ds")(torch.zeros(2, 3, 32, 32))) == 4


def test_an_unknown_variant_is_named_with_the_nearest():
    with pytest.raises(UserError, match="Did you mean 'unetpp'"):
        mcm.build_model("unet++p")
