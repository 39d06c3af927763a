"""A win of the search, played out under the engine's own rules.

This adds the moves among the loose cards, which the search only counted on.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, NO_CARD
from trigon_env.engine.legal import (
    carrying,
    fitting,
    fitting_in_block,
    legal_cards,
    reachable_stock,
)
from trigon_env.engine.play import play, see_stock_to
from trigon_env.engine.state import (
    FIRST_BUILD,
    FOUNDATION,
    IN_COLUMN,
    POSITION,
    POSITION_SIZE,
    Array,
    Large,
    Position,
    Small,
    Table,
    action_for,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, lowest_bit
from trigon_env.solver.moves import last_tried
from trigon_env.solver.outline import PLACE, card_and_kind
from trigon_env.solver.search import MAX_DEPTH

# A move may need four others to empty a column, and one to clear its card.
_MAX_ACTIONS = 6 * MAX_DEPTH


class Replay(Protocol):
    position: Annotated[Position, POSITION]
    legal: Small
    length: Large
    actions: Annotated[Table, np.int16, (_MAX_ACTIONS,)]


REPLAY = record_dtype(Replay)


@kernel()
def replays_to_a_win(replay: Replay, start: Position, line: Array) -> bool:
    position = replay.position
    copy_bytes(position, start, POSITION_SIZE)
    see_stock_to(position, position.stock_size)
    replay.legal, replay.length = True, 0
    for frame in line:
        card, kind = card_and_kind(last_tried(frame))
        if kind == PLACE:
            _place(replay, card, 0, frame.outline.loose)
        else:
            if (position.runs & ~position.tops) >> card & 1:
                _place(replay, _card_on(position, card), 1 << card, frame.outline.loose)
            _act(replay, FOUNDATION, card)
    return replay.legal != 0 and position.banked == ALL_CARDS


@kernel()
def _place(replay: Replay, card: int, keep_clear: int, loose: int) -> None:
    """Move a card onto another that is not in `keep_clear`, or else into a space."""
    position = replay.position
    if _build(replay, card, keep_clear):
        return
    whole_columns = position.bottoms & loose
    while whole_columns and not position.spaces:
        _build(replay, lowest_bit(whole_columns), keep_clear)
        whole_columns &= whole_columns - 1
    _act(replay, position.rules.space_block, card)


@kernel()
def _build(replay: Replay, card: int, keep_clear: int) -> bool:
    """Move a card onto another, after any moves of its rivals that this needs, if it can be."""
    position, mover = replay.position, NO_CARD
    while mover != card and replay.legal:
        targets = position.tops & ~keep_clear
        mover = _first_to_move(position, card, targets, keep_clear)
        if mover == NO_CARD:
            return False
        block = FIRST_BUILD
        while not fitting_in_block(position.rules, block, targets) >> mover & 1:
            block += 1
        _act(replay, block, mover)
    return True


@kernel(inline=True)
def _first_to_move(position: Position, card: int, targets: int, passed_over: int) -> int:
    """The card itself if a target takes it; else the nearest rival that can give way to it."""
    movers = 1 << card
    while movers:
        ready = movers & fitting(position.rules, targets)
        if ready:
            return lowest_bit(ready)
        covered = carrying(position.rules, movers) & position.runs & ~passed_over
        passed_over |= covered
        movers = 0
        while covered:
            movers |= 1 << _card_on(position, lowest_bit(covered))
            covered &= covered - 1
    return NO_CARD


@kernel(inline=True)
def _card_on(position: Position, card: int) -> int:
    column = position.cards[card] - IN_COLUMN
    index = position.heights[column] - 1
    while position.columns[column, index - 1] != card:
        index -= 1
    return position.columns[column, index]


@kernel()
def _act(replay: Replay, block: int, card: int) -> None:
    position = replay.position
    replay.legal &= legal_cards(position, block, reachable_stock(position)) >> card & 1
    if replay.legal:
        replay.actions[replay.length] = action_for(block, card)
        play(position, replay.actions[replay.length])
        replay.length += 1
