"""Two gloo processes against one plain one."""

from functools import partial

import pytest
import torch
from safetensors.torch import load_file

from mcm.data.prepared import Prepared
from mcm.runtime import Runtime
from mcm.steps import train
from mcm.training import distributed
from mcm.training.history import read_history
from tests.support.data import prepared_phantoms
from tests.support.study import CPU, tiny_cell


class Interrupted(Exception):
    pass


class Diary:
    """Notes each call in a file, and can stop the run after its first epoch."""

    def __init__(self, file, interrupt=False):
        self.file, self.interrupt = file, interrupt

    def begin(self, cell, cell_hash):
        self._note("begin")

    def epoch(self, row):
        self._note(f"epoch {row['epoch']:.0f}")
        if self.interrupt:
            raise Interrupted

    def _note(self, text):
        with self.file.open("a") as handle:
            print(text, file=handle)


def train_cells(cells, prepared, folder, device):
    rank = torch.distributed.get_rank()
    for name, cell in cells.items():
        train.run(
            cell,
            prepared,
            folder / f"{name}-rank{rank}",
            state=folder / "state",
            runtime=Runtime(device, workers=0),
            logger=Diary(folder / f"{name}.log"),
        )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributed")
    prepared = prepared_phantoms(folder / "data", frames=15)
    frames = len(Prepared(prepared).rows("train"))
    # SGD, since Adam would hide a gradient of the wrong scale. No attention, since at this width
    # it magnifies rounding a thousandfold.
    cell = partial(tiny_cell, "moa", optimizer="sgd", lr=0.01)
    cells = {
        "last_batch_of_one": cell(batch_size=frames - 1),
        "uneven_shares": cell(batch_size=5),
        "resumed": cell(batch_size=6),
    }
    for name, one in cells.items():
        train.run(one, prepared, folder / f"{name}-alone", state=folder / "state", runtime=CPU)
    with pytest.raises(Interrupted):
        train.run(
            cells["resumed"],
            prepared,
            folder / "never",
            state=folder / "state",
            runtime=CPU,
            logger=Diary(folder / "first.log", interrupt=True),
        )
    distributed.launch(partial(train_cells, cells, prepared, folder), 2, "cpu")
    return folder


@pytest.mark.parametrize("name", ["last_batch_of_one", "uneven_shares", "resumed"])
def test_two_processes_train_the_model_that_one_does(runs, name):
    alone, shared = runs / f"{name}-alone", runs / f"{name}-rank0"
    weights = [load_file(out / "model" / "model.safetensors") for out in (alone, shared)]
    torch.testing.assert_close(*weights, rtol=1e-3, atol=1e-4)
    losses = [
        [row["train_loss"] for row in read_history(out / "history.csv")] for out in (alone, shared)
    ]
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)


def test_only_the_first_process_writes_and_logs(runs):
    assert not list(runs.glob("*-rank1"))
    assert not list((runs / "state").iterdir())
    assert (runs / "uneven_shares.log").read_text().splitlines() == ["begin", "epoch 1", "epoch 2"]
    assert (runs / "resumed.log").read_text().splitlines() == ["begin", "epoch 2"]
