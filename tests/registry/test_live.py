import subprocess
import sys

import pytest

from mcm.adapters import mlflow_live
from mcm.adapters.mlflow_live import LiveLogger
from mcm.steps import train
from mcm.training.history import HISTORY_FILE, read_history
from tests.support.study import CPU

SPLIT = "phantoms_grouped"


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(mlflow_live, "EXIT_WAIT_SECONDS", 60)


class Interrupted(LiveLogger):
    def epoch(self, row):
        super().epoch(row)
        raise KeyboardInterrupt


def test_a_resumed_or_repeated_training_ends_as_one_run(zoo, root, view):
    cell, outputs = zoo.cells["good"], zoo.copy(root)

    def train_with(logger):
        with logger:
            folders = outputs.prepare(SPLIT), outputs.train(cell.name)
            train.run(cell, *folders, state=root / "state", runtime=CPU, logger=logger)

    with pytest.raises(KeyboardInterrupt):
        train_with(Interrupted(root, "tiny"))
    seen = view(root)
    first = seen.run("good")
    assert (first.info.status, len(seen.curve(first))) == ("KILLED", 1)

    train_with(LiveLogger(root, "tiny"))
    history = read_history(outputs.train(cell.name) / HISTORY_FILE)
    assert seen.curve(first) == [(row["epoch"], row["train_loss"]) for row in history]
    zoo.register(root, "good", outputs=outputs)
    assert seen.run("good").info.run_id == first.info.run_id

    train_with(LiveLogger(root, "tiny"))
    zoo.register(root, "good", outputs=outputs)
    assert seen.run("good").info.run_id == first.info.run_id
    assert seen.variants() == ["good"]


def test_trainings_can_start_together_on_a_new_database(zoo, tmp_path, view):
    script = """
import sys
from pathlib import Path
from mcm.adapters import mlflow_live
from mcm.study.cell import Cell
mlflow_live.EXIT_WAIT_SECONDS = 120
with mlflow_live.LiveLogger(Path(sys.argv[1]), "tiny") as logger:
    assert "mlflow" not in sys.modules
    logger.begin(Cell(split="s", variant=sys.argv[2]), sys.argv[2])
    logger.epoch({"epoch": 1, "train_loss": 0.5, "weight_focal": 0.6})
"""
    trainings = [subprocess.Popen([sys.executable, "-c", script, tmp_path, v]) for v in "ab"]
    assert [training.wait() for training in trainings] == [0, 0]
    zoo.register(tmp_path, "poor")
    seen = view(tmp_path)
    (parent,) = seen.runs("tiny")
    for variant in "ab":
        (run,) = seen.runs(f"s-{variant}-0")
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert seen.curve(run, "weight_focal") == [(1, 0.6)]


def test_a_broken_database_only_warns(zoo, root, capsys):
    (root / "mlflow.db").write_text("not a database" * 100)
    with LiveLogger(root, "tiny") as logger:
        logger.begin(zoo.cells["good"], "hash")
        logger.epoch({"epoch": 1, "train_loss": 0.5})
    assert capsys.readouterr().err.count("not taking curves") == 1
