"""How soon each card could be played if no other card turned up. Stored values depend on this.

It plays an easier game, in waves: every possible move is made at once, and no place is used up.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, CARDS, KINGS, next_to_bank, one_lower, only_if
from trigon_env.engine.legal import can_redeal, fitting, reachable_stock
from trigon_env.engine.state import CardSet, Integers, Large, Position, record_dtype
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit

NOW, NEXT, LATER, NEVER = range(4)
TIMES = 4


class When(Protocol):
    """The cards that something is true of by each time."""

    now: CardSet
    next: CardSet
    later: CardSet


WHEN = record_dtype(When)


class Prospects(Protocol):
    at_hand: Annotated[When, WHEN]  # On top of the waste or of a column.
    placeable: Annotated[When, WHEN]  # Wherever the card is, it has a place in the columns.
    bankable: Annotated[When, WHEN]
    gone: Annotated[When, WHEN]  # It has moved or been banked.
    space: Large  # When there is one.
    beneath: Annotated[Integers, np.int8, (CARDS,)]  # The caller's: what a column card lies on.


PROSPECTS = record_dtype(Prospects)


@kernel(inline=True)
def holds(cards: int, card: int) -> int:
    """1 or 0."""
    return cards >> card & 1


@kernel(inline=True)
def sets_of(when: When) -> tuple[int, int, int]:
    return when.now, when.next, when.later


@kernel(inline=True)
def time_in(sets: tuple[int, int, int], card: int) -> int:
    return NEVER - holds(sets[NOW], card) - holds(sets[NEXT], card) - holds(sets[LATER], card)


@kernel(inline=True)
def _note(when: When, wave: int, cards: int) -> None:
    if wave == NOW:
        when.now = cards
    if wave <= NEXT:
        when.next = cards
    when.later = cards


@kernel()
def look_ahead(position: Position, with_returns: bool, prospects: Prospects) -> None:
    rules, stock = position.rules, position.known_stock
    banked, places, movable = position.banked, position.tops, position.runs
    reachable = reachable_stock(position) & stock
    prospects.space = NOW if position.spaces else NEVER
    may_return = position.banked if with_returns else 0
    gone = wave = 0
    while True:
        placeable = fitting(rules, places)
        if prospects.space != NEVER:
            placeable |= (ALL_CARDS if rules.any_card_in_space else KINGS) & ~position.bottoms
        at_hand = reachable | places
        bankable = next_to_bank(banked)
        newly_banked = at_hand & bankable
        moving = (reachable | movable) & placeable
        leaving = (moving | newly_banked) & ~gone
        returning = may_return & ~one_lower(may_return) & placeable
        may_return ^= returning
        newly_placed = (moving & stock | returning) & ~places
        gone |= leaving
        _note(prospects.at_hand, wave, at_hand)
        _note(prospects.placeable, wave, placeable)
        _note(prospects.bankable, wave, bankable | banked)
        _note(prospects.gone, wave, gone)
        if not leaving | newly_banked | newly_placed:
            return
        wave += 1
        banked |= newly_banked
        places |= newly_placed
        if leaving & position.bottoms:
            prospects.space = min(prospects.space, min(wave, LATER))
        if leaving & stock and reachable != stock:
            reachable |= _shifted_into_reach(position, gone)
        leaving &= ~stock
        while leaving:
            freed = 1 << prospects.beneath[lowest_bit(leaving)] & ALL_CARDS
            leaving &= leaving - 1
            places |= freed
            movable |= freed


@kernel(inline=True)
def _shifted_into_reach(position: Position, gone: int) -> int:
    """The stock cards that come up if some of those in `gone` are taken."""
    cards = taken = shift = previous = 0
    another_pass = can_redeal(position)
    for index in range(position.stock_size - position.unseen_stock):
        card = position.stock[index]
        shift = shift + 1 if shift + 1 < position.rules.draw else 0
        is_gone = holds(gone, card)
        cards |= only_if(another_pass & (taken >= shift), 1 << card)
        cards |= only_if(is_gone != 0, previous)  # Taking a card uncovers the one before it.
        taken += is_gone
        previous = 1 << card
    return cards
