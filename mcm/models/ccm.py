"""Cross-Channel Mixing (eqs. 16-21).

CCM reads the network's widest tensors, and left to autograd its five readings of F would each
make a gradient of that size. `_Pool` and `_Gate` share one, and save nothing large but F.
"""

from functools import partial
from typing import Any

import torch
from torch import nn
from torch.autograd.function import once_differentiable


class _Pool(torch.autograd.Function):
    """F (B, HW, C), passed on for `_Gate`, with its mean and max over pixels and over channels."""

    @staticmethod
    def forward(ctx: Any, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.save_for_backward(pixels)
        return pixels, _mean(pixels, 1), pixels.amax(1), _mean(pixels, 2), pixels.amax(2)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: torch.Tensor) -> torch.Tensor:
        (pixels,) = ctx.saved_tensors
        batch, area, channels = pixels.shape
        total, channel_mean, channel_max, pixel_mean, pixel_max = grads
        total += channel_mean[:, None] / area  # in place: `_Gate` made it for us alone
        total += pixel_mean[:, :, None] / channels
        # Indexing, since a CPU's `scatter_add_` widens the whole of a bf16 tensor, and back.
        indices = partial(torch.arange, device=pixels.device)
        frames = indices(batch)[:, None]
        total[frames, _peak_pixels(pixels), indices(channels)] += channel_max
        total[frames, indices(area), pixels.max(2).indices] += pixel_max
        return total


def _mean(pixels: torch.Tensor, dim: int) -> torch.Tensor:
    if pixels.is_cpu and pixels.dtype == torch.bfloat16:
        return pixels.sum(dim) / pixels.shape[dim]  # `mean` would first copy it to fp32
    return pixels.mean(dim)


def _peak_pixels(pixels: torch.Tensor) -> torch.Tensor:
    """`argmax` over dim 1, which a CPU vectorises only in the guise of pooling."""
    if not pixels.is_cpu:
        return pixels.argmax(1)
    maps = pixels[:, None].permute(0, 3, 1, 2)
    return nn.functional.adaptive_max_pool2d(maps, 1, return_indices=True)[1].flatten(1)


class _Gate(torch.autograd.Function):
    """F ⊙ (1 + by_pixel ⊗ by_channel), for F (B, HW, C), (B, HW, 1) and (B, 1, C)."""

    @staticmethod
    def forward(
        ctx: Any, pixels: torch.Tensor, by_pixel: torch.Tensor, by_channel: torch.Tensor
    ) -> torch.Tensor:
        ctx.save_for_backward(pixels, by_pixel, by_channel)
        return (by_pixel * by_channel).mul_(pixels).add_(pixels)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, ...]:
        pixels, by_pixel, by_channel = ctx.saved_tensors
        buffer = grad * pixels
        d_by_pixel, d_by_channel = buffer @ by_channel.mT, by_pixel.mT @ buffer
        torch.mul(by_pixel, by_channel, out=buffer)
        return torch.addcmul(grad, grad, buffer, out=buffer), d_by_pixel, d_by_channel


class CCM(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(2 * channels, channels // 2), nn.ReLU(), nn.Linear(channels // 2, channels)
        )
        self.spatial = nn.Conv2d(2, 1, 3, padding=1)
        self.gamma = nn.Parameter(torch.tensor(0.1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:  # (B, C, H, W)
        size = features.shape[2:]
        pixels = features.permute(0, 2, 3, 1).flatten(1, 2)  # (B, HW, C): free when channels-last
        pixels, channel_mean, channel_max, pixel_mean, pixel_max = _Pool.apply(pixels)  # 16, 17
        by_channel = self.mlp(torch.cat([channel_mean, channel_max], 1)).sigmoid()  # eq. 18
        profile = torch.stack([pixel_max, pixel_mean], 1).unflatten(2, size)
        by_pixel = self.spatial(profile).sigmoid().flatten(1)  # eq. 20
        gates = by_pixel[:, :, None], self.gamma * by_channel[:, None]
        mixed = _Gate.apply(pixels, *(gate.to(pixels.dtype) for gate in gates))  # eqs. 19, 21
        return mixed.unflatten(1, size).permute(0, 3, 1, 2)
