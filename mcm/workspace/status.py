"""How far each cell of the study has come."""

import json
from dataclasses import dataclass

from safetensors import SafetensorError, safe_open

from mcm.data.prepared import INDEX_FILE, PreparedIndex
from mcm.errors import UserError
from mcm.models.description import DESCRIPTION_FILE, WEIGHTS_FILE, ModelDescription
from mcm.study.cell import Cell
from mcm.training.history import COST_FILE, HISTORY_FILE, TrainingCost, read_history
from mcm.training.logger import EpochRow
from mcm.workspace.layout import Workspace


@dataclass(frozen=True)
class CellProgress:
    history: list[EpochRow]
    seconds: float

    @property
    def best_val_dice(self) -> float | None:
        return max((row["val_dice"] for row in self.history if "val_dice" in row), default=None)


def _cell_hash(workspace: Workspace, cell: Cell) -> str:
    return cell.hash_with(PreparedIndex.load(workspace.outputs.prepare(cell.split) / INDEX_FILE))


def is_trained(workspace: Workspace, cell: Cell) -> bool:
    """Whether a whole model of these settings, this code and the prepared data is there."""
    model = workspace.outputs.model(cell.name)
    try:
        with safe_open(model / WEIGHTS_FILE, "np"):  # refuses a truncated file
            stored = ModelDescription.load(model / DESCRIPTION_FILE)
        return stored.cell_hash == _cell_hash(workspace, cell)
    except (UserError, FileNotFoundError, SafetensorError):
        return False


def progress_of(workspace: Workspace, cell: Cell) -> CellProgress:
    if is_trained(workspace, cell):
        folder = workspace.outputs.train(cell.name)
        seconds = TrainingCost.load(folder / COST_FILE).seconds
        return CellProgress(read_history(folder / HISTORY_FILE), seconds)
    try:
        file = workspace.resume / f"{_cell_hash(workspace, cell)}.safetensors"
        with safe_open(file, "np") as stored:
            facts = json.loads(stored.metadata()["facts"])
    except (UserError, FileNotFoundError, SafetensorError):
        return CellProgress([], 0.0)
    return CellProgress(facts["history"], facts["seconds"])
