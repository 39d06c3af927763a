"""A position as it stands after a move, and before the move's cards turn up."""

from trigon_env.engine.card_sets import UNSEEN
from trigon_env.engine.state import COLUMNS, NOT_SEEN, Position
from trigon_env.jit.compiler import kernel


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
