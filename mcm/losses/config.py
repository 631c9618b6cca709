"""What a loss is built from."""

from typing import Literal

from pydantic import Field

from mcm.records import Settings

Term = Literal["focal", "dice", "boundary"]


class LossConfig(Settings):
    name: Literal["bce_dice", "bce_iou", "moa", "structure", "sfa"] = "bce_dice"
    head_decay: float = Field(0.7, gt=0, le=1)  # weight of each head relative to the next
    # The rest applies to `moa` alone.
    terms: tuple[Term, ...] = Field(("focal", "dice", "boundary"), min_length=1)
    # Eq. 24, eq. 23, or eq. 24 with its first weights throughout.
    weighting: Literal["sigmoid", "uncertainty", "fixed"] = "sigmoid"
    boundary_weight: Literal["paper", "peaked"] = "paper"

    @property
    def reads_distances(self) -> bool:
        """Whether batches must carry each mask's signed distances, which take time to compute."""
        return self.name == "moa"
