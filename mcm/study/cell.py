"""A cell: one split, one variant and one seed, with every override applied."""

import hashlib

from pydantic import Field

from mcm.losses.config import LossConfig
from mcm.models.config import NetworkConfig
from mcm.records import Name, Settings, StepConfig
from mcm.training.config import Recipe


class Cell(StepConfig):
    """The config of the `train` step."""

    split: Name
    variant: Name
    seed: int = Field(0, ge=0)
    network: NetworkConfig = NetworkConfig()
    loss: LossConfig = LossConfig()
    recipe: Recipe = Recipe()
    # DVC's hash of each of `network.backbone_file` and `recipe.start_from`, by workspace path.
    weights: dict[str, str] = {}

    @property
    def name(self) -> str:
        return f"{self.split}-{self.variant}-{self.seed}"

    def hash_with(self, prepared_index: Settings) -> str:
        """The cell's hash: of its settings, its code and its data."""
        return hashlib.sha256((self.digest() + prepared_index.digest()).encode()).hexdigest()[:32]
