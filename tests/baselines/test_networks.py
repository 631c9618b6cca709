import pytest
import torch

from mcm.models.caranet import AxisAttention, CaraNet
from mcm.models.config import NetworkConfig
from mcm.models.pranet import PraNet
from mcm.models.sfa import SFA

SMALL = "test_resnet.r160_in1k"
NETWORKS = {
    "pranet": lambda: PraNet(NetworkConfig(architecture="pranet", backbone=SMALL), False),
    "caranet": lambda: CaraNet(NetworkConfig(architecture="caranet", backbone=SMALL), False),
    "sfa": lambda: SFA(NetworkConfig(architecture="sfa", width=4)),
}


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("network", "architecture", "millions", "head"),
    [(PraNet, "pranet", 30.5, 6_828_967), (CaraNet, "caranet", 44.6, 1_416_640)],
)
def test_parameter_counts_are_the_published_ones(network, architecture, millions, head):
    with torch.device("meta"):
        built = network(NetworkConfig(architecture=architecture), pretrained=False)
    assert count(built) - count(built.backbone) == head
    assert round(count(built) / 1e6, 1) == millions


def test_sfa_grows_with_the_square_of_its_width():
    with torch.device("meta"):
        narrow, full = (count(SFA(NetworkConfig(architecture="sfa", width=w))) for w in (16, 32))
    assert full == 21_510_899
    assert full / narrow == pytest.approx(4, abs=0.02)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("shape", [(32, 32), (33, 75), (100, 67)])
def test_a_batch_of_one_trains_at_any_size(name, shape):
    network = NETWORKS[name]().to(memory_format=torch.channels_last)
    images = torch.randn(1, *shape, 3).permute(0, 3, 1, 2)
    with torch.autocast("cpu", torch.bfloat16):
        maps = network(images)
    assert {logits.shape for logits in maps} == {(1, 1, *shape)}
    sum(logits.float().square().mean() for logits in maps).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in network.parameters())


@pytest.mark.parametrize("name", NETWORKS)
def test_no_step_reads_a_value(name):
    """A meta tensor has none to read, so whatever passes here can be captured in a CUDA graph."""
    with torch.device("meta"):
        assert NETWORKS[name]()(torch.empty(2, 3, 64, 96))[-1].shape == (2, 1, 64, 96)


def test_axis_attention_starts_as_the_identity_and_then_mixes_rows_as_defined():
    attention, x = AxisAttention(axis=2), torch.randn(2, 32, 5, 7)
    assert torch.equal(attention(x), x)
    torch.nn.init.ones_(attention.scale)
    affinity = torch.einsum("bciw,bcjw->bij", attention.query(x), attention.key(x)).sigmoid()
    expected = x + torch.einsum("bij,bcjw->bciw", affinity, attention.value(x))
    torch.testing.assert_close(attention(x), expected)
