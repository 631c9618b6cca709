"""How training tells the outside world of its progress."""

from typing import Protocol

from mcm.study.cell import Cell

# epoch (from 1), lr, train_loss, val_dice, val_iou, and weight_<term> for a learnable loss
EpochRow = dict[str, float]


class Logger(Protocol):
    def begin(self, cell: Cell, cell_hash: str) -> None:
        """Called once, before the resume file `<state>/<cell_hash>.safetensors` is looked for."""

    def epoch(self, row: EpochRow) -> None:
        """Called after each epoch, once its resume file is whole on disk."""
