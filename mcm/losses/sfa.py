"""The SFA-like loss: area, boundary, and the ties between the two. The terms weigh equally."""

import torch.nn.functional as F
from torch import Tensor, nn

from mcm.errors import UserError
from mcm.losses.terms import soft_dice

bce = F.binary_cross_entropy_with_logits


def outline(masks: Tensor) -> Tensor:
    """The pixels on either side of each mask's edge."""
    dilated, eroded = F.max_pool2d(masks, 3, 1, 1), -F.max_pool2d(-masks, 3, 1, 1)
    return dilated - eroded


class SFALoss(nn.Module):
    def forward(self, maps: list[Tensor], masks: Tensor, distances: Tensor) -> Tensor:
        if len(maps) != 3:
            raise UserError("The loss 'sfa' needs boundary maps. Set network.architecture to sfa.")
        boundary, boundary_of_area, area = maps
        edges = outline(masks)
        # The symmetric Kullback-Leibler divergence of two Bernoulli maps, from their logits.
        gap = (boundary.sigmoid() - boundary_of_area.sigmoid()) * (boundary - boundary_of_area)
        return (
            bce(area, masks)
            + (1 - soft_dice(area.sigmoid(), masks, 1e-5).mean())
            + bce(boundary, edges)
            + bce(boundary_of_area, edges)
            + gap.mean()
        )
