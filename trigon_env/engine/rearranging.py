"""Moves that only rearrange the columns, and how a search keeps their number down."""

from trigon_env.engine.card_sets import NO_CARD
from trigon_env.engine.legal import fit_for_space, fitting_in_block, legal_cards
from trigon_env.engine.state import COLUMNS, FOUNDATION, IN_COLUMN, Position
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel

_FNV_PRIME = 0x100000001B3


@kernel()
def card_beneath(position: Position, card: int) -> int:
    """What a column card lies on: a card, UNSEEN or NO_CARD."""
    column = position.cards[card] - IN_COLUMN
    for index in range(1, position.heights[column]):
        if position.columns[column, index] == card:
            return position.columns[column, index - 1]
    return NO_CARD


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
    if position.spaces:
        return False
    return (offered | uncovering_heads(position)) & fit_for_space(position) != 0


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
        face_down = position.face_down[column]
        pile = 1
        if face_down or position.rules.fill_from_right:
            pile = random_bits(column, face_down)
        for index in range(face_down, position.heights[column]):
            pile = (pile << 7 ^ pile >> 31 ^ position.columns[column, index]) * _FNV_PRIME
        total += random_bits(pile, 0)
    return total
