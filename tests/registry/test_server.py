"""Registration and promotion against a real MLflow server."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcm.adapters import mlflow_live, mlflow_lock, mlflow_manage
from mcm.adapters.mlflow_live import LiveLogger
from mcm.adapters.mlflow_models import download_model
from mcm.adapters.mlflow_store import Store
from mcm.errors import UserError
from mcm.models.description import DESCRIPTION_FILE, WEIGHTS_FILE, ModelDescription
from mcm.registry.archive import Archive
from mcm.training.history import HISTORY_FILE, read_history
from tests.support.servers import wait_until

SPLIT = "phantoms_grouped"


def test_the_gate_promotes_only_a_better_model_and_a_rollback_holds(server, zoo, view, tmp_path):
    seen = view(None)
    zoo.register(tmp_path, "poor")
    assert seen.aliases() == {"champion": "poor"}

    zoo.register(tmp_path, "poor", "good")
    assert seen.aliases() == {"champion": "good"}
    assert "95% interval" in seen.alias("champion").description

    zoo.register(tmp_path, "twin")
    assert seen.aliases() == {"champion": "good", "challenger": "twin"}
    assert "Does not beat" in seen.alias("challenger").tags["reason"]

    zoo.register(tmp_path, "resplit")
    assert seen.aliases() == {"champion": "good", "challenger": "resplit"}
    assert "split differently" in seen.alias("challenger").description

    mlflow_manage.rollback(tmp_path, SPLIT, note="It misses flat polyps.")
    zoo.register(tmp_path, "poor", "good")
    assert seen.aliases()["champion"] == "poor"
    assert "It misses flat polyps." in seen.alias("champion").description
    statuses = [version.tags["status"] for version in seen.versions()]
    assert statuses == ["champion", "rolled back", "former challenger", "challenger"]
    with pytest.raises(UserError, match="no earlier champion"):
        mlflow_manage.rollback(tmp_path, SPLIT)


def test_a_pod_is_gated_against_the_servers_champion(server, zoo, view, tmp_path):
    zoo.register(tmp_path, "good")
    zoo.register(None, "poor", commit="abc123")
    seen = view(None)
    assert seen.aliases() == {"champion": "good", "challenger": "poor"}
    assert seen.run("poor").data.tags["mlflow.source.git.commit"] == "abc123"

    # The workspace learns of the pod's decision, and can then rebuild it without its outputs.
    zoo.register(tmp_path, "good")
    seen.client.delete_registered_model(SPLIT)
    seen.client.delete_experiment(seen.experiment())
    zoo.register(tmp_path, "good")
    assert seen.aliases() == {"champion": "good", "challenger": "poor"}
    assert len(seen.curve(seen.run("good"))) == 3
    weights = download_model(f"models:/{SPLIT}@challenger", tmp_path) / WEIGHTS_FILE
    trained = zoo.outputs.model(zoo.cells["poor"].name) / WEIGHTS_FILE
    assert weights.read_bytes() == trained.read_bytes()


def test_registrations_at_once_leave_one_champion_and_no_duplicate(server, zoo, view, tmp_path):
    studies = {tmp_path / "a": "good", tmp_path / "b": "good", tmp_path / "c": "twin"}
    together = threading.Barrier(len(studies))

    def register(root):
        root.mkdir()
        together.wait()
        zoo.register(root, studies[root])

    with ThreadPoolExecutor(len(studies)) as pool:
        list(pool.map(register, studies))
    seen = view(None)
    assert sorted(seen.variants()) == ["good", "twin"]
    assert sorted(seen.aliases().values()) == ["good", "twin"]
    assert [len(seen.runs(name)) for name in ("tiny", f"{SPLIT}-good-0")] == [1, 1]
    assert [model.name for model in seen.client.search_registered_models()] == [SPLIT]
    champions = {Archive.of(root).ledger(SPLIT).succession()[-1] for root in studies}
    assert champions == {seen.alias("champion").tags["model_id"]}


def test_a_dead_holders_lock_is_broken_and_a_live_ones_is_not(server, view, monkeypatch):
    monkeypatch.setattr(mlflow_lock, "STALE_SECONDS", 1.0)
    monkeypatch.setattr(mlflow_lock, "BEAT_SECONDS", 0.1)
    seen, events = view(None), []
    seen.client.create_registered_model(mlflow_lock.LOCK, {"holder": "killed"})

    def hold(seconds):
        with mlflow_lock.exclusive(seen.store, seen.client):
            events.append("in")
            time.sleep(seconds)
            events.append("out")

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(hold, 2.0)
        wait_until(lambda: events, "the stale lock to break")
        pool.submit(hold, 0).result()
        first.result()
    assert events == ["in", "out", "in", "out"]
    assert not seen.client.search_registered_models()


def test_an_outage_never_holds_training_up_and_loses_nothing(
    server, zoo, view, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(mlflow_live, "EXIT_WAIT_SECONDS", 0.1)
    os.environ["MLFLOW_TRACKING_URI"] = server.url.replace("//", "//ann:hunter%402@")
    cell, seen = zoo.cells["good"], view(None)
    history = read_history(zoo.outputs.train(cell.name) / HISTORY_FILE)
    description = ModelDescription.load(zoo.outputs.model(cell.name) / DESCRIPTION_FILE)
    name = cell.name
    try:
        with LiveLogger(tmp_path, "tiny") as logger:
            logger.begin(cell, description.cell_hash)
            logger.epoch(history[0])
            wait_until(
                lambda: (
                    seen.client.get_experiment_by_name(seen.store.experiment)
                    and [run for run in seen.runs(name) if run.data.metrics]
                ),
                "the first epoch to show",
            )
            live = seen.run("good")
            # A frozen server never answers, so a logger that waited for it would not return.
            os.killpg(server.process.pid, signal.SIGSTOP)
            logger.epoch(history[1])
            logger.epoch(history[2])
        server.stop()
        cause = "Connection (refused|reset by peer)"  # reset while its worker is still dying
        with pytest.raises(UserError, match=rf"{cause}\n.*nothing is lost") as refusal:
            zoo.register(tmp_path, "good")
    finally:
        server.stop()
        server.start()
    assert len(seen.curve(live)) == 1

    zoo.register(tmp_path, "good")
    run = seen.run("good")
    assert (run.info.run_id, run.info.status) == (live.info.run_id, "FINISHED")
    assert seen.curve(run) == [(row["epoch"], row["train_loss"]) for row in history]
    said = capfd.readouterr()
    assert "not taking curves" in said.err
    assert "hunter" not in f"{said}{refusal.value}{run}{seen.versions()}{Store.of(None)!r}"
