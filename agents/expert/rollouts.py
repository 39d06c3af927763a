"""Games played on by a quick planner, over many orders of the unseen cards."""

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
    Array,
    Position,
    deck_index,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes

TO_THE_END = -1  # As a number of turned cards.

_SETTLED = 4.5  # Log-odds beyond which a playout stops, at the network's word.


def orders_of(unseen: Array, count: int, generator: np.random.Generator) -> Array:
    """Shuffles and their rotations, so that each card comes at each turn as often as any other."""
    size = max(len(unseen), 1)
    shuffles = generator.permuted(np.tile(unseen, (-(-count // size), 1)), axis=1)
    rotations = (np.arange(size)[:, None] + np.arange(len(unseen))) % size
    return np.concatenate(shuffles[:, rotations])[:count].copy()


@kernel(entry=True, allocates=True)
def roll_out(
    positions: Array,
    lines: Array,
    orders: Array,
    turns: int,
    effort: Effort,
    value: Value,
    tree: Tree,
    chances: Array,
) -> None:
    """For each line and order: the chance of winning after the line and `turns` more plans.

    A line ends with NO_MOVE.
    """
    trial, room = np.empty(1, POSITION), np.empty(LONGEST_LINE + 1, np.int64)
    for line in range(len(lines)):
        for order in range(len(orders)):
            copy_bytes(trial[0], positions[0], POSITION_SIZE)
            chances[line, order] = _play_on(
                trial[0], lines[line], orders[order], turns, effort, value, tree, room
            )


@kernel(inline=True)
def _play_on(
    position: Position,
    line: Array,
    order: Array,
    turns: int,
    effort: Effort,
    value: Value,
    tree: Tree,
    room: Array,
) -> float:
    _deal_next(position, order)
    turn_through_stock(position)
    while True:
        _deal_next(position, order)
        for move in line:
            if move == NO_MOVE:
                break
            play_until_card_turns(position, move)
        _deal_next(position, order)
        while make_safe_moves(position):
            _deal_next(position, order)
        if is_sure_win(position):
            return 1.0
        end, _ = plan(position, effort, value, tree)
        if end == ROOT:
            return 0.0
        turns, line, odds = turns - 1, room, tree.nodes[end].log_odds
        if turns == 0 or abs(odds) > _SETTLED:
            return float(1 / (1 + np.exp(-odds)))
        write_line(tree, end, room)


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
