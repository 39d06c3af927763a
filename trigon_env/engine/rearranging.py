"""Moves that only rearrange the columns, and how a search keeps their number down."""

from trigon_env.engine.card_sets import ALL_CARDS, KINGS, NO_CARD, only_if
from trigon_env.engine.legal import carrying, fit_for_space, fitting, fitting_in_block, legal_cards
from trigon_env.engine.play import column_of
from trigon_env.engine.state import (
    COLUMNS,
    FIRST_BUILD,
    FOUNDATION,
    MAX_HEIGHT,
    NO_MOVE,
    Position,
    action_for,
)
from trigon_env.engine.streams import random_bits
from trigon_env.jit.byte_lanes import equal_bits, load_bytes, word_of
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit, not_negative


@kernel(inline=True)
def _slot_of(position: Position, card: int) -> tuple[int, int]:
    """The column of a card that lies in one, and its place from the bottom."""
    column = column_of(position, card)
    return column, lowest_bit(equal_bits(load_bytes(position.columns, column * MAX_HEIGHT), card))


@kernel(inline=True)
def card_beneath(position: Position, card: int) -> int:
    """What a column card lies on: a card, UNSEEN or NO_CARD."""
    column, index = _slot_of(position, card)
    beneath = position.columns[column, not_negative(max(index - 1, 0))]
    return beneath if index else NO_CARD


@kernel()
def uncovering_heads(position: Position) -> int:
    """The heads whose leaving turns a card or, in open columns, frees one."""
    heads = position.heads & ~position.bottoms
    if position.rules.fill_from_right:
        card_to_turn = False
        for column in range(COLUMNS - 1, -1, -1):
            if card_to_turn:
                heads |= position.heads & 1 << position.columns[column, 0]
            card_to_turn |= position.face_down[column] > 0
    return heads


@kernel(inline=True)
def space_is_wanted(position: Position, offered: int) -> bool:
    """Whether a card waits for a space. Until one does, emptying a column can wait too."""
    waiting = (offered | uncovering_heads(position)) & fit_for_space(position)
    return (waiting != 0) & (position.spaces == 0)


@kernel(inline=True)
def uncovered_by_split(position: Position, card: int) -> int:
    """The card that the next move must use once `card` has moved, or NO_CARD.

    Splitting a run achieves nothing until the card it uncovers is used, so it can wait until
    just before. With filling from the right, this holds only while no card is turned, since the
    order of the columns then matters.
    """
    if (position.runs & ~position.heads) >> card & 1:
        return card_beneath(position, card)
    return NO_CARD


@kernel(inline=True)
def legal_cards_using(position: Position, block: int, offered: int, must_use: int) -> int:
    """The legal cards of a block whose move banks `must_use` or builds on it."""
    cards = legal_cards(position, block, offered)
    if must_use == NO_CARD:
        return cards
    if block == FOUNDATION:
        return cards & 1 << must_use
    return cards & fitting_in_block(position.rules, block, 1 << must_use)


@kernel()
def hash_columns(position: Position) -> int:
    """A hash of the columns, blind to their order where that cannot matter."""
    total = 0
    for column in range(COLUMNS):
        cards = load_bytes(position.columns, column * MAX_HEIGHT)
        face_down = position.face_down[column]
        has_place = (face_down != 0) | (position.rules.fill_from_right != 0)
        last_three = word_of(load_bytes(position.columns, (column + 1) * MAX_HEIGHT - 8), 0)
        pile = random_bits(word_of(cards, 0), only_if(has_place, column + 1 << 8) + face_down)
        total += random_bits(random_bits(pile, word_of(cards, 1)), last_three)
    return total


@kernel()
def move_toward(position: Position, block: int, card: int, loose: int) -> int:
    """The next move on the way to banking a card or, for any other block, to placing it.

    Only runs that could come back make way: those on cards that they fit, and the `loose` whole
    columns. NO_MOVE if no arrangement of them will do; `solver/places.py` has the reason.
    """
    keep_clear = 0
    if block == FOUNDATION:
        if not (position.runs & ~position.tops) >> card & 1:
            return action_for(FOUNDATION, card)
        keep_clear, card = 1 << card, _card_on(position, card)
    move = _move_toward_building(position, card, keep_clear)
    space_takes = ALL_CARDS if position.rules.any_card_in_space else KINGS
    if move != NO_MOVE or not space_takes >> card & 1:
        return move
    if position.spaces:
        return action_for(position.rules.space_block, card)
    whole_columns = position.bottoms & loose
    while whole_columns and move == NO_MOVE:
        move = _move_toward_building(position, lowest_bit(whole_columns), keep_clear)
        whole_columns &= whole_columns - 1
    return move


@kernel()
def _move_toward_building(position: Position, card: int, keep_clear: int) -> int:
    """The card's own move onto a card, or that of the nearest rival that can give way to it."""
    rules, targets = position.rules, position.tops & ~keep_clear
    movers, passed_over = 1 << card, keep_clear
    while not movers & fitting(rules, targets):
        covered = carrying(rules, movers) & position.runs & ~passed_over
        if not covered:
            return NO_MOVE
        passed_over |= covered
        movers = 0
        while covered:
            movers |= 1 << _card_on(position, lowest_bit(covered))
            covered &= covered - 1
    mover, block = lowest_bit(movers & fitting(rules, targets)), FIRST_BUILD
    while not fitting_in_block(rules, block, targets) >> mover & 1:
        block += 1
    return action_for(block, mover)


@kernel(inline=True)
def _card_on(position: Position, card: int) -> int:
    column, index = _slot_of(position, card)
    return position.columns[column, index + 1]
