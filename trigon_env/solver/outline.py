"""A position as the search holds it: which cards are where, but not which card a run lies on.

A move is a card and a kind. It banks the card, or makes it *loose*: lying on some card that it
fits, or in a space. Moves among the loose cards are left out, since `places` counts on them, and so
are draws, since a move may name any stock card that drawing can reach.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import CARDS, KING, NO_CARD, RANKS, UNSEEN
from trigon_env.engine.legal import fitting
from trigon_env.engine.state import (
    COLUMNS,
    RULES,
    STOCK,
    UNLIMITED,
    CardSet,
    Integers,
    Large,
    PackedRules,
    Position,
    Small,
    deck_index,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit

PLACE, BANK = range(2)
MOVE_BITS = 7


class Dealt(Protocol):
    """What stays the same throughout a search."""

    rules: Annotated[PackedRules, RULES]
    # For each card that heads a run, or will when it is uncovered.
    next_head: Annotated[Integers, np.int8, (CARDS,)]  # Of the run beneath it, or NO_CARD.
    depth: Annotated[Integers, np.int8, (CARDS,)]  # How many cards lie beneath it.
    riders: Annotated[Integers, np.int64, (CARDS,)]  # The rest of its run.
    # For each stock card.
    earlier: Annotated[Integers, np.int64, (CARDS,)]  # The cards that are drawn before it.
    every_draw: Large  # The bits 0, draw, 2 * draw and so on.


class Outline(Protocol):
    loose: CardSet
    heads: CardSet  # The cards whose run cannot leave and come back.
    banked: CardSet
    reserve: CardSet  # The stock cards that are at hand whatever the draws.
    stock: CardSet  # The others.
    order: Annotated[Integers, np.int8, (STOCK,)]  # Of `stock`, waste first. An index is a *slot*.
    head_in: Annotated[Integers, np.int8, (COLUMNS,)]  # NO_CARD in a free column.
    next_in: Annotated[Integers, np.int8, (COLUMNS,)]
    free_columns: Small  # Empty, or holding loose cards alone.
    waste_size: Small
    redeals: Small


DEALT_CARDS, OUTLINE = record_dtype(Dealt), record_dtype(Outline)
OUTLINE_SIZE = OUTLINE.itemsize


@kernel(inline=True)
def move_for(card: int, kind: int) -> int:
    return card << 1 | kind


@kernel(inline=True)
def card_and_kind(move: int) -> tuple[int, int]:
    return move >> 1, move & 1


@kernel()
def read_position(dealt: Dealt, outline: Outline, position: Position) -> None:
    """Take in a position, hidden cards included. `dealt.rules` is set already."""
    outline.loose = outline.heads = outline.reserve = outline.stock = outline.free_columns = 0
    outline.banked = position.banked
    for column in range(COLUMNS):
        head = beneath = NO_CARD
        for index in range(position.heights[column]):
            card = position.columns[column, index]
            if card == UNSEEN:
                card = position.deck[deck_index(column, index)]
            on_face_up_card = index > position.face_down[column]
            if on_face_up_card and fitting(dealt.rules, 1 << beneath) >> card & 1:
                dealt.riders[head] |= 1 << card
            else:
                dealt.next_head[card], dealt.depth[card], dealt.riders[card] = head, index, 0
                head = card
            beneath = card
        outline.next_in[column] = head
        _uncover(dealt, outline, column)
    _loosen_whole_columns(dealt.rules, outline)

    for slot in range(position.stock_size):
        card = position.stock[slot]
        if card == UNSEEN:
            card = position.deck[CARDS - position.stock_size + slot]
        outline.order[slot], dealt.earlier[card] = card, outline.stock
        outline.stock |= 1 << card
    outline.waste_size = position.waste_size
    outline.redeals = 0 if dealt.rules.passes == UNLIMITED else position.redeals
    dealt.every_draw = 0
    for cards in range(0, STOCK + 1, dealt.rules.draw):
        dealt.every_draw |= 1 << cards
    if dealt.rules.stock_is_reserve:
        put_at_hand(outline, 0)


@kernel(inline=True)
def put_at_hand(outline: Outline, first_slot: int) -> None:
    """Move the stock's cards from this slot on to the reserve."""
    cards = cards_in(outline, all_slots(outline) >> first_slot << first_slot)
    outline.stock ^= cards
    outline.reserve |= cards
    outline.waste_size = min(outline.waste_size, first_slot)


@kernel(inline=True)
def all_slots(outline: Outline) -> int:
    return (1 << count_bits(outline.stock)) - 1


@kernel(inline=True)
def slot_of(dealt: Dealt, outline: Outline, card: int) -> int:
    return count_bits(outline.stock & dealt.earlier[card])


@kernel(inline=True)
def cards_in(outline: Outline, slots: int) -> int:
    cards = 0
    while slots:
        cards |= 1 << outline.order[lowest_bit(slots)]
        slots &= slots - 1
    return cards


@kernel(inline=True)
def slots_from(dealt: Dealt, outline: Outline, waste_size: int) -> int:
    """The slots that are on top of the waste at some time in the rest of a pass."""
    slots = all_slots(outline)
    last = slots ^ slots >> 1
    return dealt.every_draw << waste_size >> 1 & slots | last


@kernel(inline=True)
def has_another_pass(dealt: Dealt, outline: Outline) -> bool:
    return dealt.rules.passes == UNLIMITED or outline.redeals > 0


@kernel(inline=True)
def offered_slots(dealt: Dealt, outline: Outline) -> int:
    slots = slots_from(dealt, outline, outline.waste_size)
    return slots | slots_from(dealt, outline, 0) if has_another_pass(dealt, outline) else slots


@kernel(inline=True)
def make_move(dealt: Dealt, outline: Outline, move: int) -> None:
    card, kind = card_and_kind(move)
    bit = 1 << card
    if outline.stock & bit:
        _take_from_stock(dealt, outline, card)
    elif outline.heads & bit:
        _vacate(dealt, outline, card)
    outline.reserve &= ~bit
    if kind == BANK:
        outline.loose, outline.banked = outline.loose & ~bit, outline.banked | bit
    else:
        outline.loose, outline.banked = outline.loose | bit, outline.banked & ~bit


@kernel(inline=True)
def _take_from_stock(dealt: Dealt, outline: Outline, card: int) -> None:
    slot = slot_of(dealt, outline, card)
    if outline.redeals and not slots_from(dealt, outline, outline.waste_size) >> slot & 1:
        outline.redeals -= 1
    outline.stock ^= 1 << card
    outline.waste_size = slot
    for later in range(slot, count_bits(outline.stock)):
        outline.order[later] = outline.order[later + 1]


@kernel(inline=True)
def _vacate(dealt: Dealt, outline: Outline, head: int) -> None:
    column = 0
    while outline.head_in[column] != head:
        column += 1
    if dealt.rules.fill_from_right:
        last = _last_column_with_more(outline)
        while column < last and outline.next_in[column] == NO_CARD:
            outline.head_in[column] = outline.head_in[column + 1]
            column += 1
    outline.heads ^= 1 << head
    _uncover(dealt, outline, column)
    if outline.next_in[column] == NO_CARD:
        _loosen_whole_columns(dealt.rules, outline)


@kernel(inline=True)
def _uncover(dealt: Dealt, outline: Outline, column: int) -> None:
    head = outline.head_in[column] = outline.next_in[column]
    if head == NO_CARD:
        outline.free_columns += 1
    else:
        outline.next_in[column] = dealt.next_head[head]
        outline.heads |= 1 << head
        outline.loose |= dealt.riders[head]


@kernel(inline=True)
def _last_column_with_more(outline: Outline) -> int:
    column = COLUMNS - 1
    while column >= 0 and outline.next_in[column] == NO_CARD:
        column -= 1
    return column


@kernel()
def _loosen_whole_columns(rules: PackedRules, outline: Outline) -> None:
    """A run alone in its column is loose if a space takes it, and its leaving turns no card."""
    first = _last_column_with_more(outline) + 1 if rules.fill_from_right else 0
    for column in range(first, COLUMNS):
        head = outline.head_in[column]
        alone = head != NO_CARD and outline.next_in[column] == NO_CARD
        if alone and (rules.any_card_in_space or head % RANKS == KING):
            outline.head_in[column] = NO_CARD
            outline.heads ^= 1 << head
            outline.loose |= 1 << head
            outline.free_columns += 1
