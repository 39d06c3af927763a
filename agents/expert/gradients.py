"""The gradient of the value network's loss, by kernels."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trigon_agents.expert.features import KINDS, OF_BOARD, OF_UNSEEN_CARD, Description
from trigon_agents.expert.luck import NO_TURN, PLACES, above_mean, luck_in_odds, unseen_subject
from trigon_agents.expert.value import (
    SUM_SCALE,
    Value,
    aligned,
    aligned_zeros,
    as_fixed,
    log_odds,
    value_of,
)
from trigon_env.engine.state import Array
from trigon_env.jit.compiler import kernel
from trigon_env.jit.lanes import (
    WIDE_LANES,
    Lanes,
    add,
    add_product,
    count_of,
    load,
    store,
    where_positive,
    wide_zeros,
    zeros,
)


class Examples(NamedTuple):
    afterstates: Array
    targets: Array  # The chance of winning, once the cards have turned.
    turning: Array  # As `find_turning` writes it. Where it names no card, luck plays no part.


class _Backward(NamedTuple):
    """A dense layer with a row for each output, as torch has it, and its gradients."""

    weights: Array
    of_weights: Array
    of_bias: Array


class _Gradients(NamedTuple):
    dense: tuple[_Backward, ...]
    luck: Array
    of_luck: Array
    of_table: Array
    of_layers: Array  # Scratch: the inputs of the dense layers, and then the log-odds.


def loss_and_gradients(
    weights: Mapping[str, Array], examples: Examples, share: float, small: float
) -> tuple[float, dict[str, Array]]:
    """The cross-entropy, of which each example's counts for `share`, and its gradients.

    The weights are the network's and "luck". Most errors are small, so one that is under `small`
    goes back only now and then, as often as makes it count in full on average.
    """
    gradients = {name: aligned_zeros(*each.shape) for name, each in weights.items()}
    dense = tuple(
        _Backward(
            aligned(scale * weights[f"{name}.weight"]),
            gradients[f"{name}.weight"],
            gradients[f"{name}.bias"],
        )
        for name, scale in (("first", SUM_SCALE), ("second", 1), ("last", 1))
    )
    value = value_of({**weights, "table": as_fixed(weights["table"])})
    of_layers = aligned_zeros(4, value.layers.shape[1])
    out = _Gradients(dense, weights["luck"], gradients["luck"], gradients["table"], of_layers)
    loss = _add_gradients(examples, share, small, value, out)
    gradients["first.weight"] *= SUM_SCALE
    return loss, gradients


@kernel(entry=True)
def _add_gradients(
    examples: Examples, share: float, small: float, value: Value, out: _Gradients
) -> float:
    """One position at a time, so that the way back finds its rows in the cache."""
    loss, passed_over = 0.0, small / 2
    for row in range(len(examples.targets)):
        odds, turning = log_odds(examples.afterstates[row], value), examples.turning[row]
        chance = 1 / (1 + np.exp(-odds))
        luck = chance * (1 - chance) * luck_in_odds(value, out.luck, turning)
        target = examples.targets[row] - luck
        loss += max(odds, 0) + np.log1p(np.exp(-abs(odds))) - target * odds
        error = chance - target
        if abs(error) < small:
            passed_over += abs(error)
            if passed_over < small:
                continue
            passed_over -= small
            error = math.copysign(small, error)
        out.of_layers[3, 0] = share * error
        if out.of_table.shape[1] % WIDE_LANES:
            _backward(value, turning, out, zeros())
        else:
            _backward(value, turning, out, wide_zeros())
    return share * loss


@kernel()
def _backward(value: Value, turning: Array, out: _Gradients, zero: Lanes) -> None:
    of_layers = out.of_layers
    for layer in range(2, -1, -1):
        inputs, of_inputs, of_outputs = value.layers[layer], of_layers[layer], of_layers[layer + 1]
        _back_through_dense(out.dense[layer], inputs, of_outputs, of_inputs, layer > 0, zero)
    for place in range(PLACES):
        if turning[place] != NO_TURN:
            _back_through_luck(value, place, unseen_subject(value, turning[place]), out, zero)
    _back_through_sums(value.descriptions[0], value.cards, of_layers[0], out.of_table, zero)


@kernel(inline=True)
def _back_through_luck(
    value: Value, place: int, subject: int, out: _Gradients, zero: Lanes
) -> None:
    """The card's own rows change here. Those of the board and the other cards follow the sums."""
    description, width = value.descriptions[0], out.luck.shape[1]
    slope, of_sums = out.of_layers[3, 0], out.of_layers[0]
    for unit in range(width):
        out.of_luck[place, unit] += slope * above_mean(value, subject, unit)
    for lane in range(0, width, count_of(zero)):
        of_units = add_product(zero, load(out.luck, place * width + lane, zero), slope)
        of_card = where_positive(load(value.cards, subject * width + lane, zero), of_units)
        _add_to_rows(of_card, description, OF_UNSEEN_CARD, subject, out.of_table, lane)
        _add_to(of_sums, lane, of_card, 1)
        in_mean = 1 / description.subjects[OF_UNSEEN_CARD]
        _add_to(of_sums, OF_UNSEEN_CARD * width + lane, of_units, -in_mean)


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
