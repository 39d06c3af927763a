"""The moves that the search may skip, and why that loses no win."""

from trigon_env.engine.card_sets import ALL_CARDS, NO_CARD, next_to_bank, one_higher
from trigon_env.engine.legal import carrying, fitting
from trigon_env.engine.state import NO_MOVE, PackedRules
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit
from trigon_env.solver.kings import spread_up
from trigon_env.solver.outline import (
    BANK,
    PLACE,
    Dealt,
    Outline,
    all_slots,
    card_and_kind,
    cards_in,
    move_for,
)


@kernel(inline=True)
def settled_cards(rules: PackedRules, banked: int) -> int:
    """The cards that need never lie in a column again, since they are banked or can be next.

    All that could be built on one is settled too, and is banked instead. With returns that must
    hold of every card beneath it on its foundation, since those could come back.
    """
    settled = banked | next_to_bank(banked)
    while True:
        fewer = settled & ~carrying(rules, ALL_CARDS & ~settled)
        fewer = spread_up(fewer) if rules.returns else fewer | banked
        if fewer == settled:
            return settled
        settled = fewer


@kernel(inline=True)
def forced_move(dealt: Dealt, outline: Outline, settled: int, clearable: int) -> int:
    """A move so harmless that no other need be tried, or NO_MOVE."""
    rules = dealt.rules
    # With filling from the right, it may matter when a head leaves.
    heads = outline.heads if rules.trigon_like or not rules.fill_from_right else 0
    at_hand = (outline.loose | heads) & clearable | outline.reserve
    # The top of the waste and the card after it leave without any other card being passed. But
    # where lines can loop, positions that share an entry in the table must share their moves.
    if rules.draw == 1 and not rules.returns:
        at_hand |= cards_in(outline, 0b11 << outline.waste_size >> 1 & all_slots(outline))
    if at_hand & settled:
        return move_for(lowest_bit(at_hand & settled), BANK)
    if rules.parents > 1:
        return NO_MOVE
    # No other card fits there, and the card beneath cannot be banked before this one.
    cards = (heads | outline.reserve) & fitting(rules, outline.loose | outline.heads)
    return move_for(lowest_bit(cards), PLACE) if cards else NO_MOVE


@kernel(inline=True)
def cards_that_can_wait(rules: PackedRules, outline: Outline, settled: int) -> int:
    """The cards that are as much at hand where they are, and in a column only make a place.

    They are the reserve, and each banked card that covers no card that might come back.
    """
    if rules.any_card_in_space:
        return 0
    return outline.reserve | outline.banked & one_higher(settled)


@kernel(inline=True)
def only_makes_a_place(dealt: Dealt, outline: Outline, settled: int, move: int) -> bool:
    """Whether a move can wait until just before the first move that needs the place it makes.

    No move needs more than one new place, so such moves form a chain in which each allows the
    next. That fails where a space takes any card, since a card can then be parked for another.
    """
    card, kind = card_and_kind(move)
    if kind == BANK:
        return False
    if outline.heads >> card & 1:
        return dealt.next_head[card] == NO_CARD and not dealt.rules.fill_from_right
    return cards_that_can_wait(dealt.rules, outline, settled) >> card & 1 != 0


@kernel(inline=True)
def leading_somewhere(rules: PackedRules, waiting: int, placeable: int, wanted: int) -> int:
    """The `waiting` cards from which a chain of them could lead down to a `wanted` card."""
    found = newest = waiting & wanted
    while newest:
        newest = waiting & carrying(rules, newest & ~placeable) & ~found
        found |= newest
    return found
