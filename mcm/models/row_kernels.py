"""Passes over the rows of a matrix that torch would make in several steps, compiled by numba.

numpy has no bf16, so such a matrix is handed over as its bits, in uint16.
"""

import math
from typing import Any

import numpy as np
from numba import float32, int8, int32, njit, prange, uint16
from numba.extending import overload

from mcm.models.compiled import compiled_now

INT8_PEAK = 127
ROUNDER = 1.5 * 2**23  # adding it leaves a float32's nearest integer in its low bits
LEAST_EXPONENT = -60.0  # lower weights add nothing, and their denormal products are slow
EXP2_SERIES = (0.05517167, 0.24261113, 0.69326097, 0.99992806)  # 2**x on [-1/2, 1/2], to 1e-4

_bf16, _vector = uint16[:, ::1], float32[::1]
_OPTIONS: dict[str, Any] = {"parallel": True, "fastmath": {"contract"}, "error_model": "numpy"}


@njit
def _bits(value: Any) -> Any:
    return np.float32(value).view(np.int32)


@njit
def _from_bits(bits: Any) -> Any:
    return np.int32(bits).view(np.float32)


def _widened(value: Any) -> Any:
    """A float32, or a bf16's bits, as a float32."""


@overload(_widened, strict=False)
def _(value: Any) -> Any:
    if value == float32:
        return lambda value: value
    return lambda value: _from_bits(value << 16)


@njit
def _narrowed(value: Any) -> Any:
    """The nearest bf16's bits."""
    return uint16(int32(_bits(value) + 0x8000) >> 16)


@njit
def _sortable(bits: Any) -> Any:
    """A bf16's bits as an integer that sorts as the number does, and back."""
    signed = np.int16(bits)
    return np.int16(signed ^ (signed >> 15 & 0x7FFF))


@njit(fastmath={"reassoc"})
def _plus(total: Any, value: Any) -> Any:
    """A sum that may be reordered, and so vectorised."""
    return total + value


@compiled_now(
    (_bf16, _vector, int8[:, ::1], _vector),
    (float32[:, ::1], _vector, int8[:, ::1], _vector),
    **_OPTIONS,
)
def quantise(matrix: np.ndarray, factors: np.ndarray, out: np.ndarray, steps: np.ndarray) -> None:
    """`matrix * factors` ≈ `out * steps[:, None]`. A NaN or an infinity is kept in its step."""
    for row in prange(len(matrix)):
        values, integers, peak = matrix[row], out[row], int32(0)
        for column in range(len(values)):
            bits = _bits(_widened(values[column]) * factors[column])
            peak = max(peak, int32(bits & 0x7FFFFFFF))  # magnitudes sort as their bits do
        step = max(_from_bits(peak) / float32(INT8_PEAK), float32(1e-30))
        steps[row], per_step = step, float32(1) / step
        for column in range(len(values)):
            scaled = _widened(values[column]) * factors[column] * per_step
            integers[column] = _bits(scaled + float32(ROUNDER))


@compiled_now((int32[:, ::1], _vector, _vector, _vector, _bf16), **_OPTIONS)
def dequantise(
    matrix: np.ndarray, steps: np.ndarray, factors: np.ndarray, bias: np.ndarray, out: np.ndarray
) -> None:
    """out = `matrix * steps[:, None] * factors + bias`."""
    for row in prange(len(matrix)):
        integers, values, step = matrix[row], out[row], steps[row]
        for column in range(len(values)):
            value = float32(integers[column]) * step * factors[column] + bias[column]
            values[column] = _narrowed(value)


@compiled_now((_bf16, float32), **_OPTIONS)
def softmax(matrix: np.ndarray, scale: float) -> None:
    """Replaces each row with the softmax of `row * scale`, where `scale` is positive."""
    to_base_2 = float32(scale * math.log2(math.e))
    for row in prange(len(matrix)):
        values, order = matrix[row], np.int16(-(2**15))
        for column in range(len(values)):
            order = max(order, _sortable(values[column]))
        peak, total = _widened(uint16(_sortable(order))), float32(0)
        for column in range(len(values)):
            x = (_widened(values[column]) - peak) * to_base_2
            x = float32(LEAST_EXPONENT) if x < float32(LEAST_EXPONENT) else x
            rounded = float32(x + float32(ROUNDER + 127))
            fraction = x - (rounded - float32(ROUNDER + 127))
            weight = float32(EXP2_SERIES[0]) * fraction + float32(EXP2_SERIES[1])
            weight = weight * fraction + float32(EXP2_SERIES[2])
            weight = weight * fraction + float32(EXP2_SERIES[3])
            weight *= _from_bits(_bits(rounded) << 23)
            values[column], total = _narrowed(weight), _plus(total, weight)
        share = float32(1) / total
        for column in range(len(values)):
            values[column] = _narrowed(_widened(values[column]) * share)
