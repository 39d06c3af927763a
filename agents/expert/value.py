"""The value network as kernels: the log-odds of winning from a position.

A card's rows are added to the board's, and the positive part is kept. Those are summed for each
kind of card, and go through two dense layers.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trigon_agents.expert.features import (
    DESCRIPTION,
    KINDS,
    NOTES,
    OF_BOARD,
    ROWS,
    Description,
    describe,
)
from trigon_env.engine.state import Array, Position
from trigon_env.jit.compiler import kernel
from trigon_env.jit.lanes import LANES, Lanes, add, add_product, load, store, where_positive, zeros

SUM_SCALE = 0.25  # Keeps the sums over the cards near 1.

_CACHE_LINE = 64


class Value(NamedTuple):
    """The weights, and scratch. One thread may use it at a time."""

    table: Array
    first: Array  # A row for each input, and then the bias.
    second: Array
    last: Array
    layers: Array
    notes: Array
    descriptions: Array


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
        _aligned(np.zeros((3, KINDS * table.shape[1]))),
        np.zeros(1, NOTES),
        np.zeros(1, DESCRIPTION),
    )


def _aligned(array: Array) -> Array:
    """A copy that starts on a cache line, so that no load straddles two."""
    padded = np.empty(array.size + _CACHE_LINE, np.float32)
    start = -padded.ctypes.data % _CACHE_LINE // padded.itemsize
    copy = padded[start : start + array.size].reshape(array.shape)
    copy[...] = array
    return copy


@kernel()
def log_odds(position: Position, value: Value) -> float:
    sums, hidden, top = value.layers[0], value.layers[1], value.layers[2]
    describe(position, len(value.table) > ROWS, value.notes[0], value.descriptions[0])
    _sum_subjects(value.descriptions[0], value.table, sums)
    _dense(sums, value.first, hidden)
    _dense(hidden, value.second, top)
    width = len(value.last) - 1
    total: float = value.last[width, 0]
    for unit in range(width):
        total += top[unit] * value.last[unit, 0]
    return total


@kernel(inline=True)
def _dense(inputs: Array, weights: Array, outputs: Array) -> None:
    count, width = len(weights) - 1, weights.shape[1]
    for lane in range(0, width, LANES):
        # Two totals, so that each product need not wait for the last.
        even, odd = load(weights, count * width + lane), zeros()
        for index in range(0, count, 2):
            even = add_product(even, load(weights, index * width + lane), inputs[index])
            odd = add_product(odd, load(weights, (index + 1) * width + lane), inputs[index + 1])
        total = add(even, odd)
        store(outputs, lane, where_positive(total, total))


@kernel(inline=True)
def _add_rows(
    total: Lanes, description: Description, kind: int, subject: int, table: Array, lane: int
) -> Lanes:
    for fact in range(description.facts[kind]):
        total = add(total, load(table, description.rows[subject, fact] * table.shape[1] + lane))
    return total


@kernel(inline=True)
def _add_to_rows(
    amount: Lanes, description: Description, kind: int, subject: int, table: Array, lane: int
) -> None:
    for fact in range(description.facts[kind]):
        offset = description.rows[subject, fact] * table.shape[1] + lane
        store(table, offset, add(load(table, offset), amount))


@kernel()
def _sum_subjects(description: Description, table: Array, sums: Array) -> None:
    width = table.shape[1]
    for lane in range(0, width, LANES):
        context = _add_rows(zeros(), description, OF_BOARD, 0, table, lane)
        store(sums, lane, context)
        subject = 1
        for kind in range(OF_BOARD + 1, KINDS):
            total = zeros()
            for _ in range(description.subjects[kind]):
                card = _add_rows(context, description, kind, subject, table, lane)
                total = add(total, where_positive(card, card))
                subject += 1
            store(sums, kind * width + lane, total)


@kernel(entry=True)
def sum_all_subjects(descriptions: Array, table: Array, sums: Array) -> None:
    for row in range(len(descriptions)):
        _sum_subjects(descriptions[row], table, sums[row])


@kernel(entry=True)
def add_table_gradient(descriptions: Array, table: Array, of_sums: Array, of_table: Array) -> None:
    """The backward pass of `sum_all_subjects`."""
    width = table.shape[1]
    for row in range(len(descriptions)):
        description = descriptions[row]
        for lane in range(0, width, LANES):
            context = _add_rows(zeros(), description, OF_BOARD, 0, table, lane)
            of_context = load(of_sums[row], lane)
            subject = 1
            for kind in range(OF_BOARD + 1, KINDS):
                of_total = load(of_sums[row], kind * width + lane)
                for _ in range(description.subjects[kind]):
                    card = _add_rows(context, description, kind, subject, table, lane)
                    of_card = where_positive(card, of_total)
                    _add_to_rows(of_card, description, kind, subject, of_table, lane)
                    of_context = add(of_context, of_card)
                    subject += 1
            _add_to_rows(of_context, description, OF_BOARD, 0, of_table, lane)
