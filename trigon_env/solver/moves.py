"""The moves that the search tries from a position, best last."""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import next_to_bank, one_lower
from trigon_env.engine.legal import carrying, fitting
from trigon_env.engine.state import COLUMNS, STOCK, CardSet, Integers, Large, record_dtype
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit
from trigon_env.solver.ordering import promise
from trigon_env.solver.outline import (
    BANK,
    MOVE_BITS,
    OUTLINE,
    PLACE,
    Dealt,
    Outline,
    cards_in,
    move_for,
    offered_slots,
)
from trigon_env.solver.pruning import cards_that_can_wait, leading_somewhere

_MAX_MOVES = COLUMNS + STOCK + 8  # Four cards can be banked, and four come back.


class Frame(Protocol):
    """A position on the line that the search follows."""

    outline: Annotated[Outline, OUTLINE]
    settled: CardSet
    # The legal moves, or none if one is forced. Until they are listed, those that a chain bars.
    can_place: CardSet
    can_bank: CardSet
    noted: Large  # In the table.
    untried: Large
    moves: Annotated[Integers, np.int32, (_MAX_MOVES,)]  # Promise, then move.


FRAME = record_dtype(Frame)


@kernel(inline=True)
def last_tried(frame: Frame) -> int:
    return frame.moves[frame.untried] & (1 << MOVE_BITS) - 1


@kernel(inline=True)
def list_moves(dealt: Dealt, frame: Frame, placeable: int, clearable: int, seed: int) -> None:
    outline, rules = frame.outline, dealt.rules
    shown, to_bank = outline.loose | outline.heads, next_to_bank(outline.banked)
    offered = outline.reserve | cards_in(outline, offered_slots(dealt, outline))
    returnable = outline.banked & ~one_lower(outline.banked) if rules.returns else 0
    at_hand = (outline.heads | offered | returnable) & ~frame.settled
    can_place, can_bank = at_hand & placeable, to_bank & (shown & clearable | offered)
    places, banks = can_place & ~frame.can_place, can_bank & ~frame.can_bank
    frame.can_place, frame.can_bank = can_place, can_bank

    waiting = at_hand & cards_that_can_wait(rules, outline, frame.settled)
    if places & waiting:
        in_the_way = fitting(rules, to_bank & shown & ~clearable)
        wanted = carrying(rules, at_hand & ~waiting & ~placeable | in_the_way)
        places &= ~waiting | leading_somewhere(rules, waiting, placeable, wanted)

    for kind, cards in ((PLACE, places), (BANK, banks)):
        while cards:
            move = move_for(lowest_bit(cards), kind)
            cards &= cards - 1
            _insert(frame, promise(dealt, outline, move, placeable, seed) << MOVE_BITS | move)


@kernel(inline=True)
def _insert(frame: Frame, move: int) -> None:
    index = frame.untried
    while index and frame.moves[index - 1] > move:
        frame.moves[index] = frame.moves[index - 1]
        index -= 1
    frame.moves[index] = move
    frame.untried += 1
