"""Arithmetic on 32 or 64 numbers at once. Only kernels can call these.

Numba's own loops spend longer on checking a row of this length than on adding it. The number of
lanes is part of the type, so a kernel that takes some is compiled for each number.

Lanes hold floats, or *fixed* numbers: 16-bit counts of FIXED_STEP, of which twice as many fit in a
register. Those can only be loaded, added and made into floats.
"""

from collections.abc import Callable
from typing import Any, NewType

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from trigon_env.jit.intrinsics import call_llvm, first_item

LANES, WIDE_LANES = 32, 64
FIXED_STEP = 1 / 512

Lanes = NewType("Lanes", object)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, fixed: bool = False) -> None:
        super().__init__(f"{'Fixed' * fixed}Lanes{count}")
        self.count, self.fixed = count, fixed


def _vector(count: int, fixed: bool = False) -> Any:
    return ir.VectorType(ir.IntType(16) if fixed else ir.FloatType(), count)


def _all_zero(count: int, fixed: bool = False) -> Any:
    return ir.Constant(_vector(count, fixed), None)


register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind.count, kind.fixed))
)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, lanes: Any) -> Any:
    first = first_item(context, builder, kind, array)
    return builder.bitcast(builder.gep(first, [offset]), lanes.type.as_pointer())


def _load(typing_context: Any, array: Any, offset: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=2)

    return like(array, types.int64, like), generate


def _store(typing_context: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments), align=4)

    return types.void(array, types.int64, lanes), generate


def _zeros(typing_context: Any) -> Any:
    return _LanesType(LANES)(), lambda *_: _all_zero(LANES)


def _wide_zeros(typing_context: Any) -> Any:
    return _LanesType(WIDE_LANES)(), lambda *_: _all_zero(WIDE_LANES)


def _zeros_for(typing_context: Any, array: Any, like: Any) -> Any:
    kind = _LanesType(like.count, array.dtype == types.int16)
    return kind(array, like), lambda *_: _all_zero(kind.count, kind.fixed)


def _as_floats(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not lanes.fixed:
            return arguments[0]
        floats = _vector(lanes.count)
        return builder.fmul(builder.sitofp(arguments[0], floats), ir.Constant(floats, FIXED_STEP))

    return _LanesType(lanes.count)(lanes), generate


def _count_of(typing_context: Any, lanes: Any) -> Any:
    return types.int64(lanes), lambda *_: ir.IntType(64)(lanes.count)


def _add(typing_context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, both: Any) -> Any:
        if not first.fixed:
            return builder.fadd(*both)
        return call_llvm(builder, f"llvm.sadd.sat.v{first.count}i16", both[0].type, both)

    return first(first, first), generate


def _add_product(typing_context: Any, total: Any, lanes: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count, zero = total.count, _all_zero(total.count)
        first_lane = builder.insert_element(zero, arguments[2], ir.IntType(32)(0))
        from_first = ir.Constant(ir.VectorType(ir.IntType(32), count), None)
        factors = builder.shuffle_vector(first_lane, zero, from_first)
        terms = [arguments[1], factors, arguments[0]]
        return call_llvm(builder, f"llvm.fmuladd.v{count}f32", _vector(count), terms)

    return total(total, total, types.float32), generate


def _where_positive(typing_context: Any, test: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = _all_zero(test.count)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zero), arguments[1], zero)

    return test(test, test), generate


def _nonzero_bits(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], _all_zero(lanes.count))
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes), generate


# (array, offset, like): as many as `like` has. The array is contiguous float32, or int16 for fixed
# numbers, and the offset counts items from its start.
load: Callable[[Any, int, Lanes], Lanes] = intrinsic(_load)
store: Callable[[Any, int, Lanes], None] = intrinsic(_store)
zeros: Callable[[], Lanes] = intrinsic(_zeros)
wide_zeros: Callable[[], Lanes] = intrinsic(_wide_zeros)
# (array, like): as many as `like` has, of the array's kind.
zeros_for: Callable[[Any, Lanes], Lanes] = intrinsic(_zeros_for)
as_floats: Callable[[Lanes], Lanes] = intrinsic(_as_floats)
count_of: Callable[[Lanes], int] = intrinsic(_count_of)
# A sum of fixed numbers stops at 64, either way.
add: Callable[[Lanes, Lanes], Lanes] = intrinsic(_add)
# (total, lanes, factor): total + lanes * factor.
add_product: Callable[[Lanes, Lanes, float], Lanes] = intrinsic(_add_product)
# (test, lanes): the lanes where `test` is positive, and zeros elsewhere.
where_positive: Callable[[Lanes, Lanes], Lanes] = intrinsic(_where_positive)
# (lanes): a bit for each lane that is not zero.
nonzero_bits: Callable[[Lanes], int] = intrinsic(_nonzero_bits)
