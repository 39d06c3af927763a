"""When a game is stuck. Nothing here depends on which card is where among the unseen."""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, NO_CARD
from trigon_env.engine.legal import legal_cards, reachable_stock
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import (
    hash_columns,
    legal_cards_using,
    space_is_wanted,
    uncovered_by_split,
    uncovering_heads,
)
from trigon_env.engine.state import (
    FOUNDATION,
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Array,
    Large,
    Position,
    Table,
    action_for,
    record_dtype,
)
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, lowest_bit


class _Arrangement(Protocol):
    position: Annotated[Position, POSITION]
    key: Large
    children: Annotated[Table, np.int32, (2,)]  # In a binary tree of the keys; 0 is none.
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
    makes_progress = offered if position.rules.face_up else offered | uncovering_heads(position)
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
    queue[0].must_use = NO_CARD
    _is_new(queue, 0)
    done, found = 0, 1
    while done < found:
        can_wait = queue[done].position.bottoms
        if space_is_wanted(queue[done].position, offered):
            can_wait = 0
        for block in range(1, position.rules.blocks):
            cards = legal_cards_using(queue[done].position, block, 0, queue[done].must_use)
            cards &= ~can_wait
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
                if _is_new(queue, found):
                    found += 1
        done += 1
    return NO_MOVE


@kernel()
def _is_new(queue: Array, index: int) -> bool:
    """Enter an arrangement in the tree of earlier ones, which random keys keep shallow."""
    new = queue[index]
    new.key = _arrangement_key(new.position) + new.must_use
    new.children[0] = new.children[1] = 0
    node = queue[0]
    while node.key != new.key:
        side = int(new.key > node.key)
        if node.children[side] == 0:
            node.children[side] = index
            return True
        node = queue[node.children[side]]
    return False


@kernel(inline=True)
def _arrangement_key(position: Position) -> int:
    """A hash that arrangements share only if both allow progress or neither does.

    Cards such as the two red eights take the same cards, so a run can cross from one to the other
    whenever one is free, and it never matters which it lies on. Building on any other suit is the
    one way to build in which that fails.
    """
    if position.rules.parents == 3:
        return hash_columns(position)
    return random_bits(random_bits(position.runs, position.heads), position.bottoms)
