"""A few really trained models of known rank, and empty registries to put them in."""

import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from mcm.adapters.mlflow_sqlite import Database
from mcm.adapters.mlflow_store import Store
from mcm.data.prepared import INDEX_FILE, Prepared
from mcm.records import StepConfig
from mcm.steps import evaluate, register, train
from mcm.study.design import StudyDesign
from mcm.study.outputs import Outputs
from tests.support.data import prepared_phantoms
from tests.support.mlflow_server import mlflow_server  # noqa: F401
from tests.support.study import CPU, tiny_cell

SPLIT = "phantoms_grouped"
GOOD = {"epochs": 3}
RECIPES = {"poor": {"epochs": 1, "lr": 1e-6}, "good": GOOD, "twin": GOOD, "resplit": GOOD}


@dataclass
class Zoo:
    """`twin` trains exactly as `good` does. `resplit` has the same frames in other roles."""

    cells: dict
    outputs: Outputs
    resplit_outputs: Outputs

    def design(self, *variants, study="tiny"):
        return StudyDesign(name=study, cells=tuple(self.cells[name] for name in variants))

    def register(self, root, *variants, study="tiny", outputs=None, **options):
        outputs = outputs or (self.resplit_outputs if "resplit" in variants else self.outputs)
        register.run(self.design(*variants, study=study), outputs, root=root, **options)

    def copy(self, root):
        return Outputs(Path(shutil.copytree(self.outputs.root, root / "outputs")))


def _swap_validation_and_test(prepared):
    index, other = Prepared(prepared).index, {"val": "test", "test": "val", "train": "train"}
    frames = tuple(f.model_copy(update={"role": other[f.role]}) for f in index.split.frames)
    split = index.split.model_copy(update={"frames": frames})
    index.model_copy(update={"split": split}).save(prepared / INDEX_FILE)


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zoo")
    made = prepared_phantoms(folder / "data", frames=132)
    zoo = Zoo({}, Outputs(folder / "outputs"), Outputs(folder / "resplit"))
    for outputs in (zoo.outputs, zoo.resplit_outputs):
        shutil.copytree(made, outputs.prepare(SPLIT))
    _swap_validation_and_test(zoo.resplit_outputs.prepare(SPLIT))
    for name, recipe in RECIPES.items():
        cell = tiny_cell("unet", split=SPLIT, **recipe).model_copy(update={"variant": name})
        outputs = zoo.resplit_outputs if name == "resplit" else zoo.outputs
        prepared, model = outputs.prepare(SPLIT), outputs.model(cell.name)
        train.run(cell, prepared, outputs.train(cell.name), state=folder / "state", runtime=CPU)
        evaluate.run(StepConfig(), prepared, model, outputs.evaluate(cell.name), runtime=CPU)
        zoo.cells[name] = cell
    return zoo


class View:
    """What someone sees through MLflow's own client."""

    def __init__(self, root):
        self.store = Store.of(root)
        self.client = self.store.connect()

    def versions(self):
        found = self.client.search_model_versions(f"name = '{SPLIT}'")
        return sorted(found, key=lambda version: int(version.version))

    def variants(self):
        return [version.tags["variant"] for version in self.versions()]

    def alias(self, alias):
        return self.client.get_model_version_by_alias(SPLIT, alias)

    def aliases(self):
        names = self.client.get_registered_model(SPLIT).aliases
        return {alias: self.alias(alias).tags["variant"] for alias in names}

    def experiment(self):
        return self.client.get_experiment_by_name(self.store.experiment).experiment_id

    def runs(self, name):
        return self.client.search_runs([self.experiment()], f"attributes.run_name = '{name}'")

    def run(self, variant):
        (run,) = self.runs(f"{SPLIT}-{variant}-0")
        return run

    def curve(self, run, key="train_loss"):
        points = self.client.get_metric_history(run.info.run_id, key)
        return sorted((point.step, point.value) for point in points)

    def files(self, run, path=None):
        return [entry.path for entry in self.client.list_artifacts(run.info.run_id, path)]


@pytest.fixture
def view():
    return View


@pytest.fixture(autouse=True)
def _own_environment():
    # A process of ours never outlives its database file, but these tests do.
    with mock.patch.dict(os.environ, MLFLOW_SQLALCHEMYSTORE_POOLCLASS="NullPool"):
        yield


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("empty") / "mlflow.db")
    database.make_ready("mcm")
    return database.file


@pytest.fixture
def root(tmp_path, empty_database):
    """A workspace, with a copy of a new database to save each test the migrations."""
    folder = tmp_path / "my study é 100%"
    folder.mkdir()
    (folder / "params.yaml").touch()
    shutil.copy(empty_database, folder)
    return folder


@pytest.fixture
def server(mlflow_server, _own_environment):  # noqa: F811
    """The real server, with an empty registry and an experiment of the test's own."""
    os.environ["MLFLOW_TRACKING_URI"] = mlflow_server.url
    os.environ["MLFLOW_EXPERIMENT_NAME"] = uuid.uuid4().hex
    os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
    client = Store.of(None).connect()
    for model in client.search_registered_models():
        client.delete_registered_model(model.name)
    return mlflow_server
