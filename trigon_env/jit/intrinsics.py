"""Machine instructions that Numba does not offer by name. Only kernels can call these."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_REGISTER_BYTES = 32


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
        array = context.make_array(target)(context, builder, arguments[0])
        first, item = builder.gep(array.data, [arguments[1]]), context.get_data_type(target.dtype)
        lanes = _REGISTER_BYTES // context.get_abi_sizeof(item)
        vector, last = ir.VectorType(item, lanes), count.literal_value - lanes
        for offset in map(cgutils.intp_t, [*range(0, last, lanes), last]):
            some = builder.trunc(builder.lshr(arguments[2], offset), ir.IntType(lanes))
            flags = builder.bitcast(some, ir.VectorType(cgutils.bool_t, lanes))
            values = builder.select(flags, vector([1] * lanes), vector([0] * lanes))
            into = builder.bitcast(builder.gep(first, [offset]), vector.as_pointer())
            builder.store(values, into, align=1)
        return context.get_dummy_value()

    return types.void(target, types.int64, types.int64, count), generate


def _stack_array(typing_context: Any, length: Any) -> Any:
    kind = types.int64[::1]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, item = context.make_array(kind)(context, builder), ir.IntType(64)
        data = cgutils.alloca_once(builder, item, length.literal_value)
        shape, size = cgutils.intp_t(length.literal_value), cgutils.intp_t(8)
        context.populate_array(
            array, data=data, shape=[shape], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(length), generate


lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
# (target, source, count): each is a record or a contiguous array.
copy_bytes: Callable[[Any, Any, int], None] = intrinsic(_copy_bytes)
# (target, start, bits, count): writes the low `count` bits, a constant from 32 up, as 0s and 1s.
spread_bits: Callable[[Any, int, int, int], None] = intrinsic(prefer_literal=True)(_spread_bits)
# (length): room for a constant number of int64s, until the kernel that asked for it returns.
stack_array: Callable[[int], Any] = intrinsic(prefer_literal=True)(_stack_array)
# (counters, index, amount): adds atomically and returns the value before.
fetch_add: Callable[[Any, int, int], int] = intrinsic(_fetch_add)
