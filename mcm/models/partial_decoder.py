"""The partial decoder that PraNet and CaraNet share, and the resizing that they do throughout."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def resized_like(source: Tensor, target: Tensor, *, align_corners: bool = False) -> Tensor:
    return F.interpolate(source, target.shape[-2:], mode="bilinear", align_corners=align_corners)


def _up(source: Tensor, target: Tensor) -> Tensor:
    return resized_like(source, target, align_corners=True)


class PartialDecoder(nn.Module):
    """Three stages of `width` channels to one global map of logits, at the shallowest's size."""

    def __init__(self, width: int, layer: Callable[[int], nn.Module]) -> None:
        """`layer(channels)` makes a 3×3 layer that keeps the number of channels."""
        super().__init__()
        self.deep_gates_middle = layer(width)
        self.deep_gates_shallow = layer(width)
        self.middle_gates_shallow = layer(width)
        self.deep_joins_middle = layer(width)
        self.fuse = layer(2 * width)
        self.fused_joins_shallow = layer(2 * width)
        self.head = nn.Sequential(layer(3 * width), layer(3 * width), nn.Conv2d(3 * width, 1, 1))

    def forward(self, shallow: Tensor, middle: Tensor, deep: Tensor) -> Tensor:
        deep = _up(deep, middle)
        gated_middle = middle * self.deep_gates_middle(deep)
        gated_shallow = (
            shallow
            * self.deep_gates_shallow(_up(deep, shallow))
            * self.middle_gates_shallow(_up(middle, shallow))
        )
        fused = self.fuse(torch.cat([gated_middle, self.deep_joins_middle(deep)], 1))
        joined = self.fused_joins_shallow(_up(fused, shallow))
        return self.head(torch.cat([gated_shallow, joined], 1))


def reverse_attention(
    global_map: Tensor, features: list[Tensor], residuals: nn.ModuleList
) -> list[Tensor]:
    """The global map, then its refinement by each stage from the deepest to the shallowest.

    Each stage looks where the map so far sees no polyp, and predicts a correction.
    """
    maps = [global_map]
    for feature, residual in zip(features[::-1], residuals[::-1], strict=True):
        previous = resized_like(maps[-1], feature)
        maps.append(previous + residual(feature * (1 - previous.sigmoid())))
    return maps
