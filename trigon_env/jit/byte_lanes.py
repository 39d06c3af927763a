"""Work on 64 bytes at once, such as one for each card. Only kernels can call these.

A loop over a column or the stock costs most where it ends, which the processor cannot foresee.
These have no branch. Wherever they take lanes, a number stands for 64 copies of itself.
"""

from collections.abc import Callable
from typing import Any, NewType

from llvmlite import ir
from numba import types
from numba.core.cgutils import create_struct_proxy, for_range_slice
from numba.extending import intrinsic, models, register_model

from trigon_env.jit.intrinsics import call_llvm, first_item

BYTE_LANES = 64

ByteLanes = NewType("ByteLanes", object)

_BIT, _BYTE, _INT32, _INT64 = map(ir.IntType, (1, 8, 32, 64))
_VECTOR = ir.VectorType(_BYTE, BYTE_LANES)


class _ByteLanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _ByteLanesType("ByteLanes")
register_model(_ByteLanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_lanes(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    alone = builder.insert_element(_VECTOR(None), builder.trunc(value, _BYTE), _INT32(0))
    return builder.shuffle_vector(alone, alone, ir.VectorType(_INT32, BYTE_LANES)(None))


def _first(builder: Any, lanes: Any, count: int) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(_INT32, count)([*range(count)]))


def _store(context: Any, builder: Any, kind: Any, array: Any, start: Any, values: Any) -> None:
    into = builder.gep(first_item(context, builder, kind, array), [start])
    builder.store(values, builder.bitcast(into, values.type.as_pointer()), align=1)


def _load_bytes(typing_context: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(first_item(context, builder, array, arguments[0]), [arguments[1]])
        return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=1)

    return _LANES(array, types.int64), generate


def _store_bytes(typing_context: Any, array: Any, start: Any, lanes: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _first(builder, _as_lanes(builder, arguments[2]), count.literal_value)
        _store(context, builder, array, arguments[0], arguments[1], values)

    return types.void(array, types.int64, lanes, count), generate


def _as_bytes_of_image(builder: Any, parts: Any, whole: int) -> Any:
    """255 times the share, as NumPy rounds it where the whole is 6, 7, 18 or 24."""
    wide = ir.VectorType(ir.IntType(16), BYTE_LANES)
    factor, under_half, shift = (wide([n] * BYTE_LANES) for n in (255 * 256 // whole, 127, 8))
    scaled = builder.add(builder.mul(builder.zext(parts, wide), factor), under_half)
    values = builder.trunc(builder.lshr(scaled, shift), _VECTOR)
    # Halves go to the even number, which is upward only for 127.5.
    is_half = builder.icmp_signed("==", builder.add(parts, parts), _VECTOR([whole] * BYTE_LANES))
    return builder.add(values, builder.zext(is_half, _VECTOR))


def _store_shares(
    typing_context: Any, array: Any, start: Any, parts: Any, whole: Any, count: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if array.dtype == types.uint8:
            values = _as_bytes_of_image(builder, arguments[2], whole.literal_value)
        else:
            floats = ir.VectorType(ir.FloatType(), BYTE_LANES)
            wholes = floats([float(whole.literal_value)] * BYTE_LANES)
            values = builder.fdiv(builder.uitofp(arguments[2], floats), wholes)
        values = _first(builder, values, count.literal_value)
        _store(context, builder, array, arguments[0], arguments[1], values)

    return types.void(array, types.int64, parts, whole, count), generate


def _equal_bits(typing_context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        both = (_as_lanes(builder, each) for each in arguments)
        return builder.bitcast(builder.icmp_signed("==", *both), _INT64)

    return types.int64(first, second), generate


def _where(typing_context: Any, bits: Any, chosen: Any, others: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.bitcast(arguments[0], ir.VectorType(_BIT, BYTE_LANES))
        return builder.select(flags, *(_as_lanes(builder, each) for each in arguments[1:]))

    return _LANES(types.int64, chosen, others), generate


def _minus(typing_context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(*(_as_lanes(builder, each) for each in arguments))

    return _LANES(first, second), generate


def _word_of(typing_context: Any, lanes: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.bitcast(arguments[0], ir.VectorType(_INT64, BYTE_LANES // 8))
        return builder.extract_element(words, arguments[1])

    return types.int64(lanes, types.int64), generate


def _prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = create_struct_proxy(array)(context, builder, value=arguments[0])
        size = builder.extract_value(fields.strides, 0)
        first = builder.bitcast(fields.data, _BYTE.as_pointer())
        first = builder.gep(first, [builder.mul(arguments[1], size)])
        with for_range_slice(builder, _INT64(0), size, _INT64(BYTE_LANES)) as (offset, _):
            hints = [builder.gep(first, [offset]), _INT32(1), _INT32(3), _INT32(1)]
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), hints)

    return types.void(array, types.int64), generate


_Operand = ByteLanes | int

# (array, start): the 64 bytes from there, which may run on into the rest of the array's record.
load_bytes: Callable[[Any, int], ByteLanes] = intrinsic(_load_bytes)
# (array, start, lanes, count): the first `count`, a constant.
store_bytes: Callable[[Any, int, _Operand, int], None] = intrinsic(prefer_literal=True)(
    _store_bytes
)
# (array, start, parts, whole, count): each part over a constant; in uint8, as an image has it.
store_shares: Callable[[Any, int, ByteLanes, int, int], None] = intrinsic(prefer_literal=True)(
    _store_shares
)
# (first, second): a bit for each lane in which they are equal.
equal_bits: Callable[[ByteLanes, _Operand], int] = intrinsic(_equal_bits)
# (bits, chosen, others): `chosen` in the lanes whose bit is set.
where: Callable[[int, _Operand, _Operand], ByteLanes] = intrinsic(_where)
minus: Callable[[_Operand, _Operand], ByteLanes] = intrinsic(_minus)
# (lanes, index): one of the eight groups of eight lanes, as a number.
word_of: Callable[[ByteLanes, int], int] = intrinsic(_word_of)
# (array, row): starts to bring a row into the cache. One past the end does no harm.
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
