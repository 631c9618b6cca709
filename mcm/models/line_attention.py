"""Attention within lines of pixels, compiled by numba.

With heads as narrow as ours, a library's matrix products spend most of their time outside the
vector units. Here one head of one line is finished while its scores are in the first-level cache.

Maps are float32 (pixels, channels). Each row of `lines` lists the pixels that attend to each other.
"""

import math

import numpy as np
from numba import float32, intp, njit
from numba.core.types import UniTuple

from mcm.models.compiled import compiled_now
from mcm.models.lanes import LANES, load, low_bits_to_exponent, maximum, repeat, store

TILE_ROWS = 8  # `_multiply` has a variable for each, and it divides LANES
LEAST_EXPONENT = -60.0  # lower weights add nothing, and their denormal products are slow
ROUNDER = 1.5 * 2**23 + 127  # adding it leaves a float32's nearest integer, biased, in its low bits
# 2**x on [-1/2, 1/2] to within 3e-7, highest power first.
EXP2_SERIES = (1.3276472e-3, 9.6755413e-3, 5.5507133e-2, 0.2402212, 0.69314697, 1.0000001)

# numba's cache watches this file alone, so a test has it name the lanes.py that it is built on.
LANES_DIGEST = "454b3753ac82"

_any_matrix, _map, _lines = float32[:, :], float32[:, ::1], intp[:, ::1]


@compiled_now((_any_matrix, _any_matrix, _any_matrix, intp, intp, intp))
def _multiply(
    out: np.ndarray, a: np.ndarray, b: np.ndarray, rows: int, depth: int, columns: int
) -> None:
    """out = a[:rows, :depth] @ b[:depth, :columns], read and written on to a tile's end.

    Only `a` may be a transposed view.
    """
    for row in range(0, rows, TILE_ROWS):
        part = a[row:]
        for column in range(0, columns, LANES):
            t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = repeat(0.0)  # only variables become registers
            for k in range(depth):
                lanes = load(b, k, column)
                t0 += repeat(part[0, k]) * lanes
                t1 += repeat(part[1, k]) * lanes
                t2 += repeat(part[2, k]) * lanes
                t3 += repeat(part[3, k]) * lanes
                t4 += repeat(part[4, k]) * lanes
                t5 += repeat(part[5, k]) * lanes
                t6 += repeat(part[6, k]) * lanes
                t7 += repeat(part[7, k]) * lanes
            for offset, total in enumerate((t0, t1, t2, t3, t4, t5, t6, t7)):
                store(out, row + offset, column, total)


@njit
def _weigh(
    weights: np.ndarray, keys: np.ndarray, queries_t: np.ndarray, length: int, width: int
) -> None:
    """softmax(QKᵀ/√width), as (keys, queries), so that no sum runs across lanes."""
    _multiply(weights, keys, queries_t, length, width, length)
    to_base_2 = repeat(math.log2(math.e) / math.sqrt(width))
    for column in range(0, length, LANES):
        peak, total = load(weights, 0, column), repeat(0.0)
        for row in range(length):
            peak = maximum(load(weights, row, column), peak)
        for row in range(length):
            x = maximum((load(weights, row, column) - peak) * to_base_2, repeat(LEAST_EXPONENT))
            rounded = x + repeat(ROUNDER)
            fraction, weight = x - (rounded - repeat(ROUNDER)), repeat(EXP2_SERIES[0])
            for coefficient in EXP2_SERIES[1:]:
                weight = weight * fraction + repeat(coefficient)
            weight = weight * low_bits_to_exponent(rounded)
            store(weights, row, column, weight)
            total += weight
        share = repeat(1.0) / total
        for row in range(length):
            store(weights, row, column, load(weights, row, column) * share)


@njit
def _through_softmax(grads: np.ndarray, weights: np.ndarray, length: int, width: int) -> None:
    """Turns the weights' gradient into that of QKᵀ."""
    scale = repeat(1 / math.sqrt(width))
    for column in range(0, length, LANES):
        mean = repeat(0.0)
        for row in range(length):
            mean += load(weights, row, column) * load(grads, row, column)
        for row in range(length):
            centred = load(grads, row, column) - mean
            store(grads, row, column, centred * load(weights, row, column) * scale)


@njit
def _scratch(rows: int, columns: int) -> np.ndarray:
    """Zeros that start on a cache line, with both sides rounded up to whole tiles."""
    rows, columns = rows + -rows % LANES, columns + -columns % LANES
    flat = np.zeros(rows * columns + LANES, np.float32)
    skip = -np.intp(flat.ctypes.data) // flat.itemsize % LANES
    return flat[skip : skip + rows * columns].reshape(rows, columns)


@njit
def _gather(out: np.ndarray, pixels: np.ndarray, line: np.ndarray) -> None:
    for place, pixel in enumerate(line):
        for channel in range(pixels.shape[1]):
            out[np.uintp(place), channel] = pixels[np.uintp(pixel), channel]


@njit
def _add_back(pixels: np.ndarray, gathered: np.ndarray, line: np.ndarray) -> None:
    for place, pixel in enumerate(line):
        for channel in range(pixels.shape[1]):
            pixels[np.uintp(pixel), channel] += gathered[np.uintp(place), channel]


@njit
def _transpose(out: np.ndarray, matrix: np.ndarray, rows: int, columns: int) -> None:
    for column in range(columns):
        for row in range(rows):
            out[column, row] = matrix[row, column]


@compiled_now((_lines, intp, UniTuple(_map, 4)))
def attend(lines: np.ndarray, heads: int, maps: tuple[np.ndarray, ...]) -> None:
    """`maps` is Q, K and V, then the map that the result is added to."""
    query, key, value, attended = maps
    length, channels = lines.shape[1], query.shape[1]
    width = channels // heads
    # A narrow head's tile runs into the later heads, which overwrite it, or into this margin.
    q, k, v, out = [_scratch(length, channels + LANES) for _ in range(4)]
    q_t, weights = _scratch(channels, length), _scratch(length, length)
    for line in lines:
        _gather(q, query, line)
        _gather(k, key, line)
        _gather(v, value, line)
        _transpose(q_t, q, length, channels)
        for head in range(0, channels, width):
            _weigh(weights, k[:, head:], q_t[head:], length, width)
            _multiply(out[:, head:], weights.T, v[:, head:], length, length, width)
        _add_back(attended, out, line)


@compiled_now((_lines, intp, UniTuple(_map, 7)))
def attend_backward(lines: np.ndarray, heads: int, maps: tuple[np.ndarray, ...]) -> None:
    """`maps` is Q, K, V and the result's gradient, then the three gradients to add to."""
    query, key, value, grad, d_query, d_key, d_value = maps
    length, channels = lines.shape[1], query.shape[1]
    width = channels // heads
    q, k, v, g, d_q, d_k, d_v = [_scratch(length, channels + LANES) for _ in range(7)]
    q_t, g_t = _scratch(channels, length), _scratch(channels, length)
    weights, d_scores = _scratch(length, length), _scratch(length, length)
    for line in lines:
        _gather(q, query, line)
        _gather(k, key, line)
        _gather(v, value, line)
        _gather(g, grad, line)
        _transpose(q_t, q, length, channels)
        _transpose(g_t, g, length, channels)
        for head in range(0, channels, width):
            _weigh(weights, k[:, head:], q_t[head:], length, width)
            _multiply(d_v[:, head:], weights, g[:, head:], length, length, width)
            _multiply(d_scores, v[:, head:], g_t[head:], length, width, length)
            _through_softmax(d_scores, weights, length, width)
            _multiply(d_q[:, head:], d_scores.T, k[:, head:], length, length, width)
            _multiply(d_k[:, head:], d_scores, q[:, head:], length, length, width)
        _add_back(d_query, d_q, line)
        _add_back(d_key, d_k, line)
        _add_back(d_value, d_v, line)
