"""All that a model's run, tags and card say of it."""

import re

from mcm.data.config import DatasetVersion, ProtocolName
from mcm.metrics.scores import Scores
from mcm.records import Record, Settings
from mcm.registry.ledger import ModelId
from mcm.study.cell import Cell
from mcm.training.history import TrainingCost

PROFILE_FILE = "profile.json"
MODEL = "model"  # these two are folders beside it
OVERLAYS = "overlays"
HEADLINE = ("dice", "iou", "hd95", "detection_rate", "false_alarm_rate")


class Latency(Settings):
    milliseconds: float
    hardware: str


class ScoredSet(Settings):
    name: str  # validation, test, or test/<a named set>
    groups: int
    leaked: int
    scores: Scores
    intervals: dict[str, tuple[float, float]]  # 95%, where there are groups enough


class Profile(Record):
    model_id: ModelId
    stamp: str
    cell: Cell
    cell_hash: str
    study: str
    note: str
    commit: str | None
    protocol: ProtocolName
    datasets: dict[str, DatasetVersion]
    synthetic: bool
    training_frames: int
    sets: tuple[ScoredSet, ...]
    gate_dice: float | None  # on the validation frames that the gate may use
    validation_set: str  # a digest; only models that share it can be ranked by their means
    best_epoch: int
    parameters: int
    weights_bytes: int
    cost: TrainingCost
    latency: Latency

    @property
    def reported(self) -> ScoredSet:
        return next((each for each in self.sets if each.name == "test"), self.sets[0])

    def metrics(self) -> dict[str, float]:
        """Headline figures only: MLflow draws a chart for each, among the curves."""
        values = {
            "training_seconds": self.cost.seconds,
            "cpu_ms_per_frame": self.latency.milliseconds,
        }
        for each in self.sets:
            prefix = re.sub(r"[^\w-]", "_", each.name)[:200]
            wanted = set(HEADLINE if each is self.reported else HEADLINE[:2])
            scores = each.scores.model_dump(include=wanted, exclude_none=True)
            values |= {f"{prefix}_{metric}": value for metric, value in scores.items()}
        return values

    def tags(self) -> dict[str, str]:
        reported = self.reported
        test_dice = reported.scores.dice if reported.name == "test" else None
        tags = {
            "val_dice": None if self.gate_dice is None else f"{self.gate_dice:.5f}",
            "test_dice": None if test_dice is None else f"{test_dice:.5f}",
            "variant": self.cell.variant,
            "seed": self.cell.seed,
            "study": self.study,
            "split": self.cell.split,
            "protocol": self.protocol,
            "validation_set": self.validation_set,
            "leaked": reported.leaked,
            "synthetic": str(self.synthetic).lower(),
            "parameters": self.parameters,
            "commit": self.commit,
            "cell_hash": self.cell_hash,
            "model_id": self.model_id,
            **{f"data.{name}": dataset.hash for name, dataset in self.datasets.items()},
        }
        return {key: str(value) for key, value in tags.items() if value is not None}
