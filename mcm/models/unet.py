"""U-Net and U-Net++, with the paper's modules as switches.

Node (level, column) is X^{level,column} of the U-Net++ paper. Column 0 is the encoder. A plain
U-Net keeps only the last node of each level.
"""

from itertools import islice
from operator import call

import torch
from torch import nn
from torch.nn import functional as F

from mcm.errors import UserError
from mcm.models.ccm import CCM
from mcm.models.config import NetworkConfig
from mcm.models.recompute import recomputed, would_not_fit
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
        self.transformer = MATransformerBlock(channels) if transformer else None

    def forward(self, sources: list[torch.Tensor], *, recompute: bool) -> torch.Tensor:
        """An encoder node has one source. Others have their level's maps, then the one below."""
        run = recomputed if recompute else call
        x = run(self._fuse, *sources)
        for layer in islice(self.convolutions, 1, None):  # BatchNorm must see each batch once
            x = layer(x)
        return x if self.transformer is None else run(self.transformer, x)

    def _fuse(self, *sources: torch.Tensor) -> torch.Tensor:
        *skips, x = sources
        if skips:
            with torch.autocast("cuda", enabled=False):  # which would widen it to fp32
                x = F.interpolate(x, skips[0].shape[2:], mode="bilinear", align_corners=True)
            x = self.ccm(torch.cat([*skips, x], 1))
        return self.convolutions[0](x)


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
        # What a training step keeps for its backward pass, as measured, rounded up.
        kept = 100 + 50 * config.ccm + 170 * (config.transformer != "none")
        self.values_per_pixel = kept * config.width
        heads = LEVELS - 1 if config.deep_supervision and nested else 1
        self.heads = nn.ModuleList(nn.Conv2d(widths[0], 1, 1) for _ in range(heads))

    def forward(self, images: torch.Tensor) -> torch.Tensor | list[torch.Tensor]:
        """(B, 3, H, W) to logits (B, 1, H, W); with deep supervision, four, the final last."""
        height, width = images.shape[2:]
        if min(height, width) < MIN_SIDE:
            nearest = f"{max(height, MIN_SIDE)}×{max(width, MIN_SIDE)}"
            raise UserError(f"A {height}×{width} input is too small. Use {nearest}.")
        images = images.contiguous(memory_format=torch.channels_last)
        recompute = self.training and would_not_fit(images, self.values_per_pixel)
        maps: list[list[torch.Tensor]] = [[] for _ in range(LEVELS)]
        for (level, column), node in zip(self.order, self.nodes.values(), strict=True):
            if column == 0:
                sources = [F.max_pool2d(maps[level - 1][0], 2) if level else images]
            else:
                sources = [*maps[level], maps[level + 1][-1]]
            maps[level].append(node(sources, recompute=recompute))
        tops = maps[0][-len(self.heads) :]
        logits = [head(top) for head, top in zip(self.heads, tops, strict=True)]
        return logits if len(logits) > 1 else logits[0]
