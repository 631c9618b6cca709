"""PraNet's and CaraNet's loss: BCE plus a soft IoU that weighs pixels near the outline most."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WINDOW = 31


class StructureLoss(nn.Module):
    def forward(self, maps: list[Tensor], masks: Tensor, distances: Tensor) -> Tensor:
        """The sum over maps, each supervised equally."""
        # The 31×31 mean in two passes: 62 additions a pixel in place of 961.
        across = F.avg_pool2d(masks, (1, WINDOW), stride=1, padding=(0, WINDOW // 2))
        local_mean = F.avg_pool2d(across, (WINDOW, 1), stride=1, padding=(WINDOW // 2, 0))
        weights = 1 + 5 * (local_mean - masks).abs()
        return torch.stack([_loss(logits, masks, weights) for logits in maps]).sum()


def _loss(logits: Tensor, masks: Tensor, weights: Tensor) -> Tensor:
    probabilities = logits.sigmoid()
    overlap = (probabilities * masks * weights).sum((1, 2, 3))
    union = ((probabilities + masks) * weights).sum((1, 2, 3)) - overlap
    iou = (overlap + 1) / (union + 1)
    return F.binary_cross_entropy_with_logits(logits, masks) + (1 - iou).mean()
