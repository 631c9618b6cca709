"""The loss of `mcm_fast` and `mcm_best`: soft IoU, and as little BCE as will do."""

import torch
from torch import nn
from torch.nn import functional as F

from mcm.losses.terms import IMAGE, soft_dice

BCE_WEIGHT = 0.1  # more of it blurs the outlines
EMPTY_BCE_WEIGHT = 1.0  # with no polyp in the frame, IoU has no gradient to speak of


class BCEIoULoss(nn.Module):
    def forward(
        self, logits: torch.Tensor, masks: torch.Tensor, distances: torch.Tensor
    ) -> torch.Tensor:
        bce = F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(IMAGE)
        weights = torch.where(masks.any(IMAGE), BCE_WEIGHT, EMPTY_BCE_WEIGHT)
        dice = soft_dice(logits.sigmoid(), masks, 1.0)
        return (weights * bce + 1 - dice / (2 - dice)).mean()
