"""A win of the search, played out under the engine's own rules.

This adds the moves among the loose cards, which the search only counted on.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, NO_CARD
from trigon_env.engine.legal import (
    legal_cards,
    reachable_stock,
)
from trigon_env.engine.play import play, see_stock_to
from trigon_env.engine.rearranging import move_toward
from trigon_env.engine.state import (
    FIRST_BUILD,
    FOUNDATION,
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Array,
    Integers,
    Large,
    Position,
    block_and_card,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.solver.moves import last_tried
from trigon_env.solver.outline import PLACE, card_and_kind
from trigon_env.solver.search import MAX_DEPTH

# A move may need four others to empty a column, and one to clear its card.
_MAX_ACTIONS = 6 * MAX_DEPTH


class Replay(Protocol):
    position: Annotated[Position, POSITION]
    length: Large
    actions: Annotated[Integers, np.int16, (_MAX_ACTIONS,)]


REPLAY = record_dtype(Replay)


@kernel()
def replays_to_a_win(replay: Replay, start: Position, line: Array) -> bool:
    position = replay.position
    copy_bytes(position, start, POSITION_SIZE)
    see_stock_to(position, position.stock_size)
    replay.length = 0
    for frame in line:
        card, kind = card_and_kind(last_tried(frame))
        goal, moved = FIRST_BUILD if kind == PLACE else FOUNDATION, NO_CARD
        while moved != card:
            action = move_toward(position, goal, card, frame.outline.loose)
            if action == NO_MOVE:
                return False
            block, moved = block_and_card(action)
            if not legal_cards(position, block, reachable_stock(position)) >> moved & 1:
                return False
            play(position, action)
            replay.actions[replay.length] = action
            replay.length += 1
            if block != goal == FOUNDATION:
                moved = NO_CARD  # The card may move with its whole column before it is banked.
    return position.banked == ALL_CARDS
