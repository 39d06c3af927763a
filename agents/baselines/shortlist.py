"""The moves among which `greedy`, `heuristic`, `search` and `useful_moves_only` choose.

A move on the shortlist makes progress, or allows progress next and leaves no way to put it off for
ever. The list is narrower than the mask of useful mode, and frozen: stored policies depend on it.
Games with returns, which it predates, take that mask instead.
"""

import numpy as np

from trigon_env.engine.card_sets import next_to_bank
from trigon_env.engine.decisions import draw_is_offered, offered_stock
from trigon_env.engine.legal import fitting, legal_cards, placeable_cards
from trigon_env.engine.rearranging import card_beneath, space_is_wanted, uncovering_heads
from trigon_env.engine.state import (
    DECISIONS,
    DRAW,
    FOUNDATION,
    Array,
    Integers,
    Position,
    action_for,
)
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.engine.ways import way_to_progress
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit


def shortlisted_masks(positions: Array, masks: Array) -> Array:
    """Each mask without the moves that are not on the shortlist, unless that leaves it empty."""
    listed = np.zeros_like(masks)
    _mark_shortlists(positions, listed)
    listed &= masks
    return np.where(listed.any(axis=1, keepdims=True), listed, masks)


@kernel(entry=True, allocates=True)
def _mark_shortlists(positions: Array, listed: Array) -> None:
    moves = np.empty(MAX_MOVES, np.int64)
    for row in range(len(positions)):
        for index in range(write_shortlist(positions[row], moves)):
            listed[row, moves[index]] = True


@kernel()
def write_shortlist(position: Position, moves: Integers) -> int:
    """Write these moves of decisions mode, and return their number: 0 at the end."""
    rules = position.rules
    if rules.returns:
        return list_useful_moves(position, moves)
    offered = offered_stock(position, DECISIONS)
    uncovering = uncovering_heads(position)
    movable = placeable_cards(position, 0)
    columns_can_progress = (legal_cards(position, FOUNDATION, 0) | movable & uncovering) != 0

    listed = offered | uncovering
    # Where any card takes a space, emptying a column could undo a split.
    if space_is_wanted(position, offered) and not (
        rules.any_card_in_space and columns_can_progress
    ):
        listed |= position.bottoms
    splits = 0 if columns_can_progress else movable & ~position.heads
    while splits:
        card = lowest_bit(splits)
        splits &= splits - 1
        freed = 1 << card_beneath(position, card)
        if freed & next_to_bank(position.banked) or fitting(rules, freed) & uncovering:
            listed |= 1 << card

    count = 0
    for block in range(rules.blocks):
        cards = legal_cards(position, block, offered) & (-1 if block == FOUNDATION else listed)
        while cards:
            moves[count] = action_for(block, lowest_bit(cards))
            cards &= cards - 1
            count += 1
    if draw_is_offered(position, DECISIONS):
        moves[count] = DRAW
        return count + 1
    if count == 0 and movable:
        moves[0] = way_to_progress(position, offered)
        return int(moves[0] > DRAW)
    return count
