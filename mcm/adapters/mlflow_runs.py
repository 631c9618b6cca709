"""The experiment: a parent run for each study, and under it a run for each trained cell."""

import math
import time
from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from mcm.adapters.mlflow_store import Store, every, tolerating
from mcm.study.cell import Cell
from mcm.training.logger import EpochRow

PARENT = "mlflow.parentRunId"
COMMIT = "mlflow.source.git.commit"
NOTE = "mlflow.note.content"
CELL_HASH = "cell_hash"
MODEL_ID = "model_id"  # set once a run is registered
BOOKKEEPING = "mlflow.mcm."  # MLflow's pages hide tags that begin with "mlflow."
STUDY_OF_PARENT = BOOKKEEPING + "study"
STAMP = BOOKKEEPING + "stamp"
METRICS_PER_CALL = 800  # of MLflow's 1,000 items, leaving room for params and tags


def now() -> int:
    return int(time.time() * 1000)


def points(row: EpochRow, timestamp: int) -> list[Metric]:
    epoch = int(row["epoch"])
    return [Metric(key, value, timestamp, epoch) for key, value in row.items() if key != "epoch"]


class Runs:
    def __init__(self, store: Store, client: MlflowClient) -> None:
        self.client = client
        experiment = client.get_experiment_by_name(store.experiment)
        if experiment is None:
            location = (store.database.artifacts / "mcm").as_uri() if store.database else None
            # Without its kind, MLflow opens an experiment on its pages for language models.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            with tolerating("RESOURCE_ALREADY_EXISTS"):
                client.create_experiment(store.experiment, location, kind)
            experiment = client.get_experiment_by_name(store.experiment)
        assert experiment is not None
        if experiment.lifecycle_stage == "deleted":  # it keeps its name until `mlflow gc`
            client.restore_experiment(experiment.experiment_id)
        self.experiment_id: str = experiment.experiment_id

    def tagged(self, key: str, value: str) -> list[Run]:
        """Oldest first. Values are names and digests, which need no quoting."""
        query = f"tags.`{key}` = '{value}'"
        found = every(self.client.search_runs, [self.experiment_id], query, ViewType.ACTIVE_ONLY)
        return sorted(found, key=lambda run: (run.info.start_time, run.info.run_id))

    def parent(self, study: str) -> Run:
        if not (found := self.tagged(STUDY_OF_PARENT, study)):
            made = self.client.create_run(self.experiment_id, None, {STUDY_OF_PARENT: study}, study)
            self.client.set_terminated(made.info.run_id)  # nothing runs in it
            found = self.tagged(STUDY_OF_PARENT, study)  # a training beside us may have made one
        return found[0]

    def unregistered(self, cell_hash: str) -> list[Run]:
        return [run for run in self.tagged(CELL_HASH, cell_hash) if MODEL_ID not in run.data.tags]

    def start(self, cell: Cell, cell_hash: str, study: str, commit: str | None) -> Run:
        tags = {CELL_HASH: cell_hash, "split": cell.split, "study": study}
        tags[PARENT] = self.parent(study).info.run_id
        if commit:
            tags[COMMIT] = commit
        return self.client.create_run(self.experiment_id, tags=tags, run_name=cell.name)

    def drop_repeats(self, runs: Collection[Run]) -> None:
        """Training a cell again, to the same end, leaves a run that only repeats its first."""
        registered = [run.data for run in runs if MODEL_ID in run.data.tags]
        for run in runs:
            tags, last = run.data.tags, run.data.metrics.items()
            if MODEL_ID not in tags and run.info.status == "FINISHED":
                same_cell = (r for r in registered if r.tags[CELL_HASH] == tags.get(CELL_HASH))
                if any(last <= other.metrics.items() for other in same_cell):
                    self.client.delete_run(run.info.run_id)

    def log(
        self,
        run: Run,
        metrics: Iterable[Metric] = (),
        params: Mapping[str, str] = {},
        tags: Mapping[str, str] = {},
    ) -> None:
        pending = list(metrics)
        for start in range(0, len(pending), METRICS_PER_CALL):
            self.client.log_batch(run.info.run_id, pending[start : start + METRICS_PER_CALL])
        if params or tags:
            self.client.log_batch(
                run.info.run_id,
                params=[Param(*item) for item in params.items()],
                tags=[RunTag(*item) for item in tags.items()],
            )

    def curves(self, run: Run, keys: Iterable[str]) -> dict[tuple[str, int], float]:
        """What the run holds of these metrics, by key and epoch."""
        histories = (
            self.client.get_metric_history(run.info.run_id, key)
            for key in keys
            if key in run.data.metrics
        )
        return {(point.key, point.step): point.value for point in chain.from_iterable(histories)}

    def missing(self, run: Run, history: list[EpochRow]) -> list[Metric] | None:
        """The points of `history` that the run lacks, or None if it shows another training."""
        logged = self.curves(run, history[0])
        lacking = []
        for point in chain.from_iterable(points(row, now()) for row in history):
            value = logged.get((point.key, point.step))
            if value is None:
                lacking.append(point)
            elif not math.isclose(value, point.value, rel_tol=1e-5, abs_tol=1e-6):
                return None
        return lacking
