"""When a game is stuck. Nothing here depends on which card is where among the unseen."""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, NO_CARD
from trigon_env.engine.compiler import kernel
from trigon_env.engine.intrinsics import copy_bytes, lowest_bit
from trigon_env.engine.legal import legal_cards, reachable_stock
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import hash_columns, legal_cards_using, uncovered_by_split
from trigon_env.engine.state import (
    COLUMNS,
    FOUNDATION,
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Large,
    Position,
    action_for,
    record_dtype,
)


class _Arrangement(Protocol):
    position: Annotated[Position, POSITION]
    key: Large
    must_use: Large
    first_move: Large


_ARRANGEMENT = record_dtype(_Arrangement)


@kernel(paste=True)
def is_over(position: Position) -> bool:
    if position.unseen_stock:
        return False
    if position.rules.trigon_like:
        offered = position.known_stock
        return not legal_cards(position, FOUNDATION, offered) | legal_cards(position, 1, offered)
    return position.banked == ALL_CARDS or is_stuck(position)


@kernel()
def is_stuck(position: Position) -> bool:
    offered = reachable_stock(position)
    if can_progress_at_once(position, offered):
        return False
    for block in range(1, position.rules.blocks):
        if legal_cards(position, block, 0):
            return way_forward(position, offered) == NO_MOVE
    return True


@kernel()
def can_progress_at_once(position: Position, offered: int) -> bool:
    """Whether one move banks a card, turns a card or takes one from the stock."""
    if legal_cards(position, FOUNDATION, offered):
        return True
    makes_progress = offered
    card_to_turn = False
    for column in range(COLUMNS - 1, -1, -1):
        face_down = position.face_down[column]
        if face_down or (card_to_turn and position.rules.fill_from_right):
            makes_progress |= 1 << position.columns[column, face_down]
            card_to_turn = True
    for block in range(1, position.rules.blocks):
        if legal_cards(position, block, offered) & makes_progress:
            return True
    return False


@kernel(allocates=True)
def way_forward(position: Position, offered: int) -> int:
    """The first move of a shortest rearrangement that allows progress, or NO_MOVE.

    For positions where no single move makes progress.
    """
    queue = np.empty(16, _ARRANGEMENT)
    copy_bytes(queue[0].position, position, POSITION_SIZE)
    queue[0].key = hash_columns(position) + NO_CARD
    queue[0].must_use = NO_CARD
    done, found = 0, 1
    while done < found:
        for block in range(1, position.rules.blocks):
            cards = legal_cards_using(queue[done].position, block, 0, queue[done].must_use)
            while cards:
                card = lowest_bit(cards)
                cards &= cards - 1
                if found == len(queue):
                    longer = np.empty(2 * found, _ARRANGEMENT)
                    copy_bytes(longer, queue, found * queue.itemsize)
                    queue = longer
                before, after = queue[done], queue[found]
                copy_bytes(after.position, before.position, POSITION_SIZE)
                after.must_use = uncovered_by_split(before.position, card)
                action = action_for(block, card)
                after.first_move = before.first_move if done else action
                play(after.position, action)
                if can_progress_at_once(after.position, offered):
                    return int(after.first_move)
                after.key = hash_columns(after.position) + after.must_use
                earlier = 0
                while queue[earlier].key != after.key:
                    earlier += 1
                if earlier == found:
                    found += 1
        done += 1
    return NO_MOVE
