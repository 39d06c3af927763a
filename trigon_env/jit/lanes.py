"""Arithmetic on 32 floats at once. Only kernels can call these.

Numba's own loops spend longer on checking a row of this length than on adding it.
"""

from collections.abc import Callable
from typing import Any, NewType

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from trigon_env.jit.intrinsics import call_llvm, first_item

LANES = 32

Lanes = NewType("Lanes", object)

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class _LanesType(types.Type):
    pass


_TYPE = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    first = first_item(context, builder, kind, array)
    return builder.bitcast(builder.gep(first, [offset]), _VECTOR.as_pointer())


def _load(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return _TYPE(array, types.int64), generate


def _store(typing_context: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.int64, _TYPE), generate


def _zeros(typing_context: Any) -> Any:
    return _TYPE(), lambda context, builder, signature, arguments: _ZEROS


def _add(typing_context: Any, first: Any, second: Any) -> Any:
    return _TYPE(_TYPE, _TYPE), lambda context, builder, signature, both: builder.fadd(*both)


def _add_product(typing_context: Any, total: Any, lanes: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_lane = builder.insert_element(_ZEROS, arguments[2], ir.IntType(32)(0))
        from_first = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        factors = builder.shuffle_vector(first_lane, _ZEROS, from_first)
        terms = [arguments[1], factors, arguments[0]]
        return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, terms)

    return _TYPE(_TYPE, _TYPE, types.float32), generate


def _where_positive(typing_context: Any, test: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], _ZEROS)
        return builder.select(positive, arguments[1], _ZEROS)

    return _TYPE(_TYPE, _TYPE), generate


def _nonzero_bits(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], _ZEROS)
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_TYPE), generate


# (array, offset): the array is contiguous float32, and the offset counts floats from its start.
load: Callable[[Any, int], Lanes] = intrinsic(_load)
store: Callable[[Any, int, Lanes], None] = intrinsic(_store)
zeros: Callable[[], Lanes] = intrinsic(_zeros)
add: Callable[[Lanes, Lanes], Lanes] = intrinsic(_add)
# (total, lanes, factor): total + lanes * factor.
add_product: Callable[[Lanes, Lanes, float], Lanes] = intrinsic(_add_product)
# (test, lanes): the lanes where `test` is positive, and zeros elsewhere.
where_positive: Callable[[Lanes, Lanes], Lanes] = intrinsic(_where_positive)
# (lanes): a bit for each lane that is not zero.
nonzero_bits: Callable[[Lanes], int] = intrinsic(_nonzero_bits)
