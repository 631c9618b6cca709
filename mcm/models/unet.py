"""U-Net and U-Net++, with the paper's modules as switches.

Node (level, column) is X^{level,column} of the U-Net++ paper. Column 0 is the encoder. A plain
U-Net keeps only the last node of each level.
"""

import torch
from torch import nn
from torch.nn import functional as F

from mcm.errors import UserError
from mcm.models.ccm import CCM
from mcm.models.config import NetworkConfig
from mcm.models.transformer import MATransformerBlock

LEVELS = 5
MIN_SIDE = 32  # leaves BatchNorm 2×2 values at the bottleneck, so a batch of one trains


class Node(nn.Module):
    def __init__(self, inputs: int, channels: int, *, ccm: bool, transformer: bool) -> None:
        super().__init__()
        self.ccm = CCM(inputs) if ccm else nn.Identity()
        self.convolutions = nn.Sequential(
            nn.Conv2d(inputs, channels, 3, padding=1),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
        )
        self.transformer = MATransformerBlock(channels) if transformer else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.transformer(self.convolutions(self.ccm(x)))


def _upsample(below: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cuda", enabled=False):  # which would widen it to fp32
        return F.interpolate(below, like.shape[2:], mode="bilinear", align_corners=True)


class UNet(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        nested = config.architecture == "unetpp"
        widths = [config.width * 2**level for level in range(LEVELS)]
        # Every node comes after those that it reads.
        self.order = [
            (level, depth - level)
            for depth in range(LEVELS)
            for level in range(depth, -1, -1)
            if nested or level == depth or depth == LEVELS - 1
        ]
        self.nodes = nn.ModuleDict()
        for level, column in self.order:
            if column == 0:
                inputs = widths[level - 1] if level else 3
            else:
                inputs = widths[level] * (column if nested else 1) + widths[level + 1]
            part = "decoder" if column else "encoder"
            self.nodes[f"x{level}_{column}"] = Node(
                inputs,
                widths[level],
                ccm=config.ccm and column > 0,
                transformer=config.transformer in ("all", part)
                and level >= config.transformer_from_level,
            )
        heads = LEVELS - 1 if config.deep_supervision and nested else 1
        self.heads = nn.ModuleList(nn.Conv2d(widths[0], 1, 1) for _ in range(heads))

    def forward(self, images: torch.Tensor) -> torch.Tensor | list[torch.Tensor]:
        """(B, 3, H, W) to logits (B, 1, H, W); with deep supervision, four, the final last."""
        height, width = images.shape[2:]
        if min(height, width) < MIN_SIDE:
            nearest = f"{max(height, MIN_SIDE)}×{max(width, MIN_SIDE)}"
            raise UserError(f"A {height}×{width} input is too small. Use {nearest}.")
        images = images.contiguous(memory_format=torch.channels_last)
        maps: list[list[torch.Tensor]] = [[] for _ in range(LEVELS)]
        for (level, column), node in zip(self.order, self.nodes.values(), strict=True):
            if column == 0:
                x = F.max_pool2d(maps[level - 1][0], 2) if level else images
            else:
                x = torch.cat([*maps[level], _upsample(maps[level + 1][-1], maps[level][0])], 1)
            maps[level].append(node(x))
        tops = maps[0][-len(self.heads) :]
        logits = [head(top) for head, top in zip(self.heads, tops, strict=True)]
        return logits if len(logits) > 1 else logits[0]
