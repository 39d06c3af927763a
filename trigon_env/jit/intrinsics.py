"""Machine instructions that Numba does not offer by name. Only kernels can call these."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_REGISTER_BYTES = 32
_WORD_BITS = 32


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


def _bits_as_flags(builder: Any, bits: Any, offset: int, lanes: int) -> Any:
    if lanes == _WORD_BITS:
        word = builder.trunc(builder.lshr(bits, bits.type(offset)), cgutils.int32_t)
        return builder.bitcast(word, ir.VectorType(cgutils.bool_t, lanes))
    # Several registers of wide lanes test the same copies of a word, which are slow to make.
    start = offset - offset % _WORD_BITS
    word = builder.trunc(builder.lshr(bits, bits.type(start)), cgutils.int32_t)
    words = ir.VectorType(cgutils.int32_t, lanes)
    in_first_lane = builder.insert_element(words(None), word, cgutils.int32_t(0))
    copies = builder.shuffle_vector(in_first_lane, words(None), words(None))
    own_bits = words([1 << offset - start + lane for lane in range(lanes)])
    return builder.icmp_unsigned("==", builder.and_(copies, own_bits), own_bits)


def _spread_bits(typing_context: Any, target: Any, start: Any, bits: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(target)(context, builder, arguments[0])
        first, item = builder.gep(array.data, [arguments[1]]), context.get_data_type(target.dtype)
        lanes = _REGISTER_BYTES // context.get_abi_sizeof(item)
        vector, last = ir.VectorType(item, lanes), count.literal_value - lanes
        for offset in [*range(0, last, lanes), last]:
            flags = _bits_as_flags(builder, arguments[2], offset, lanes)
            values = builder.select(flags, vector([1] * lanes), vector([0] * lanes))
            into = builder.gep(first, [cgutils.intp_t(offset)])
            builder.store(values, builder.bitcast(into, vector.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(target, types.int64, types.int64, count), generate


def _collect_bits(typing_context: Any, numbers: Any, chosen: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, total = ir.IntType(64), None
        address = _address(context, builder, numbers, arguments[0])
        words, small = ir.VectorType(word, 4), ir.VectorType(cgutils.int8_t, 4)
        first = builder.bitcast(address, small.as_pointer())
        alone = builder.insert_element(words(None), arguments[1], cgutils.int32_t(0))
        copies = builder.shuffle_vector(alone, alone, ir.VectorType(cgutils.int32_t, 4)(None))
        for group in range(count.literal_value // 4):
            some = builder.load(builder.gep(first, [cgutils.intp_t(group)]), align=1)
            shifted = builder.lshr(copies, words([4 * group + lane for lane in range(4)]))
            bits = builder.shl(builder.and_(shifted, words([1] * 4)), builder.zext(some, words))
            total = bits if total is None else builder.or_(total, bits)
        merge = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(word, [words]), "llvm.vector.reduce.or.v4i64"
        )
        return builder.call(merge, [total])

    return types.int64(numbers, types.int64, count), generate


def _on_stack(typing_context: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = cgutils.alloca_once(builder, ir.IntType(64), -(-dtype.dtype.size // 8))
        return builder.bitcast(words, context.get_value_type(dtype.dtype))

    return dtype.dtype(dtype), generate


lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
# (target, source, count): each is a record or a contiguous array.
copy_bytes: Callable[[Any, Any, int], None] = intrinsic(_copy_bytes)
# (target, start, bits, count): writes the low `count` bits, a constant from 32 up, as 0s and 1s.
spread_bits: Callable[[Any, int, int, int], None] = intrinsic(prefer_literal=True)(_spread_bits)
# (numbers, chosen, count): a bit for each of `count` bytes, a multiple of 4, whose place is chosen.
collect_bits: Callable[[Any, int, int], int] = intrinsic(prefer_literal=True)(_collect_bits)
# (dtype): room for one record, until the kernel that asked for it returns.
on_stack: Callable[[Any], Any] = intrinsic(_on_stack)
# (counters, index, amount): adds atomically and returns the value before.
fetch_add: Callable[[Any, int, int], int] = intrinsic(_fetch_add)
