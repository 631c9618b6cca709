"""The baseline loss."""

import torch
from torch import nn
from torch.nn import functional as F

from mcm.losses.terms import soft_dice


class BCEDiceLoss(nn.Module):
    def forward(
        self, logits: torch.Tensor, masks: torch.Tensor, distances: torch.Tensor
    ) -> torch.Tensor:
        bce = F.binary_cross_entropy_with_logits(logits, masks)
        return 0.5 * bce + 1 - soft_dice(logits.sigmoid(), masks, 1e-5).mean()
