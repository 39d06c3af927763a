"""From a deal number to a deck, and from a deck to the opening position."""

from trigon_env.engine.card_sets import CARDS, NO_CARD, UNSEEN
from trigon_env.engine.play import see_stock_to, uncover
from trigon_env.engine.state import (
    COLUMNS,
    IN_COLUMN,
    MAX_HEIGHT,
    NO_MOVE,
    NOT_SEEN,
    STOCK,
    Integers,
    Position,
    deck_index,
)
from trigon_env.engine.streams import shuffle
from trigon_env.jit.compiler import kernel


@kernel(entry=True)
def shuffle_deck(deck: Integers, number: int) -> None:
    for card in range(CARDS):
        deck[card] = card
    shuffle(deck, CARDS, number)


@kernel()
def lay_out(position: Position) -> None:
    """Deal `position.deck` under `position.rules`."""
    position.tops = position.runs = position.heads = position.bottoms = 0
    position.known_stock = position.banked = position.spaces = 0
    for card in range(CARDS):
        position.cards[card] = NOT_SEEN
    for column in range(COLUMNS):
        for index in range(MAX_HEIGHT):
            position.columns[column, index] = UNSEEN if index <= column else NO_CARD
        position.heights[column] = position.face_down[column] = column + 1
        if position.rules.face_up:
            position.face_down[column] = 0
        if position.rules.all_known:
            for index in range(column + 1):
                card = position.deck[deck_index(column, index)]
                position.columns[column, index] = card
                position.cards[card] = IN_COLUMN + column
        uncover(position, column)
    for index in range(STOCK):
        position.stock[index] = UNSEEN
    position.stock_size = position.unseen_stock = STOCK
    position.waste_size = position.moves_made = 0
    position.last_move = NO_MOVE
    position.redeals = max(position.rules.passes - 1, 0)
    if position.rules.all_known:
        see_stock_to(position, STOCK)
