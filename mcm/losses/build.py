"""A loss from its config.

Every loss is called with the network's list of fp32 maps, the masks, and their signed distances.
"""

import torch
from torch import nn

from mcm.losses.bce_dice import BCEDiceLoss
from mcm.losses.bce_iou import BCEIoULoss
from mcm.losses.config import LossConfig
from mcm.losses.moa import MOALoss


class OverHeads(nn.Module):
    """A weighted mean of one map's loss over the heads, decaying from the last backwards."""

    def __init__(self, single: nn.Module, decay: float) -> None:
        super().__init__()
        self.single = single
        self.decay = decay

    def forward(
        self, maps: list[torch.Tensor], masks: torch.Tensor, distances: torch.Tensor
    ) -> torch.Tensor:
        weights = [self.decay**age for age in reversed(range(len(maps)))]
        losses = [
            weight * self.single(logits, masks, distances)
            for weight, logits in zip(weights, maps, strict=True)
        ]
        return torch.stack(losses).sum() / sum(weights)


def build_loss(config: LossConfig) -> nn.Module:
    match config.name:
        case "bce_dice":
            return OverHeads(BCEDiceLoss(), config.head_decay)
        case "bce_iou":
            return OverHeads(BCEIoULoss(), config.head_decay)
        case "moa":
            return OverHeads(MOALoss(config), config.head_decay)
        case "structure":
            from mcm.losses.structure import StructureLoss

            return StructureLoss()
        case "sfa":
            from mcm.losses.sfa import SFALoss

            return SFALoss()


def learnt_weights(loss: nn.Module) -> dict[str, float]:
    return {
        f"weight_{term}": weight
        for module in loss.modules()
        if isinstance(module, MOALoss)
        for term, weight in zip(module.terms, module.weights().tolist(), strict=True)
    }
