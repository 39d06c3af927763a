"""What a player knows: a position from its observation, and one with new cards hidden again."""

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, CARDS, NO_CARD, UNSEEN, one_lower
from trigon_env.engine.play import uncover
from trigon_env.engine.state import (
    BANKED,
    COLUMNS,
    IDLE_PASSES,
    IN_COLUMN,
    IN_STOCK,
    MAX_HEIGHT,
    NO_MOVE,
    NOT_SEEN,
    OBSERVATION_SIZE,
    STOCK,
    UNLIMITED,
    Array,
    Integers,
    Position,
    deck_index,
)
from trigon_env.engine.streams import shuffle
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits

SOUND, _BAD_COLUMN, _BAD_STOCK, _BAD_CARDS, _BAD_FOUNDATION = range(5)
FAULTS = {
    _BAD_COLUMN: "a column cannot arise in this game",
    _BAD_STOCK: "the stock cannot arise in this game",
    _BAD_CARDS: "it does not hold each of the 52 cards once",
    _BAD_FOUNDATION: "a foundation skips a card",
}


@kernel()
def rebuild(position: Position, observation: Array) -> int:
    """Rebuild all but the deck from any bytes, under `position.rules`. Returns a fault or SOUND."""
    copy_bytes(position, observation, OBSERVATION_SIZE)
    position.tops = position.runs = position.heads = position.bottoms = position.spaces = 0
    position.last_move = NO_MOVE
    if not _read_stock(position):
        return _BAD_STOCK
    shown, unseen = position.known_stock, int(np.int64(position.unseen_stock))
    slots = int(np.int64(position.stock_size))
    for column in range(COLUMNS):
        cards = _read_column(position, column)
        if cards < 0:
            return _BAD_COLUMN
        shown |= cards
        unseen += _unseen_in_column(position, column)
        slots += position.heights[column]
    banked = not_seen = 0
    for card in range(CARDS):
        banked |= int(position.cards[card] == BANKED) << card
        not_seen |= int(position.cards[card] == NOT_SEEN) << card
    position.banked = banked
    if shown | banked | not_seen != ALL_CARDS or count_bits(not_seen) != unseen:
        return _BAD_CARDS
    if slots + count_bits(banked) != CARDS:
        return _BAD_CARDS
    return _BAD_FOUNDATION if one_lower(banked) & ~banked else SOUND


@kernel(inline=True)
def _unseen_in_column(position: Position, column: int) -> int:
    return 0 if position.rules.all_known else position.face_down[column]


@kernel()
def _read_stock(position: Position) -> bool:
    size, waste, rules = position.stock_size, position.waste_size, position.rules
    most_redeals = IDLE_PASSES if rules.passes == UNLIMITED else rules.passes - 1
    if not 0 <= waste <= size <= STOCK or not 0 <= position.redeals <= most_redeals:
        return False
    position.known_stock = position.unseen_stock = 0
    for index in range(STOCK):
        card = position.stock[index]
        if index >= size:
            if card != NO_CARD:
                return False
        elif card == UNSEEN:
            position.unseen_stock += 1
        elif 0 <= card < CARDS and position.cards[card] == IN_STOCK and not position.unseen_stock:
            position.known_stock |= 1 << card
        else:
            return False
    if position.unseen_stock:
        in_first_pass = position.redeals in (most_redeals, max(rules.passes - 1, 0))
        return in_first_pass and not rules.all_known and size - position.unseen_stock == waste
    return True


@kernel()
def _read_column(position: Position, column: int) -> int:
    """The set of a column's known cards, or -1 if no game has such a column."""
    height, face_down = position.heights[column], position.face_down[column]
    most_face_down = 0 if position.rules.face_up else min(column, max(height - 1, 0))
    if not 0 <= height <= MAX_HEIGHT or not 0 <= face_down <= most_face_down:
        return -1
    if position.rules.fill_from_right and height and position.spaces:
        return -1
    cards, unseen = 0, _unseen_in_column(position, column)
    for index in range(MAX_HEIGHT):
        card = position.columns[column, index]
        if index >= height or index < unseen:
            if card != (UNSEEN if index < unseen else NO_CARD):
                return -1
        elif 0 <= card < CARDS and position.cards[card] == IN_COLUMN + column:
            cards |= 1 << card
        else:
            return -1
    if count_bits(cards) != height - unseen:
        return -1
    uncover(position, column)
    most_buried = column if position.rules.face_up else face_down - unseen
    return cards if count_bits(cards & ~position.runs) <= most_buried else -1


@kernel()
def list_unseen(position: Position, cards: Integers) -> int:
    """Write the unseen cards in rising order, and return their number."""
    count = 0
    for card in range(CARDS):
        if position.cards[card] == NOT_SEEN:
            cards[count] = card
            count += 1
    return count


@kernel()
def place_unseen(position: Position, cards: Integers) -> None:
    count = 0
    for column in range(COLUMNS):
        for index in range(_unseen_in_column(position, column)):
            position.deck[deck_index(column, index)] = cards[count]
            count += 1
    for index in range(position.unseen_stock):
        position.deck[CARDS - position.unseen_stock + index] = cards[count + index]


@kernel(allocates=True)
def reshuffle(position: Position, seed: int) -> None:
    """Deal the unseen cards anew, in an order that owes nothing to their true one."""
    cards = np.empty(CARDS, np.int8)
    shuffle(cards, list_unseen(position, cards), seed)
    place_unseen(position, cards)


@kernel()
def turn_back(after: Position, before: Position) -> bool:
    """Hide the cards first seen in the one `play` from `before`, and say whether there were any.

    A column may then end face down, and the waste may hold unseen cards. Such a position is for
    looking at: the rules cannot play on from it.
    """
    turned = after.unseen_stock < before.unseen_stock
    for index in range(
        after.stock_size - before.unseen_stock, after.stock_size - after.unseen_stock
    ):
        card = after.stock[index]
        after.stock[index], after.cards[card] = UNSEEN, NOT_SEEN
        after.known_stock &= ~(1 << card)
    after.unseen_stock = before.unseen_stock
    for column in range(COLUMNS):
        index = after.face_down[column]
        if index < before.face_down[column] and before.columns[column, index] == UNSEEN:
            card = after.columns[column, index]
            after.columns[column, index], after.cards[card] = UNSEEN, NOT_SEEN
            after.face_down[column] = index + 1
            others = ~(1 << card)
            after.tops &= others
            after.runs &= others
            after.heads &= others
            after.bottoms &= others
            turned = True
    return turned
