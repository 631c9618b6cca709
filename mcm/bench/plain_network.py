"""The baseline: MCM-UNet++ as the paper writes it, with nothing tuned.

NCHW, explicit softmax attention, and one tensor per equation. It holds the product's modules only
for their parameters, so that a test can show both to compute one function.
"""

import math

import torch
from torch import nn
from torch.nn import functional as F

from mcm.models.ccm import CCM
from mcm.models.config import NetworkConfig
from mcm.models.transformer import HEADS, MATransformerBlock
from mcm.models.unet import LEVELS, UNet

FULL = NetworkConfig(ccm=True, transformer="all")


def _ccm(module: CCM, f: torch.Tensor) -> torch.Tensor:
    pooled = torch.cat([F.adaptive_avg_pool2d(f, 1), F.adaptive_max_pool2d(f, 1)], 1).flatten(1)
    by_channel = f * torch.sigmoid(module.mlp(pooled))[:, :, None, None]
    profile = torch.cat([f.max(1, keepdim=True).values, f.mean(1, keepdim=True)], 1)
    return f + module.gamma * (by_channel * torch.sigmoid(module.spatial(profile)))


def _attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return torch.softmax(q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1]), -1) @ v


def _transformer(module: MATransformerBlock, x: torch.Tensor) -> torch.Tensor:
    batch, channels, height, width = x.shape
    pointwise = module.position_pointwise
    position = F.conv2d(
        module.position_depthwise(x), pointwise.weight[:, :, None, None], pointwise.bias
    )
    qkv = module.qkv((x + position).flatten(2).transpose(1, 2))
    qkv = qkv.reshape(batch, height, width, 3, HEADS, channels // HEADS)
    rows = _attention(*qkv.permute(3, 0, 1, 4, 2, 5)).permute(0, 1, 3, 2, 4)
    columns = _attention(*qkv.permute(3, 0, 2, 4, 1, 5)).permute(0, 3, 1, 2, 4)
    attended = module.projection((rows + columns).reshape(batch, height * width, channels))
    sequence = x.flatten(2).transpose(1, 2)
    fusion = module.mlp(module.mlp_norm(sequence)) + attended
    return module.output_norm(fusion + sequence).transpose(1, 2).reshape(x.shape).contiguous()


class PlainNetwork(nn.Module):
    """`PlainNetwork().parts` takes the state dict of the product's `mcm` network."""

    def __init__(self, config: NetworkConfig = FULL) -> None:
        super().__init__()
        self.parts = UNet(config)

    def _node(self, level: int, column: int, x: torch.Tensor) -> torch.Tensor:
        node = self.parts.nodes[f"x{level}_{column}"]
        if column:
            x = _ccm(node.ccm, x)  # type: ignore[arg-type]
        x = node.convolutions(x)  # type: ignore[operator]
        return _transformer(node.transformer, x)  # type: ignore[arg-type]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps: list[list[torch.Tensor]] = []
        for depth in range(LEVELS):
            maps.append([self._node(depth, 0, F.max_pool2d(maps[-1][0], 2) if maps else images)])
            for level in reversed(range(depth)):
                size = maps[level][0].shape[2:]
                up = F.interpolate(maps[level + 1][-1], size, mode="bilinear", align_corners=True)
                maps[level].append(
                    self._node(level, depth - level, torch.cat([*maps[level], up], 1))
                )
        return self.parts.heads[0](maps[0][-1])
