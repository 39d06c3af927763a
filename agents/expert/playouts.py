"""Judging lines by playouts: a quick planner plays on, over many orders of the unseen cards."""

from typing import NamedTuple

import numpy as np

from trigon_agents.expert.afterstates import is_sure_win, make_safe_moves, play_until_card_turns
from trigon_agents.expert.planner import LONGEST_LINE, ROOT, Effort, Tree, plan, write_line
from trigon_agents.expert.value import Value
from trigon_env.engine.card_sets import CARDS, UNSEEN
from trigon_env.engine.decisions import turn_through_stock
from trigon_env.engine.state import (
    COLUMNS,
    NO_MOVE,
    NOT_SEEN,
    POSITION,
    POSITION_SIZE,
    UNLIMITED,
    Array,
    Position,
    deck_index,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes


class Playout(NamedTuple):
    turns: int  # The most plans in it, after which the network judges what is left.
    td_lambda: float  # Its result is the lambda-return of their values: at 1, the last one's.
    effort: Effort = Effort(0, 12, 0.0)


TO_THE_END = -1  # As a number of turns.

_LOOK = Playout(1, 1.0)
_PLAIN = Playout(4, 1.0)
_SMOOTHED = Playout(4, 0.7)

_SETTLED = 4.5  # Log-odds beyond which a playout stops, at the network's word.
_OWN_VALUE = 12  # How many playouts an action's own value counts as.
_HOPELESS = 1.5  # Standard errors behind the leader.
_NO_MATTER = 0.002  # A line is dropped unless it could be this much better than the leader.
_WORTH_A_LONG_LOOK = 0.015  # While the stock is unseen, twice as many cards could turn next.
_LEAD_FOR_A_PLAYOUT = 0.002  # A larger budget screens lines that the network likes less.
_OWN_SHARE = 0.4  # Of a guided line's look. Only its own value has the toll in it.
_CONTENDER = 0.02  # How far behind a screened line may be, and still be played out.


def race(
    positions: Array,
    lines: Array,
    log_odds: Array,
    unseen: Array,
    budget: int,
    value: Value,
    tree: Tree,
    generator: np.random.Generator,
) -> int:
    """The index of the best line, after at most `budget` playouts. They come best first.

    A look at every card that could turn next picks the lines to play out. It has no luck in it,
    so it sorts many lines for the price of playing out a few.
    """
    own = 1 / (1 + np.exp(-log_odds))
    alive = np.flatnonzero(own >= own[0] - budget * _LEAD_FOR_A_PLAYOUT)
    least_doubt = _WORTH_A_LONG_LOOK if positions["unseen_stock"][0] else _NO_MATTER
    if len(alive) == 1 or own[0] * (1 - own[0]) < least_doubt:
        return 0
    rotations = max(len(unseen), 1)
    orders = orders_of(unseen, rotations, generator)
    looks = played_out(positions, lines[alive], orders, _LOOK, value, tree)
    if tree.toll:
        looks += _OWN_SHARE * (own[alive, None] - looks)
    means = looks.mean(axis=1)
    ranks = np.argsort(-means, kind="stable")[: max(budget // rotations, 1)]
    ranks = ranks[means[ranks] > means.max() - _CONTENDER]
    alive, chances = alive[ranks], looks[ranks]  # The look counts as a round of playouts.
    while len(alive) > 1 and budget >= len(alive) * rotations:
        new = played_out(positions, lines[alive], orders, _SMOOTHED, value, tree)
        budget -= new.size
        chances = np.hstack([chances, new])
        kept = _still_in_race(chances)
        alive, chances = alive[kept], chances[kept]
        if len(unseen) <= 2:
            break
        orders = orders_of(unseen, rotations, generator)
    return int(alive[chances.mean(axis=1).argmax()])


def _still_in_race(chances: Array) -> Array:
    means = chances.mean(axis=1)
    ahead = means.argmax()
    errors = (chances - chances[ahead]).std(axis=1) / np.sqrt(chances.shape[1])
    kept: Array = means + _HOPELESS * errors > means[ahead] + _NO_MATTER
    kept[ahead] = True
    return kept


def refined(
    positions: Array,
    actions: Array,
    own: Array,
    unseen: Array,
    count: int,
    value: Value,
    tree: Tree,
    generator: np.random.Generator,
) -> Array:
    """The network's `own` chance after each action, mixed with `count` playouts of it."""
    lines = np.column_stack([actions, np.full(len(actions), NO_MOVE)])
    orders = orders_of(unseen, count, generator)
    chances = played_out(positions, lines, orders, _PLAIN, value, tree)
    means: Array = (chances.sum(axis=1) + _OWN_VALUE * own) / (count + _OWN_VALUE)
    return means


def orders_of(unseen: Array, count: int, generator: np.random.Generator) -> Array:
    """Shuffles and their rotations, so that each card comes at each turn as often as any other."""
    size = max(len(unseen), 1)
    shuffles = generator.permuted(np.tile(unseen, (-(-count // size), 1)), axis=1)
    rotations = (np.arange(size)[:, None] + np.arange(len(unseen))) % size
    return np.concatenate(shuffles[:, rotations])[:count].copy()


def played_out(
    positions: Array, lines: Array, orders: Array, playout: Playout, value: Value, tree: Tree
) -> Array:
    """For each line and order, the chance of winning by one playout. A line ends with NO_MOVE."""
    chances = np.empty((len(lines), len(orders)))
    _play_out(positions, lines, orders, playout, value, tree, chances)
    return chances


@kernel(entry=True, allocates=True)
def _play_out(
    positions: Array,
    lines: Array,
    orders: Array,
    playout: Playout,
    value: Value,
    tree: Tree,
    chances: Array,
) -> None:
    trial, next_line = np.empty(1, POSITION), np.empty(LONGEST_LINE + 1, np.int64)
    for line in range(len(lines)):
        for order in range(len(orders)):
            copy_bytes(trial[0], positions[0], POSITION_SIZE)
            chances[line, order] = _play_on(
                trial[0], lines[line], orders[order], playout, value, tree, next_line
            )


@kernel(inline=True)
def _play_on(
    position: Position,
    line: Array,
    order: Array,
    playout: Playout,
    value: Value,
    tree: Tree,
    next_line: Array,
) -> float:
    turns, so_far, weight = playout.turns, 0.0, 1.0
    while True:
        _deal_next(position, order)
        for move in line:
            if move == NO_MOVE:
                break
            play_until_card_turns(position, move)
        _deal_next(position, order)
        if position.rules.passes == UNLIMITED and position.unseen_stock:
            turn_through_stock(position)
            _deal_next(position, order)
        while make_safe_moves(position):
            _deal_next(position, order)
        if is_sure_win(position):
            return so_far + weight
        end, _ = plan(position, playout.effort, value, tree)
        if end == ROOT:
            return so_far
        turns, line, odds = turns - 1, next_line, tree.nodes[end].log_odds
        chance = float(1 / (1 + np.exp(-odds)))
        if turns == 0 or abs(odds) > _SETTLED:
            return so_far + weight * chance
        so_far += weight * (1 - playout.td_lambda) * chance
        weight *= playout.td_lambda
        write_line(tree, end, next_line)


@kernel()
def _deal_next(position: Position, order: Array) -> None:
    """Put the next card of the order in every place where a card could turn up next.

    Lines that dig in different columns then meet the same cards, so less luck parts them.
    """
    first = 0
    while first < len(order) and position.cards[order[first]] != NOT_SEEN:
        first += 1
    for column in range(COLUMNS):
        index = position.face_down[column] - 1
        if index >= 0 and position.columns[column, index] == UNSEEN:
            position.deck[deck_index(column, index)] = order[first]
    for index in range(position.unseen_stock):
        position.deck[CARDS - position.unseen_stock + index] = order[first + index]
