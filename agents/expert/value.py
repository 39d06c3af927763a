"""The value network as kernels: the log-odds of winning from a position, and their gradient.

A card's rows are added to the board's, and the positive part is kept. Those are summed for each
kind of card, and go through two dense layers. Stored policies choose between moves that are nearly
equal, so no sum of the forward pass may change its order.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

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
    WIDE_LANES,
    Lanes,
    add,
    add_product,
    count_of,
    load,
    nonzero_bits,
    store,
    where_positive,
    wide_zeros,
    zeros,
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


class _Backward(NamedTuple):
    """A dense layer with a row for each output, as torch has it, and its gradients."""

    weights: Array
    of_weights: Array
    of_bias: Array


def value_of(weights: Mapping[str, Array]) -> Value:
    """From the `state_dict` of a ValueNetwork."""

    def layer(name: str, scale: float = 1) -> Array:
        return _aligned(np.vstack([scale * weights[f"{name}.weight"].T, weights[f"{name}.bias"]]))

    table = _aligned(weights["table"])
    return Value(
        table,
        layer("first", SUM_SCALE),
        layer("second"),
        layer("last"),
        _aligned_zeros(3, KINDS * table.shape[1]),
        _aligned_zeros(SUBJECTS, table.shape[1]),
        np.zeros(1, NOTES),
        np.zeros(1, DESCRIPTION),
    )


def loss_and_gradients(
    weights: Mapping[str, Array], positions: Array, targets: Array, share: float, small: float
) -> tuple[float, dict[str, Array]]:
    """The cross-entropy, of which each position's counts for `share`, and its gradients.

    Most errors are small, so a position whose error is
    under `small` goes back only now and then, as often as makes it count in full on average.
    """
    gradients = {name: _aligned_zeros(*each.shape) for name, each in weights.items()}
    first, second, last = (
        _Backward(
            _aligned(scale * weights[f"{name}.weight"]),
            gradients[f"{name}.weight"],
            gradients[f"{name}.bias"],
        )
        for name, scale in (("first", SUM_SCALE), ("second", 1), ("last", 1))
    )
    value = value_of(weights)
    of_layers = _aligned_zeros(4, value.layers.shape[1])
    loss = _add_gradients(
        positions,
        targets,
        share,
        small,
        value,
        (first, second, last),
        of_layers,
        gradients["table"],
    )
    gradients["first.weight"] *= SUM_SCALE
    return loss, gradients


def _aligned_zeros(*shape: int) -> Array:
    """They start on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    padded = np.zeros(size + _CACHE_LINE, np.float32)
    start = -padded.ctypes.data % _CACHE_LINE // padded.itemsize
    return padded[start : start + size].reshape(shape)


def _aligned(array: Array) -> Array:
    if array.ctypes.data % _CACHE_LINE == 0 and array.flags.carray and array.dtype == np.float32:
        return array
    copy = _aligned_zeros(*array.shape)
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
        context = _add_rows(zero, description, OF_BOARD, 0, table, lane)
        store(sums, lane, context)
        subject = 1
        for kind in range(OF_BOARD + 1, KINDS):
            total = zero
            for _ in range(description.subjects[kind]):
                card = _add_rows(context, description, kind, subject, table, lane)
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


@kernel(entry=True)
def _add_gradients(
    positions: Array,
    targets: Array,
    share: float,
    small: float,
    value: Value,
    dense: tuple[_Backward, _Backward, _Backward],
    of_layers: Array,
    of_table: Array,
) -> float:
    """One position at a time, so that the way back finds its rows in the cache."""
    loss, passed_over = 0.0, small / 2
    for row in range(len(positions)):
        odds = log_odds(positions[row], value)
        loss += max(odds, 0) + np.log1p(np.exp(-abs(odds))) - targets[row] * odds
        error = 1 / (1 + np.exp(-odds)) - targets[row]
        if abs(error) < small:
            passed_over += abs(error)
            if passed_over < small:
                continue
            passed_over -= small
            error = math.copysign(small, error)
        of_layers[3, 0] = share * error
        if of_table.shape[1] % WIDE_LANES:
            _backward(value, dense, of_layers, of_table, zeros())
        else:
            _backward(value, dense, of_layers, of_table, wide_zeros())
    return share * loss


@kernel()
def _backward(
    value: Value, dense: tuple[_Backward, ...], of_layers: Array, of_table: Array, zero: Lanes
) -> None:
    for layer in range(2, -1, -1):
        inputs, of_inputs, of_outputs = value.layers[layer], of_layers[layer], of_layers[layer + 1]
        _back_through_dense(dense[layer], inputs, of_outputs, of_inputs, layer > 0, zero)
    _back_through_sums(value.descriptions[0], value.cards, of_layers[0], of_table, zero)


@kernel(inline=True)
def _back_through_dense(
    layer: _Backward,
    inputs: Array,
    of_outputs: Array,
    of_inputs: Array,
    rectified: bool,
    zero: Lanes,
) -> None:
    """Most outputs are zero, and those have no gradient."""
    count = layer.weights.shape[1]
    for lane in range(0, count, count_of(zero)):
        store(of_inputs, lane, zero)
    for unit in range(len(layer.weights)):
        slope = of_outputs[unit]
        if slope == 0:
            continue
        layer.of_bias[unit] += slope
        for lane in range(0, count, count_of(zero)):
            at = unit * count + lane
            _add_to(layer.of_weights, at, load(inputs, lane, zero), slope)
            _add_to(of_inputs, lane, load(layer.weights, at, zero), slope)
    if rectified:
        for lane in range(0, count, count_of(zero)):
            passed = where_positive(load(inputs, lane, zero), load(of_inputs, lane, zero))
            store(of_inputs, lane, passed)


@kernel(inline=True)
def _add_to(array: Array, offset: int, lanes: Lanes, factor: float) -> None:
    store(array, offset, add_product(load(array, offset, lanes), lanes, factor))


@kernel(inline=True)
def _back_through_sums(
    description: Description, cards: Array, of_sums: Array, of_table: Array, zero: Lanes
) -> None:
    width = of_table.shape[1]
    for lane in range(0, width, count_of(zero)):
        of_context, subject = load(of_sums, lane, zero), 1
        for kind in range(OF_BOARD + 1, KINDS):
            of_total = load(of_sums, kind * width + lane, zero)
            for _ in range(description.subjects[kind]):
                of_card = where_positive(load(cards, subject * width + lane, zero), of_total)
                _add_to_rows(of_card, description, kind, subject, of_table, lane)
                of_context = add(of_context, of_card)
                subject += 1
        _add_to_rows(of_context, description, OF_BOARD, 0, of_table, lane)


@kernel(inline=True)
def _add_to_rows(
    amount: Lanes, description: Description, kind: int, subject: int, table: Array, lane: int
) -> None:
    for fact in range(description.facts[kind]):
        offset = description.rows[subject, fact] * table.shape[1] + lane
        store(table, offset, add(load(table, offset, amount), amount))
