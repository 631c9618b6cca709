"""Real DVC, real processes and a real MLflow database."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from mlflow import MlflowClient

from mcm.content_hash import content_hash
from mcm.data.manifest import Manifest
from mcm.steps import train
from mcm.workspace.fingerprint import PACKAGE
from mcm.workspace.params_file import edit_params, read_yaml
from mcm.workspace.plan import Plan
from tests.support.study import CPU


@pytest.fixture(autouse=True)
def _our_programs_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def dvc(*arguments, **environment):
    return subprocess.run(
        ["dvc", *arguments], capture_output=True, text=True, env=os.environ | environment
    )


def reran(*targets, **environment):
    """The stages that `dvc repro` ran, but for the two that always do."""
    done = dvc("repro", *targets, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return set(re.findall(r"Running stage '(.+)'", done.stdout)) - {"check", "register"}


def stages(steps, splits, variants):
    return {f"{step}@{d}_grouped-{v}-0" for step in steps for d in splits for v in variants}


def client(workspace):
    return MlflowClient(f"sqlite:///{workspace.root / 'mlflow.db'}")


def test_only_what_changed_reruns(workspace, use_tiny, tmp_path):
    both, variants = ("train", "evaluate"), ("unet", "moa")
    use_tiny("rigorous", "a", "b", "--variants=unet,moa", "--seeds=0")
    assert dvc("add", "data/raw/a", "data/raw/b").returncode == 0
    assert reran() >= stages(both, "ab", variants) | {"report"}
    assert len(client(workspace).search_model_versions()) == 4
    assert dvc("metrics", "show", "--json").stdout.count('"dice"') == 4
    assert "a_grouped-moa-0/history.csv" in dvc("plots", "show", "--json").stdout

    # Nothing, and settings that change no result.
    assert reran() == reran(MCM_WORKERS="2", MCM_DEVICE="auto") == set()
    assert len(client(workspace).search_model_versions()) == 4

    # A misspelt key.
    params, before = workspace.params_file.read_text(), content_hash(workspace.outputs.root)
    workspace.params_file.write_text(params.replace("epochs: 2\n", "epocs: 2\n"))
    failed = dvc("repro")
    assert failed.returncode != 0
    assert "epocs. Did you mean 'epochs'" in failed.stderr
    assert content_hash(workspace.outputs.root) == before
    workspace.params_file.write_text(params)

    # One variant's setting.
    with edit_params(workspace) as document:
        document["variants"]["moa"]["recipe"]["lr"] = 0.01
    assert reran("evaluate") == stages(both, "ab", ["moa"])

    # One mask.
    mask = workspace.raw / "b" / Manifest.of(workspace.raw / "b").frames[0].mask
    cv2.imwrite(str(mask), cv2.imread(str(mask))[::-1])
    assert reran("evaluate") == stages(both, "b", variants) | {"prepare@b_grouped"}
    [versioned] = read_yaml(workspace.raw / "b.dvc")["outs"]
    assert versioned["md5"] == Plan(workspace).prepare["b_grouped"].datasets["b"].hash

    # The same code in another place, and then a metric's code.
    copy = shutil.copytree(PACKAGE, tmp_path / "site" / "mcm")
    assert reran("evaluate", PYTHONPATH=str(copy.parent)) == set()
    with (copy / "metrics" / "evaluation.py").open("a") as source:
        source.write("\nCHANGED = True\n")
    assert reran("evaluate", PYTHONPATH=str(copy.parent)) == stages(["evaluate"], "ab", variants)


def test_a_killed_training_resumes_in_the_same_run(workspace, use_tiny, cli, tmp_path):
    epochs = 60
    use_tiny("seeds", "a", "--variants=moa", "--seeds=0")
    with edit_params(workspace) as document:
        document["study"]["settings"]["recipe"] |= {"epochs": epochs, "batch_size": 4}
    tracking = client(workspace)
    tracking.search_experiments()  # makes the database

    def runs():
        experiments = [found.experiment_id for found in tracking.search_experiments()]
        return tracking.search_runs(experiments, "attributes.run_name = 'a_grouped-moa-0'")

    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(["dvc", "repro"], **options) as process:
        for line in process.stderr:
            if " epoch " in line and any("val_dice" in run.data.metrics for run in runs()):
                os.killpg(process.pid, signal.SIGKILL)
                break
    [killed] = runs()
    saved = int(re.search(rf"(\d+)/{epochs}", cli("status"))[1])
    assert 0 < saved < epochs

    again = dvc("repro")
    assert again.returncode == 0, again.stderr
    assert re.findall(r"epoch (\d+)/", again.stderr)[0] == str(saved + 1)
    assert [run.info.run_id for run in runs()] == [killed.info.run_id]
    curve = tracking.get_metric_history(killed.info.run_id, "val_dice")
    assert sorted(point.step for point in curve) == list(range(1, epochs + 1))

    [cell] = Plan(workspace).cells.values()
    prepared = workspace.outputs.prepare(cell.split)
    train.run(cell, prepared, tmp_path / "unbroken", state=tmp_path, runtime=CPU)
    assert content_hash(tmp_path / "unbroken/model") == content_hash(
        workspace.outputs.model(cell.name)
    )
