"""What `evaluate` writes, and its reader. Nothing here imports torch.

summary.json      the `EvaluationSummary`, which is DVC's metrics file
frames.csv        a `FrameRow` per validation and test frame
predictions.npz   each of those frames' 8-bit map at the network's size, keyed by row
"""

import csv
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from mcm.data.config import ProtocolName
from mcm.data.prepared import PreparedIndex
from mcm.data.split import Role, SplitFrame
from mcm.errors import UserError
from mcm.files import atomic_file, atomic_folder
from mcm.metrics.scores import FrameScores, aggregate, summarise
from mcm.records import Record
from mcm.spreadsheet import from_cell, to_cell

SUMMARY_FILE = "summary.json"
FRAMES_FILE = "frames.csv"
PREDICTIONS_FILE = "predictions.npz"

_TEXT_COLUMNS = ("dataset", "frame", "group")


class FrameRow(FrameScores):
    row: int  # in the prepared arrays
    dataset: str
    frame: str
    group: str
    role: Role
    leaked: bool
    test_sets: tuple[str, ...]

    @classmethod
    def of(cls, row: int, frame: SplitFrame, scores: FrameScores) -> "FrameRow":
        return cls(row=row, **frame.model_dump(exclude={"reason"}), **scores.model_dump())

    @property
    def key(self) -> tuple[str, str]:
        """What frames are paired by."""
        return self.dataset, self.frame


class EvaluationSummary(Record):
    """Headline figures only, since `dvc metrics show` gives each key a column."""

    protocol: ProtocolName
    reported_on: Role
    synthetic: bool
    n: int
    leaked: int
    dice: float | None
    iou: float | None
    hd95: float | None
    polyps: int
    polyps_missed: int
    false_alarm_rate: float | None
    val_dice: float | None
    dice_on: dict[str, float | None]  # each test set, where there are several


def by_test_set(rows: Sequence[FrameRow]) -> dict[str, list[FrameRow]]:
    """A frame can be in several sets. One that names none is in the set named after its role."""
    sets: dict[str, list[FrameRow]] = {}
    for row in rows:
        for name in row.test_sets or (row.role,):
            sets.setdefault(name, []).append(row)
    return dict(sorted(sets.items()))


def write_evaluation(
    out: Path, index: PreparedIndex, rows: Sequence[FrameRow], maps: Mapping[int, NDArray[np.uint8]]
) -> None:
    arrays: dict[str, Any] = {str(row): grey for row, grey in maps.items()}
    with atomic_folder(out) as partial:
        _summary(index, rows).save(partial / SUMMARY_FILE)
        write_rows(partial / FRAMES_FILE, rows)
        np.savez_compressed(partial / PREDICTIONS_FILE, **arrays)


def _summary(index: PreparedIndex, rows: Sequence[FrameRow]) -> EvaluationSummary:
    reported = [row for row in rows if row.role == index.split.reported_role]
    sets = by_test_set(reported)
    return EvaluationSummary(
        protocol=index.split.protocol,
        reported_on=index.split.reported_role,
        synthetic=index.synthetic,
        leaked=sum(row.leaked for row in reported),
        val_dice=aggregate([row for row in rows if row.role == "val"], "dice"),
        dice_on={name: aggregate(sets[name], "dice") for name in sets if len(sets) > 1},
        **summarise(reported).model_dump(include=set(EvaluationSummary.model_fields)),
    )


def write_rows(file: Path, rows: Sequence[FrameRow]) -> None:
    identity = [name for name in FrameRow.model_fields if name not in FrameScores.model_fields]
    with (
        atomic_file(file) as partial,
        partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as handle,
    ):
        writer = csv.DictWriter(handle, [*identity, *FrameScores.model_fields])
        writer.writeheader()
        for row in rows:
            cells = row.model_dump()
            cells |= {column: to_cell(cells[column]) for column in _TEXT_COLUMNS}
            writer.writerow(cells | {"test_sets": json.dumps(row.test_sets, ensure_ascii=False)})


def _parse_row(cells: dict[str, str]) -> FrameRow:
    values: dict[str, Any] = {column: cell or None for column, cell in cells.items()}
    values |= {column: from_cell(cells[column]) for column in _TEXT_COLUMNS}
    return FrameRow.model_validate(values | {"test_sets": json.loads(cells["test_sets"])})


class Evaluation:
    """One cell's `evaluate` folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = EvaluationSummary.load(folder / SUMMARY_FILE)

    def rows(self, role: Role | None = None) -> list[FrameRow]:
        """The frames of `role`, by default the one that the protocol reports on."""
        return [row for row in self._rows if row.role == (role or self.summary.reported_on)]

    def prediction(self, row: int) -> NDArray[np.uint8]:
        """Probabilities as 0-255, at the network's size."""
        try:
            with np.load(self.folder / PREDICTIONS_FILE) as maps:
                return maps[str(row)]
        except (OSError, ValueError, EOFError, BadZipFile) as error:
            raise self._damaged(PREDICTIONS_FILE) from error

    @cached_property
    def _rows(self) -> list[FrameRow]:
        try:
            with (self.folder / FRAMES_FILE).open(newline="", encoding="utf-8") as handle:
                rows = [_parse_row(cells) for cells in csv.DictReader(handle, restval="")]
        except (OSError, ValueError, KeyError, csv.Error) as error:
            raise self._damaged(FRAMES_FILE) from error
        if sum(row.role == self.summary.reported_on for row in rows) != self.summary.n:
            raise self._damaged(FRAMES_FILE)
        return rows

    def _damaged(self, name: str) -> UserError:
        return UserError(
            f"{self.folder / name} is missing or damaged. Delete {self.folder} and run again."
        )
