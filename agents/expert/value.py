"""The value network as kernels: the log-odds of winning from a position.

A card's rows are added to the board's, and the positive part is kept. Those are summed for each
kind of card, and go through two dense layers. Stored policies choose between moves that are nearly
equal, so no sum of the forward pass may change its order.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from trigon_agents.expert.features import (
    DESCRIPTION,
    KINDS,
    NOTES,
    OF_BOARD,
    ROWS,
    SUBJECTS,
    Description,
    describe,
)
from trigon_env.engine.state import Array, Position
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit
from trigon_env.jit.lanes import (
    FIXED_STEP,
    WIDE_LANES,
    Lanes,
    add,
    add_product,
    as_floats,
    count_of,
    load,
    nonzero_bits,
    store,
    where_positive,
    wide_zeros,
    zeros,
    zeros_for,
)

SUM_SCALE = 0.25  # Keeps the sums over the cards near 1.

_CACHE_LINE = 64
_EVEN_LANES = 0x5555555555555555


class Value(NamedTuple):
    """The weights, and scratch. One thread may use it at a time."""

    table: Array
    first: Array  # A row for each input, and then the bias.
    second: Array
    last: Array
    layers: Array  # The inputs of those three.
    cards: Array  # Each subject's share of the first.
    notes: Array
    descriptions: Array


def value_of(weights: Mapping[str, Array]) -> Value:
    """From the `state_dict` of a ValueNetwork, whose table may be given in fixed numbers."""

    def layer(name: str, scale: float = 1) -> Array:
        return aligned(np.vstack([scale * weights[f"{name}.weight"].T, weights[f"{name}.bias"]]))

    table = weights["table"]
    if table.dtype != np.int16:
        fixed = as_fixed(table)
        table = fixed if np.array_equal(fixed * np.float32(FIXED_STEP), table) else aligned(table)
    return Value(
        table,
        layer("first", SUM_SCALE),
        layer("second"),
        layer("last"),
        aligned_zeros(3, KINDS * table.shape[1]),
        aligned_zeros(SUBJECTS, table.shape[1]),
        np.zeros(1, NOTES),
        np.zeros(1, DESCRIPTION),
    )


def as_fixed(table: Array) -> Array:
    """Rounded to fixed numbers, which give the same sums as their floats in half the time."""
    fixed = aligned_zeros(*table.shape, dtype=np.int16)
    _round(np.ravel(table), fixed.ravel())
    return fixed


@kernel(entry=True)
def _round(floats: Array, fixed: Array) -> None:
    most = np.float32(np.iinfo(np.int16).max)
    for index in range(len(floats)):
        steps = np.rint(floats[index] * np.float32(1 / FIXED_STEP))
        fixed[index] = np.int32(min(max(steps, -most), most))


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """They start on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    padded = np.zeros(size + _CACHE_LINE, dtype)
    start = -padded.ctypes.data % _CACHE_LINE // padded.itemsize
    return padded[start : start + size].reshape(shape)


def aligned(array: Array) -> Array:
    if array.ctypes.data % _CACHE_LINE == 0 and array.flags.carray and array.dtype == np.float32:
        return array
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy


@kernel()
def log_odds(position: Position, value: Value) -> float:
    describe(position, len(value.table) > ROWS, value.notes[0], value.descriptions[0])
    width, top = len(value.last) - 1, value.layers[2]
    if width % WIDE_LANES:
        _forward(value, zeros())
    else:
        _forward(value, wide_zeros())
    total: float = value.last[width, 0]
    for unit in range(width):
        total += top[unit] * value.last[unit, 0]
    return total


@kernel()
def _forward(value: Value, zero: Lanes) -> None:
    """`zero` says how many units to work on at once, here and below."""
    sums, hidden, top = value.layers[0], value.layers[1], value.layers[2]
    _sum_subjects(value.descriptions[0], value.table, value.cards, sums, zero)
    _dense(sums, value.first, hidden, zero)
    _dense(hidden, value.second, top, zero)


@kernel(inline=True)
def _sum_subjects(
    description: Description, table: Array, cards: Array, sums: Array, zero: Lanes
) -> None:
    width = table.shape[1]
    for lane in range(0, width, count_of(zero)):
        context = _add_rows(zeros_for(table, zero), description, OF_BOARD, 0, table, lane)
        store(sums, lane, as_floats(context))
        subject = 1
        for kind in range(OF_BOARD + 1, KINDS):
            total = zero
            for _ in range(description.subjects[kind]):
                card = as_floats(_add_rows(context, description, kind, subject, table, lane))
                store(cards, subject * width + lane, card)
                total = add(total, where_positive(card, card))
                subject += 1
            store(sums, kind * width + lane, total)


@kernel(inline=True)
def _add_rows(
    total: Lanes, description: Description, kind: int, subject: int, table: Array, lane: int
) -> Lanes:
    for fact in range(description.facts[kind]):
        offset = description.rows[subject, fact] * table.shape[1] + lane
        total = add(total, load(table, offset, total))
    return total


@kernel(inline=True)
def _dense(inputs: Array, weights: Array, outputs: Array, zero: Lanes) -> None:
    count, width = len(weights) - 1, weights.shape[1]
    for lane in range(0, width, count_of(zero)):
        # Two totals, so that each product need not wait for the last.
        even, odd = load(weights, count * width + lane, zero), zero
        for start in range(0, count, count_of(zero)):
            used = nonzero_bits(load(inputs, start, zero))  # About half are zero.
            even = _add_products(even, inputs, weights, start, used & _EVEN_LANES, lane)
            odd = _add_products(odd, inputs, weights, start, used & ~_EVEN_LANES, lane)
        total = add(even, odd)
        store(outputs, lane, where_positive(total, total))


@kernel(inline=True)
def _add_products(
    total: Lanes, inputs: Array, weights: Array, start: int, chosen: int, lane: int
) -> Lanes:
    while chosen:
        index = start + lowest_bit(chosen)
        chosen &= chosen - 1
        row = load(weights, index * weights.shape[1] + lane, total)
        total = add_product(total, row, inputs[np.uint64(index)])
    return total
