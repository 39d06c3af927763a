"""Positions that are lost even if no move had a cost."""

from trigon_env.engine.card_sets import ALL_CARDS, NO_CARD
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit
from trigon_env.solver.kings import spread_up
from trigon_env.solver.outline import (
    Dealt,
    Outline,
    all_slots,
    cards_in,
    has_another_pass,
    offered_slots,
)
from trigon_env.solver.places import count_places


@kernel()
def is_dead_end(dealt: Dealt, outline: Outline) -> bool:
    """Whether some card could never be banked, even if every move kept all others possible.

    The sets here only grow: a card that has been shown stays a place to build on, and only the
    cards that are loose now take up places, until they could be banked. So they hold all that any
    line of play could reach.
    """
    rules = dealt.rules
    if rules.fill_from_right:
        return False  # A refill uncovers cards in other ways.
    heads, banked, free_columns = outline.heads, outline.banked, outline.free_columns
    shown = outline.loose | heads
    reached, taken, every_slot = offered_slots(dealt, outline), 0, all_slots(outline)
    offered = outline.reserve | cards_in(outline, reached)
    while heads or reached != every_slot:
        before = (shown, banked, heads, reached)
        placeable, clearable = count_places(rules, outline.loose & ~banked, shown, free_columns)
        banked = spread_up(banked | shown & clearable | offered)
        shown |= placeable & (offered | banked if rules.returns else offered)

        leaving = heads & (placeable | banked)
        heads ^= leaving
        while leaving:
            head = dealt.next_head[lowest_bit(leaving)]
            leaving &= leaving - 1
            if head == NO_CARD:
                free_columns += 1
            else:
                heads |= 1 << head
                shown |= 1 << head | dealt.riders[head]

        if reached != every_slot:
            taken |= _slots_holding(outline, reached & ~taken, shown | banked)
            new = _slots_opened_by(dealt, outline, taken) & every_slot & ~reached
            reached |= new
            offered |= cards_in(outline, new)
        if before == (shown, banked, heads, reached):
            return banked != ALL_CARDS
    return False


@kernel(inline=True)
def _slots_holding(outline: Outline, slots: int, cards: int) -> int:
    holding = 0
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        holding |= (cards >> outline.order[slot] & 1) << slot
    return holding


@kernel(inline=True)
def _slots_opened_by(dealt: Dealt, outline: Outline, taken: int) -> int:
    """Taking a card shows the one before it, and shifts all later ones in the next pass."""
    opened = taken >> 1
    if has_another_pass(dealt, outline):
        for shift in range(1, dealt.rules.draw):
            if not taken:
                break
            later = -1 << lowest_bit(taken) + 1
            opened |= dealt.every_draw << dealt.rules.draw - 1 + shift & later
            taken &= taken - 1
    return opened
