"""Sixteen float32 values that numba code computes with as one number.

LLVM maps them to the CPU's vector registers. Its own vectoriser takes only innermost loops, which
cannot keep a tile of a matrix product in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix_type = signature.args[0]
    matrix = context.make_array(matrix_type)(context, builder, args[0])
    first = cgutils.get_item_pointer(context, builder, matrix_type, matrix, args[1:3])
    return builder.bitcast(first, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, which must exist and be adjacent in memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _lanes(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Writes where `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.none(matrix, types.intp, types.intp, _lanes), emit


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), args[0], _INTEGERS.element(0))
        return builder.shuffle_vector(first, first, _INTEGERS(0))

    return _lanes(types.float32), emit


def _elementwise(instruction: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _, builder, __, args: instruction(builder, *args)

    return apply


# A NaN on the left is kept, so that a diverged run is noticed.
maximum = _elementwise(
    lambda b, left, right: b.select(b.fcmp_ordered("<", left, right), right, left)
)


@intrinsic
def low_bits_to_exponent(_: Any, lanes: Any) -> Any:
    """2 ** (n - 127), where n is the lowest 9 bits of each float."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifted = builder.shl(builder.bitcast(args[0], _INTEGERS), _INTEGERS(23))
        return builder.bitcast(shifted, _FLOATS)

    return _lanes(_lanes), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    # "contract" lets a product and a sum become one instruction, and reorders nothing.
    apply = _elementwise(lambda b, *args: getattr(b, instruction)(*args, flags=["contract"]))

    @overload(operation, strict=False)
    def _(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None


for _operations, _instruction in (
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub,), "fsub"),
    ((operator.mul,), "fmul"),
    ((operator.truediv,), "fdiv"),
):
    for _operation in _operations:
        _define(_operation, _instruction)
