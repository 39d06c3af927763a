"""The moves that get somewhere. Whichever of them a player picks, its game cannot go in circles.

A useful move makes progress, or allows progress next and leaves no way to put it off for ever.
"""

import numpy as np

from trigon_env.engine.card_sets import next_to_bank
from trigon_env.engine.decisions import draw_is_offered, offered_stock
from trigon_env.engine.endings import way_forward
from trigon_env.engine.legal import fitting, legal_cards
from trigon_env.engine.rearranging import card_beneath, space_is_wanted, uncovering_heads
from trigon_env.engine.state import (
    DECISIONS,
    DRAW,
    FOUNDATION,
    Array,
    Position,
    Table,
    action_for,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit

MAX_MOVES = 96


def useful_masks(positions: Array, masks: Array) -> Array:
    """Each mask without the moves that are not useful, unless that would leave it empty."""
    useful = np.zeros_like(masks)
    _mark_useful(positions, useful)
    useful &= masks
    return np.where(useful.any(axis=1, keepdims=True), useful, masks)


@kernel(entry=True, allocates=True)
def _mark_useful(positions: Array, useful: Array) -> None:
    moves = np.empty(MAX_MOVES, np.int64)
    for row in range(len(positions)):
        for index in range(list_useful_moves(positions[row], moves)):
            useful[row, moves[index]] = True


@kernel()
def list_useful_moves(position: Position, moves: Table) -> int:
    """Write the useful moves of decisions mode, and return their number: 0 at the end."""
    rules = position.rules
    offered = offered_stock(position, DECISIONS)
    uncovering = uncovering_heads(position)
    movable = 0
    for block in range(1, rules.blocks):
        movable |= legal_cards(position, block, 0)
    columns_can_progress = (legal_cards(position, FOUNDATION, 0) | movable & uncovering) != 0

    useful = offered | uncovering
    # Where any card takes a space, emptying a column could undo a split.
    if space_is_wanted(position, offered) and not (
        rules.any_card_in_space and columns_can_progress
    ):
        useful |= position.bottoms
    splits = 0 if columns_can_progress else movable & position.runs & ~position.heads
    while splits:
        card = lowest_bit(splits)
        splits &= splits - 1
        freed = 1 << card_beneath(position, card)
        if freed & next_to_bank(position.banked) or fitting(rules, freed) & uncovering:
            useful |= 1 << card

    count = 0
    for block in range(rules.blocks):
        cards = legal_cards(position, block, offered) & (-1 if block == FOUNDATION else useful)
        while cards:
            moves[count] = action_for(block, lowest_bit(cards))
            cards &= cards - 1
            count += 1
    if draw_is_offered(position, DECISIONS):
        moves[count] = DRAW
        return count + 1
    if count == 0 and movable:
        moves[0] = way_forward(position, offered)
        return int(moves[0] > DRAW)
    return count
