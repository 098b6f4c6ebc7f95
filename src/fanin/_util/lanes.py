"""Eight 64-bit words as one value in a kernel, which LLVM keeps in vector registers.

A plain loop is vectorised only along its own index. With these, a kernel can keep running totals
for eight rows in registers while it loops over something else.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from fanin._util.arrays import Array, kernel

LANES = 8
_VECTOR = ir.VectorType(ir.IntType(64), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, own: models.PrimitiveModel(manager, own, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, given: Any, vector: Any) -> Any:
    assert signature.args[0].layout == "C"
    array = context.make_array(signature.args[0])(context, builder, given[0])
    index = context.cast(builder, given[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _spread(context: Any, builder: Any, value: Any, own: Any) -> Any:
    if own == _LANES:
        return value
    word = context.cast(builder, value, own, types.uint64)
    first = builder.insert_element(_VECTOR(None), word, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _operation(define: Callable[..., Any]) -> Any:
    return intrinsic(define)


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """From a C-ordered array of uint64, at this index of its flat form."""

    def read(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, signature, given, _VECTOR), align=8)

    return _LANES(array, index), read


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Into a C-ordered array of uint64 or of float32, likewise."""

    def write(context: Any, builder: Any, signature: Any, given: Any) -> None:
        value = given[2]
        if array.dtype == types.float32:
            narrow = builder.trunc(value, ir.VectorType(ir.IntType(32), LANES))
            value = builder.sitofp(narrow, ir.VectorType(ir.FloatType(), LANES))
        builder.store(value, _address(context, builder, signature, given, value.type), align=4)

    return types.void(array, index, lanes), write


@_operation
def spread(_: Any, word: Any) -> Any:
    return _LANES(word), lambda context, builder, _, given: _spread(
        context, builder, given[0], word
    )


@_operation
def ones(_: Any, lanes: Any) -> Any:
    """The bits that are set in each word."""

    def count(_: Any, builder: Any, __: Any, given: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        name = f"llvm.ctpop.v{LANES}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)

    return _LANES(lanes), count


def _define(instruction: str, *operators: Any) -> None:
    """On the right there may be a plain integer."""

    @_operation
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _LANES(left, right), lambda context, builder, _, given: getattr(
            builder, instruction
        )(given[0], _spread(context, builder, given[1], right))

    for own in operators:
        overload(own)(lambda a, b: (lambda a, b: apply(a, b)) if a == _LANES else None)


_define("and_", operator.and_)
_define("or_", operator.or_)
_define("xor", operator.xor)
_define("add", operator.add)
_define("sub", operator.sub)
_define("shl", operator.lshift)
_define("lshr", operator.rshift)


@kernel
def aligned(shape: tuple[int, ...]) -> Array:
    """Zeros of uint64 that start a cache line, so that no load of lanes spans two."""
    size = 1
    for side in shape:
        size *= side
    room = np.zeros(size + LANES, np.uint64)
    start = -(np.int64(room.ctypes.data) >> 3) % LANES
    return room[start : start + size].reshape(shape)
