"""Machine instructions that Numba does not offer by name. Only kernels can call these."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def _lowest_bit(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


def _count_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


def _address(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        value = context.make_array(kind)(context, builder, value).data
    return builder.bitcast(value, cgutils.voidptr_t)


def _copy_bytes(typing_context: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into = _address(context, builder, target, arguments[0])
        out_of = _address(context, builder, source, arguments[1])
        cgutils.raw_memcpy(builder, into, out_of, arguments[2], 1)
        return context.get_dummy_value()

    return types.void(target, source, types.int64), generate


def _fetch_add(typing_context: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.atomic_rmw(
            "add", builder.gep(first, [arguments[1]]), arguments[2], "acq_rel"
        )

    return types.int64(counters, types.int64, types.int64), generate


def _spread_bits(typing_context: Any, target: Any, start: Any, bits: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.bitcast(arguments[2], ir.VectorType(cgutils.bool_t, 64))
        spread = builder.zext(flags, ir.VectorType(cgutils.int8_t, 64))
        into = builder.gep(_address(context, builder, target, arguments[0]), [arguments[1]])
        out_of = builder.bitcast(cgutils.alloca_once_value(builder, spread), cgutils.voidptr_t)
        cgutils.raw_memcpy(builder, into, out_of, arguments[3], 1)
        return context.get_dummy_value()

    return types.void(target, types.int64, types.int64, types.int64), generate


lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
# (target, source, count): each is a record or a contiguous array.
copy_bytes: Callable[[Any, Any, int], None] = intrinsic(_copy_bytes)
# (target, start, bits, count): writes the lowest `count` bits as bytes of 0 or 1.
spread_bits: Callable[[Any, int, int, int], None] = intrinsic(_spread_bits)
# (counters, index, amount): adds atomically and returns the value before.
fetch_add: Callable[[Any, int, int], int] = intrinsic(_fetch_add)
