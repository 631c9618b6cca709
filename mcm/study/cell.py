"""A cell: one split, one variant and one seed, with every override applied."""

from pydantic import Field

from mcm.losses.config import LossConfig
from mcm.models.config import NetworkConfig
from mcm.records import Name, StepConfig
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
