"""Trading time for memory where a training step would not fit."""

from collections.abc import Callable

import torch
from torch.utils.checkpoint import checkpoint

HOST_BYTES = 4e9  # fixed, so that a result does not depend on the machine's memory
GPU_SHARE = 0.6


def would_not_fit(images: torch.Tensor, values_per_pixel: int) -> bool:
    device = images.device
    if not torch.is_grad_enabled() or device.type == "meta":
        return False
    value_bytes = 2 if torch.is_autocast_enabled(device.type) else 4
    needed = images[:, 0].numel() * values_per_pixel * value_bytes
    if images.is_cuda:
        return needed > GPU_SHARE * torch.cuda.get_device_properties(device).total_memory
    return needed > HOST_BYTES


def recomputed(function: Callable[..., torch.Tensor], *maps: torch.Tensor) -> torch.Tensor:
    """`function(*maps)` a frame at a time, keeping only its inputs for the backward pass."""
    frames = zip(*(batch.split(1) for batch in maps), strict=True)
    results = [
        checkpoint(function, *frame, use_reentrant=False, preserve_rng_state=False)
        for frame in frames
    ]
    # Joined in the order of memory: a single frame's strides do not show that it is channels-last.
    return torch.cat([result.permute(0, 2, 3, 1) for result in results]).permute(0, 3, 1, 2)
