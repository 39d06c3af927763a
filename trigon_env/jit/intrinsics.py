"""Machine instructions that Numba does not offer by name. Only kernels can call these."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import create_struct_proxy
from numba.extending import intrinsic

_REGISTER_BITS = 256
_WORD_BITS = 32

_BIT, _BYTE, _INT32, _INT64 = map(ir.IntType, (1, 8, 32, 64))


def first_item(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return create_struct_proxy(kind)(context, builder, value=array).data


def call_llvm(builder: Any, name: str, result: Any, values: list[Any]) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    module = builder.module
    return builder.call(module.globals.get(name) or ir.Function(module, kind, name), values)


def _lowest_bit(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], _BIT(0))

    return types.int64(types.int64), generate


def _count_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


def _not_negative(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.assume(builder.icmp_signed(">=", arguments[0], _INT64(0)))
        return arguments[0]

    return types.int64(types.int64), generate


def _address(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        value = first_item(context, builder, kind, value)
    return builder.bitcast(value, _BYTE.as_pointer())


def _copy_bytes(typing_context: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into = _address(context, builder, target, arguments[0])
        out_of = _address(context, builder, source, arguments[1])
        copy = builder.module.declare_intrinsic("llvm.memcpy", [into.type, out_of.type, _INT64])
        builder.call(copy, [into, out_of, arguments[2], _BIT(0)])

    return types.void(target, source, types.int64), generate


def _fetch_add(typing_context: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = first_item(context, builder, counters, arguments[0])
        return builder.atomic_rmw(
            "add", builder.gep(first, [arguments[1]]), arguments[2], "acq_rel"
        )

    return types.int64(counters, types.int64, types.int64), generate


def _bits_as_flags(builder: Any, bits: Any, offset: int, lanes: int) -> Any:
    if lanes == _WORD_BITS:
        word = builder.trunc(builder.lshr(bits, bits.type(offset)), _INT32)
        return builder.bitcast(word, ir.VectorType(_BIT, lanes))
    # Several registers of wide lanes test the same copies of a word, which are slow to make.
    start = offset - offset % _WORD_BITS
    word = builder.trunc(builder.lshr(bits, bits.type(start)), _INT32)
    words = ir.VectorType(_INT32, lanes)
    in_first_lane = builder.insert_element(words(None), word, _INT32(0))
    copies = builder.shuffle_vector(in_first_lane, words(None), words(None))
    own_bits = words([1 << offset - start + lane for lane in range(lanes)])
    return builder.icmp_unsigned("==", builder.and_(copies, own_bits), own_bits)


def _spread_bits(typing_context: Any, target: Any, start: Any, bits: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(first_item(context, builder, target, arguments[0]), [arguments[1]])
        item, lanes = context.get_value_type(target.dtype), _REGISTER_BITS // target.dtype.bitwidth
        vector, last = ir.VectorType(item, lanes), count.literal_value - lanes
        one = 255 if target.dtype == types.uint8 else 1
        for offset in [*range(0, last, lanes), last]:
            flags = _bits_as_flags(builder, arguments[2], offset, lanes)
            values = builder.select(flags, vector([one] * lanes), vector([0] * lanes))
            into = builder.gep(first, [_INT64(offset)])
            builder.store(values, builder.bitcast(into, vector.as_pointer()), align=1)

    return types.void(target, types.int64, types.int64, count), generate


def _collect_bits(typing_context: Any, numbers: Any, chosen: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words, small = ir.VectorType(_INT64, 8), ir.VectorType(_BYTE, 8)
        address = _address(context, builder, numbers, arguments[0])
        first, total = builder.bitcast(address, small.as_pointer()), words(None)
        for group in range(count.literal_value // 8):
            some = builder.load(builder.gep(first, [_INT64(group)]), align=1)
            flags = builder.trunc(builder.lshr(arguments[1], _INT64(8 * group)), _BYTE)
            flags = builder.bitcast(flags, ir.VectorType(_BIT, 8))
            bits = builder.shl(words([1] * 8), builder.zext(some, words))
            total = builder.or_(total, builder.select(flags, bits, words(None)))
        return call_llvm(builder, "llvm.vector.reduce.or.v8i64", _INT64, [total])

    return types.int64(numbers, types.int64, count), generate


def _on_stack(typing_context: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():  # Once, even in a loop.
            words = builder.alloca(_INT64, -(-dtype.dtype.size // 8))
        return builder.bitcast(words, context.get_value_type(dtype.dtype))

    return dtype.dtype(dtype), generate


lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
# Promises that an index does not count from the end, which spares the test for that at each use.
not_negative: Callable[[int], int] = intrinsic(_not_negative)
# (target, source, count): each is a record or a contiguous array.
copy_bytes: Callable[[Any, Any, int], None] = intrinsic(_copy_bytes)
# (target, start, bits, count): writes the low `count` bits, a constant from 32 up, as 0s and 1s.
# In uint8, as in an image, a 1 is written as 255.
spread_bits: Callable[[Any, int, int, int], None] = intrinsic(prefer_literal=True)(_spread_bits)
# (numbers, chosen, count): a bit for each of `count` bytes, a multiple of 8, whose place is chosen.
collect_bits: Callable[[Any, int, int], int] = intrinsic(prefer_literal=True)(_collect_bits)
# (dtype): scratch for one record, until the kernel that asked for it returns.
on_stack: Callable[[Any], Any] = intrinsic(_on_stack)
# (counters, index, amount): adds atomically and returns the value before.
fetch_add: Callable[[Any, int, int], int] = intrinsic(_fetch_add)
