"""Axial attention on a CPU: the compiled kernels as a torch operation."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from mcm.models.line_attention import attend, attend_backward


def _along_both_axes(
    kernel: Callable[..., None], heads: int, inputs: Sequence[torch.Tensor], outputs: int
) -> list[torch.Tensor]:
    batch, height, width, channels = inputs[0].shape
    if channels % heads or any(x.shape != inputs[0].shape for x in inputs):
        raise ValueError("The kernels check no bounds: they need equal shapes and whole heads.")
    maps = [x.detach().float().contiguous() for x in inputs]
    maps += [torch.zeros_like(maps[0]) for _ in range(outputs)]
    arrays = tuple(x.view(-1, channels).numpy() for x in maps)
    pixels = np.arange(batch * height * width).reshape(batch, height, width)
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(threads) as pool:
        for axis in (pixels, pixels.swapaxes(1, 2).copy()):
            # One axis's lines share no pixel, so the threads' sums never meet.
            own, *others = np.array_split(axis.reshape(-1, axis.shape[2]), threads)
            running = [pool.submit(kernel, lines, heads, arrays) for lines in others]
            kernel(own, heads, arrays)
            for future in running:
                future.result()
    return [x.to(inputs[0].dtype) for x in maps[len(inputs) :]]


class CpuAxialAttention(torch.autograd.Function):
    """Rows' attention plus columns', on (B, H, W, C), in fp32. Backward recomputes the weights."""

    @staticmethod
    def forward(ctx: Any, heads: int, *query_key_value: torch.Tensor) -> torch.Tensor:
        ctx.heads = heads
        ctx.save_for_backward(*query_key_value)
        return _along_both_axes(attend, heads, query_key_value, outputs=1)[0]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs = *ctx.saved_tensors, grad
        return None, *_along_both_axes(attend_backward, ctx.heads, inputs, outputs=3)
