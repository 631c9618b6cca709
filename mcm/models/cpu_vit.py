"""A ViT's linear layers and attention under bf16 autocast on a CPU.

There, a product in int8 takes half the time of one in bf16. Each token and each row of weights is
rounded to its own 255 levels, which moves a layer's result by about 2%. The weights themselves
stay in fp32, and their gradients are taken in bf16.
"""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numba
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from mcm.models.row_kernels import dequantise, quantise, softmax

# Without OpenMP numba falls back on a pool that aborts the process if two threads call at once.
_turn = threading.Lock() if numba.threading_layer() == "workqueue" else nullcontext()
_frozen_weights = WeakTensorKeyDictionary()


class _Int8(NamedTuple):
    integers: Tensor
    steps: Tensor  # one per row


def _run(kernel: Callable[..., None], *arguments: Tensor | float) -> None:
    arrays = [_array(each) if isinstance(each, Tensor) else each for each in arguments]
    numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
    with _turn:
        kernel(*arrays)


def _array(tensor: Tensor) -> Any:
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy(
        force=True
    )


def _quantised(matrix: Tensor, column_factors: Tensor | None = None) -> _Int8:
    rows, columns = matrix.shape
    result = _Int8(torch.empty(rows, columns, dtype=torch.int8), torch.empty(rows))
    factors = torch.ones(columns) if column_factors is None else column_factors
    _run(quantise, matrix.contiguous(), factors, *result)
    return result


def _quantised_weight(weight: Tensor) -> _Int8:
    if weight.requires_grad or weight.is_inference():  # either may change, and leave no sign
        return _quantised(weight)
    version, kept = _frozen_weights.get(weight, (None, None))
    if version != weight._version:
        _frozen_weights[weight] = version, kept = weight._version, _quantised(weight)
    return kept


def _product(left: _Int8, right: Tensor, column_factors: Tensor, bias: Tensor | None) -> Tensor:
    sums = torch._int_mm(left.integers, right)
    result = torch.empty_like(sums, dtype=torch.bfloat16)
    bias = torch.zeros_like(column_factors) if bias is None else bias
    _run(dequantise, sums, left.steps, column_factors, bias, result)
    return result


class _Linear(torch.autograd.Function):
    """`F.linear` on (tokens, channels)."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.weight = integers, steps = _quantised_weight(weight)
        ctx.save_for_backward(tokens if weight.requires_grad else None)
        return _product(_quantised(tokens), integers.T, steps, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (tokens,), (integers, steps) = ctx.saved_tensors, ctx.weight
        ones, wanted = torch.ones(integers.shape[1]), ctx.needs_input_grad
        return (
            _product(_quantised(grad, steps), integers, ones, None) if wanted[0] else None,
            grad.T @ tokens.bfloat16() if wanted[1] else None,
            grad.sum(0) if wanted[2] else None,
        )


class _Attention(torch.autograd.Function):
    """On (B, heads, tokens, width), a frame at a time so that its scores stay in cache."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        batch, heads, length, width = query.shape
        ctx.scale = width**-0.5
        attended, kept = query.new_empty(batch, length, heads, width).transpose(1, 2), []
        for frame in range(batch):
            weights = query[frame] @ key[frame].mT
            _run(softmax, weights.view(-1, length), ctx.scale)
            attended[frame] = weights @ value[frame]
            kept.append(weights)
        ctx.save_for_backward(query, key, value, *kept)
        return attended

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        query, key, value, *kept = ctx.saved_tensors
        d_query, d_key, d_value = grads = query.new_empty(3, *query.shape)
        for frame, weights in enumerate(kept):
            torch.bmm(weights.mT, grad[frame], out=d_value[frame])
            d_weights = grad[frame] @ value[frame].mT
            d_scores = torch._softmax_backward_data(d_weights, weights, -1, weights.dtype)
            torch.bmm(d_scores, key[frame], out=d_query[frame])
            torch.bmm(d_scores.mT, query[frame], out=d_key[frame])
        grads[:2] *= ctx.scale
        return d_query, d_key, d_value


class CpuVit(TorchFunctionMode):
    """Within it, and on this thread, timm's blocks use the two functions above."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.linear and len(args) == 3:
            tokens, weight, bias = args
            flat = _Linear.apply(tokens.flatten(0, -2), weight, bias)
            return flat.unflatten(0, tokens.shape[:-1])
        if func is F.scaled_dot_product_attention and _is_plain(args, kwargs):
            return _Attention.apply(*(each.bfloat16() for each in args))
        return func(*args, **kwargs)


def _is_plain(maps: tuple[Any, ...], options: dict[str, Any]) -> bool:
    """Whether a call for attention has three maps of one shape, and no option set."""
    any_set = any(isinstance(option, Tensor) or option for option in options.values())
    return len(maps) == 3 and len({each.shape for each in maps}) == 1 and not any_set
