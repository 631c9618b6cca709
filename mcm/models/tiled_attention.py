"""Attention for narrow heads on a CPU, where torch's fused kernel leaves vector units idle.

It is the usual tiled scheme: scores live in a cache-sized buffer, and the backward pass recomputes
them. Three things make it faster with heads as narrow as ours:
- heads are stored as (width, length), so every product's long side is the contiguous one;
- scores are in base 2, since `exp2` takes a quarter of the time of `exp`;
- each operand has one spare row, through which a product also sums or subtracts.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch

SCORES_PER_THREAD = 800_000  # fits the cache; smaller tiles only make threads meet more often
LEAST_EXPONENT = -60  # lower weights add nothing, and their denormal products are slow
ALIASING_STRIDE = 1024  # values this far apart share cache sets, so each should be read only once


def _heads_first(x: torch.Tensor, spare_row: torch.Tensor | float) -> torch.Tensor:
    """(batch, length, heads, width) to (batch × heads, width + 1, length), in fp32 at least."""
    batch, length, heads, width = x.shape
    stacked = x.new_empty(
        (batch, heads, width + 1, length), dtype=torch.promote_types(x.dtype, torch.float32)
    )
    by_head = x.transpose(1, 2)
    if heads * width >= ALIASING_STRIDE:
        by_head = by_head.contiguous()
    stacked[:, :, :width] = by_head.mT
    stacked = stacked.flatten(0, 1)
    stacked[:, width] = spare_row
    return stacked


def _heads_last(x: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    batch, _, heads, _ = like.shape
    return x.to(like.dtype).unflatten(0, (batch, heads)).permute(0, 3, 1, 2).contiguous()


def _tiles(buffers: int, *tensors: torch.Tensor) -> Iterator[tuple[torch.Tensor, ...]]:
    """Slices of the tensors' heads, after that many (keys, queries) buffers to work in."""
    length = tensors[0].shape[-1]
    per_thread = max(1, SCORES_PER_THREAD // buffers // length**2)
    heads = min(len(tensors[0]), torch.get_num_threads() * per_thread)
    scratch = tensors[0].new_empty(buffers, heads, length, length).unbind()
    for tile in zip(*(tensor.split(heads) for tensor in tensors), strict=True):
        count = len(tile[0])
        yield *(scratch if count == heads else (buffer[:count] for buffer in scratch)), *tile


class TiledAttention(torch.autograd.Function):
    """softmax(QKᵀ/√width)V along dim 1 of (batch, length, heads, width)."""

    @staticmethod
    def forward(
        ctx: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor
    ) -> torch.Tensor:
        ctx.scale = query.shape[-1] ** -0.5
        queries = _heads_first(query, 0).mul_(ctx.scale * math.log2(math.e))
        keys, values = _heads_first(key, 1), _heads_first(value, 1)
        sums, peaks = torch.empty_like(values), torch.empty_like(values[:, :1])
        for scores, q, k, v, total, peak in _tiles(1, queries, keys.mT, values, sums, peaks):
            torch.bmm(k, q, out=scores)
            torch.amax(scores, 1, keepdim=True, out=peak)
            torch.bmm(v, scores.sub_(peak).clamp_(min=LEAST_EXPONENT).exp2_(), out=total)
        attended = sums[:, :-1].div_(sums[:, -1:])
        ctx.save_for_backward(query, key, value, attended, peaks[:, 0] + sums[:, -1].log2())
        return _heads_last(attended, query)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, ...]:
        query, key, value, attended, log_sums = ctx.saved_tensors
        queries = _heads_first(query, -log_sums)
        queries[:, :-1] *= ctx.scale * math.log2(math.e)
        keys, values, grads = _heads_first(key, 1), _heads_first(value, 1), _heads_first(grad, 0)
        grads[:, -1] = -(grads[:, :-1] * attended).sum(1)
        results = attended.new_empty(3, *attended.shape)
        narrow = (x[:, :-1] for x in (queries, keys, grads))
        tiles = _tiles(2, queries, keys.mT, values.mT, grads, *narrow, *results)
        for weights, d_scores, q, k, v, g, q_only, k_only, g_only, d_q, d_k, d_v in tiles:
            torch.bmm(k, q, out=weights).clamp_(min=LEAST_EXPONENT).exp2_()
            torch.bmm(g_only, weights.mT, out=d_v)
            torch.bmm(v, g, out=d_scores).mul_(weights)
            torch.bmm(k_only, d_scores, out=d_q)
            torch.bmm(q_only, d_scores.mT, out=d_k)
        results[0] *= ctx.scale
        results[1] *= math.log(2)
        return tuple(_heads_last(result, query) for result in results)
