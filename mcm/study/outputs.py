"""Where each step's output lies. A step's folder has the step's name."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Outputs:
    root: Path

    def prepare(self, split: str) -> Path:
        return self.root / "prepare" / split

    def train(self, cell: str) -> Path:
        return self.root / "train" / cell

    def model(self, cell: str) -> Path:
        return self.train(cell) / "model"

    def evaluate(self, cell: str) -> Path:
        return self.root / "evaluate" / cell

    def study_step(self, step: str) -> Path:
        """The folder of `ablate`, `significance` or `report`."""
        return self.root / step
