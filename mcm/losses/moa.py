"""MOALoss: focal, Dice and boundary terms under learnable weights (eqs. 23-28)."""

import torch
from torch import nn
from torch.nn import functional as F

from mcm.losses import terms
from mcm.losses.config import LossConfig

INITIAL_RAW_WEIGHTS = {"focal": 0.4, "dice": 0.4, "boundary": 0.2}
BOUNDARY_WEIGHTS = {"paper": terms.paper_boundary_weight, "peaked": terms.peaked_boundary_weight}


class MOALoss(nn.Module):
    def __init__(self, config: LossConfig) -> None:
        super().__init__()
        self.terms = [term for term in INITIAL_RAW_WEIGHTS if term in config.terms]
        self.uncertainty = config.weighting == "uncertainty"
        self.boundary_weight = BOUNDARY_WEIGHTS[config.boundary_weight]
        # w of eq. 24, or s of eq. 23
        initial = [0.0 if self.uncertainty else INITIAL_RAW_WEIGHTS[term] for term in self.terms]
        learned = config.weighting != "fixed"
        self.raw_weights = nn.Parameter(torch.tensor(initial), requires_grad=learned)

    def weights(self) -> torch.Tensor:
        """What multiplies each of `self.terms`."""
        if self.uncertainty:
            return 0.5 * torch.exp(-self.raw_weights)
        return self.raw_weights.sigmoid()

    def forward(
        self, logits: torch.Tensor, masks: torch.Tensor, distances: torch.Tensor
    ) -> torch.Tensor:
        bce = F.binary_cross_entropy_with_logits(logits, masks, reduction="none")
        values = {
            "focal": terms.focal_term(bce),
            "dice": terms.adaptive_dice_term(logits, masks),
            "boundary": (bce * self.boundary_weight(distances)).mean(),  # eq. 28
        }
        total = (self.weights() * torch.stack([values[term] for term in self.terms])).sum()
        return total + 0.5 * self.raw_weights.sum() if self.uncertainty else total
