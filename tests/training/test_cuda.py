"""What only a GPU can show."""

from multiprocessing.pool import ThreadPool

import numpy as np
import pytest
import torch

from mcm.data.prepared import Prepared
from mcm.inference.predictor import Predictor
from mcm.models.build import build_network
from mcm.models.store import load_model
from mcm.models.transformer import MAX_FUSED_BATCH, axial_attention
from mcm.runtime import Runtime
from mcm.steps import train
from mcm.study.catalog import builtin_variant
from mcm.study.cell import Cell
from mcm.training.estimate import random_batch
from mcm.training.graphs import own_stream
from mcm.training.history import read_history
from mcm.training.learner import Learner, initial_network
from mcm.training.optimizers import set_learning_rate
from tests.support.data import prepared_phantoms
from tests.support.study import tiny_cell
from tests.support.vit import vit_config, vit_weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CUDA = torch.device("cuda")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepared_phantoms(tmp_path_factory.mktemp("cuda"), frames=96, sizes=(64, 96))


@pytest.fixture
def exact_arithmetic():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def relative_error(found, expected):
    return ((found.cpu() - expected.cpu()).norm() / expected.norm().cpu()).item()


def test_the_gpu_computes_what_the_cpu_does(exact_arithmetic):
    network, images = initial_network(tiny_cell()), torch.randn(2, 3, 48, 64)
    expected = network.double()(images.double())
    assert relative_error(network.float().to(CUDA)(images.to(CUDA)), expected) < 1e-3


def test_attention_past_the_grid_limit():
    query, key, value = torch.randn(3, 1, MAX_FUSED_BATCH + 1, 2, 32, device=CUDA).bfloat16()
    query = query.reshape(256, 256, 2, 32)
    key, value = key.reshape(query.shape), value.reshape(query.shape)
    expected = axial_attention(*(x[-2:].double().cpu() for x in (query, key, value)))
    assert relative_error(axial_attention(query, key, value)[-2:].float(), expected) < 2e-2


def test_replayed_steps_equal_eager_ones_as_shapes_and_rates_change(exact_arithmetic):
    cell = tiny_cell("moa", size=64, optimizer="sgd")
    with own_stream(CUDA):
        batches = [random_batch(1 if step % 3 == 2 else 4, 64, CUDA) for step in range(12)]
        start = torch.nn.utils.parameters_to_vector(
            p.contiguous() for p in initial_network(cell).parameters()
        )
        moved = []
        for graphed in (True, False):
            learner = Learner(cell, initial_network(cell), CUDA)
            for step, batch in enumerate(batches):
                set_learning_rate(learner.optimizer, 1e-5 * (step + 1))
                (learner.step if graphed else learner._step)(batch)
            moved.append(
                torch.cat([p.flatten() for p in learner.network.parameters()]).cpu() - start
            )
    assert relative_error(*moved) < 0.05


def test_cells_learn_side_by_side_and_load_on_a_cpu(prepared, tmp_path):
    cells = [
        tiny_cell(variant, size=64, epochs=25, precision=precision, lr=5e-3)
        for variant, precision in [("mcm", "auto"), ("ccm", "fp16"), ("unetpp_ds", "fp32")]
    ]

    def run(cell):
        train.run(cell, prepared, tmp_path / cell.name, state=tmp_path, runtime=Runtime("cuda", 1))
        return load_model(tmp_path / cell.name / "model")

    with ThreadPool(3) as pool:
        for network, description in pool.map(run, cells):
            assert description.val_dice > 0.6
            assert next(network.parameters()).device.type == "cpu"


def test_a_vit_learns_on_growing_frames_and_predicts_as_on_a_cpu(prepared, tmp_path):
    choices = {"frozen_blocks": 1, "frozen_mlps": True, "deep_supervision": True, "flips": True}
    network = vit_config(vit_weights(tmp_path), backbone_size=96, width=8, **choices)
    cell = tiny_cell("mcm_best", size=96, first_size=56, epochs=3, precision="auto")
    cell = cell.model_copy(update={"network": network})
    train.run(cell, prepared, tmp_path / "out", state=tmp_path, runtime=Runtime("cuda", 1))

    frame = np.array(Prepared(prepared).images(96)[0])
    on_gpu, on_cpu = (
        Predictor.from_files([tmp_path / "out" / "model"], Runtime(device))
        for device in ("cuda", "cpu")
    )
    assert on_gpu.descriptions[0].val_dice > 0.6
    assert np.allclose(on_gpu.probabilities(frame), on_cpu.probabilities(frame), atol=1e-3)


def test_resuming_keeps_the_finished_epochs(prepared, tmp_path, monkeypatch):
    monkeypatch.setattr("mcm.training.loop.GPU_SECONDS_BETWEEN_SAVES", 0)
    rows = []

    class StopsOnce:
        def begin(self, cell, cell_hash):
            pass

        def epoch(self, row):
            rows.append(row)
            if row["epoch"] == 3:
                raise KeyboardInterrupt

    cell = tiny_cell("moa", size=64, epochs=8)
    options = {"state": tmp_path, "runtime": Runtime("cuda", 0), "logger": StopsOnce()}
    with pytest.raises(KeyboardInterrupt):
        train.run(cell, prepared, tmp_path / "out", **options)
    train.run(cell, prepared, tmp_path / "out", **options)
    assert read_history(tmp_path / "out" / "history.csv") == rows
    assert rows[-1]["train_loss"] < rows[2]["train_loss"]


@pytest.mark.parametrize("name", ["pranet", "caranet", "sfa"])
def test_a_baseline_steps_in_a_graph(name):
    variant = builtin_variant(name)
    network = variant.network.model_copy(update={"backbone": "test_resnet.r160_in1k", "width": 8})
    cell = Cell(split="s", variant=name, network=network, loss=variant.loss, recipe=variant.recipe)
    with own_stream(CUDA):
        learner = Learner(cell, build_network(network, pretrained=False), CUDA)
        batch, losses = random_batch(2, 96, CUDA), []
        for _ in range(8):
            learner.loss_sum.zero_()
            learner.step(batch)
            losses.append(learner.loss_sum.item())
    assert losses[-1] < losses[3]
