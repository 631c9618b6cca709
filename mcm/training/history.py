"""What a training run leaves beside its model."""

import csv
from pathlib import Path

from mcm.records import Record
from mcm.training.logger import EpochRow

HISTORY_FILE = "history.csv"
COST_FILE = "cost.json"


class TrainingCost(Record):
    """The only output of `train` that differs between identical runs."""

    hardware: str
    seconds: float  # over all epochs, those before a resume too


def write_history(file: Path, rows: list[EpochRow]) -> None:
    with file.open("w", newline="", encoding="utf-8") as handle:
        writer = csv.DictWriter(handle, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def read_history(file: Path) -> list[EpochRow]:
    with file.open(newline="", encoding="utf-8") as handle:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(handle)]
