"""The one way that resized frames become a network's input."""

import torch
from torch import nn

from mcm.models.description import Preprocessing


class Normalise(nn.Module):
    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(preprocessing.mean) * 255, persistent=False)
        self.register_buffer("std", torch.tensor(preprocessing.std) * 255, persistent=False)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """(B, H, W, 3) uint8 to (B, 3, H, W) float, channels-last in memory."""
        return ((frames.float() - self.mean) / self.std).permute(0, 3, 1, 2)
