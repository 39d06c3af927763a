"""What a legal move does."""

from trigon_env.engine.card_sets import CARDS, NO_CARD, UNSEEN, suit_and_rank
from trigon_env.engine.legal import fitting, goes_to_space, target_card, waste_top
from trigon_env.engine.state import (
    BANKED,
    COLUMNS,
    DRAW,
    FOUNDATION,
    IN_COLUMN,
    IN_STOCK,
    Position,
    block_and_card,
    deck_index,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit, not_negative


@kernel(inline=True)
def play(position: Position, action: int) -> None:
    """Make a move. One that names a stock card first draws until that card is on top."""
    position.moves_made += 1
    position.last_move = action
    if action == DRAW:
        draw(position)
    else:
        _move_card(position, action)


@kernel()
def _move_card(position: Position, action: int) -> None:
    block, card = block_and_card(action)
    source = position.cards[card] - IN_COLUMN
    from_column = source >= 0
    if position.cards[card] == IN_STOCK:
        take_from_stock(position, card)
    position.banked &= ~(1 << card)

    if block == FOUNDATION:
        bank(position, card)
    else:
        if goes_to_space(position.rules, block, card):
            target = lowest_bit(position.spaces)
        else:
            target = column_of(position, target_card(position.rules, block, card))
        if from_column:
            move_run(position, card, source, target)
        else:
            put(position, card, target)

    if from_column:
        uncover(position, source)
        if position.rules.fill_from_right:
            fill_from_right(position, source)


@kernel(inline=True)
def column_of(position: Position, card: int) -> int:
    return not_negative(position.cards[not_negative(card)] - IN_COLUMN)


@kernel(inline=True)
def draw(position: Position) -> None:
    if position.waste_size == position.stock_size:
        position.waste_size = 0
        position.redeals = max(position.redeals - 1, 0)
    else:
        position.waste_size = min(position.waste_size + position.rules.draw, position.stock_size)
        see_stock_to(position, position.waste_size)


@kernel(inline=True)
def draw_to(position: Position, waste_size: int) -> None:
    """Make at once the draws that bring the waste to this size."""
    cards, at_a_time = waste_size - position.waste_size, position.rules.draw
    position.moves_made += cards if at_a_time == 1 else (cards + at_a_time - 1) // at_a_time
    position.waste_size = waste_size
    see_stock_to(position, waste_size)


@kernel(inline=True)
def see_stock_to(position: Position, count: int) -> None:
    while position.stock_size - position.unseen_stock < count:
        card = not_negative(position.deck[not_negative(CARDS - position.unseen_stock)])
        position.stock[not_negative(position.stock_size - position.unseen_stock)] = card
        position.cards[card] = IN_STOCK
        position.known_stock |= 1 << card
        position.unseen_stock -= 1


@kernel()
def take_from_stock(position: Position, card: int) -> None:
    size = position.stock_size
    index = (position.waste_size if waste_top(position) >> card & 1 else size) - 1
    while position.stock[not_negative(index)] != card:
        index -= 1
    cards_ahead = index + 1 - position.waste_size
    if cards_ahead < 0 or (cards_ahead and index < size - 1 and cards_ahead % position.rules.draw):
        draw_to(position, size)
        position.moves_made += 1
        draw(position)
    draw_to(position, index + 1)
    position.waste_size = index
    for place in range(not_negative(index), size - 1):
        position.stock[place] = position.stock[not_negative(place + 1)]
    position.stock[not_negative(size - 1)] = NO_CARD
    position.stock_size -= 1
    position.known_stock ^= 1 << card


@kernel(inline=True)
def bank(position: Position, card: int) -> None:
    if position.cards[card] >= IN_COLUMN:
        column = column_of(position, card)
        position.heights[column] -= 1
        position.columns[column, not_negative(position.heights[column])] = NO_CARD
    position.cards[card] = BANKED
    position.banked |= 1 << card
    others = ~(1 << card)
    position.tops &= others
    position.runs &= others
    position.heads &= others
    position.bottoms &= others


@kernel(inline=True)
def put(position: Position, card: int, column: int) -> None:
    height = not_negative(position.heights[column])
    if height:
        position.tops &= ~(1 << position.columns[column, height - 1])
        position.heads &= ~(1 << card)
        position.bottoms &= ~(1 << card)
    else:
        position.spaces &= ~(1 << column)
        position.heads |= 1 << card
        position.bottoms |= 1 << card
    position.columns[column, height] = card
    position.heights[column] = height + 1
    position.cards[card] = IN_COLUMN + column
    position.tops |= 1 << card
    position.runs |= 1 << card


@kernel()
def move_run(position: Position, head: int, source: int, target: int) -> None:
    """A run falls one rank a card, so the ranks of its two ends say where it starts."""
    head, source, target = not_negative(head), not_negative(source), not_negative(target)
    last = not_negative(position.heights[source] - 1)
    top = position.columns[source, last]
    index = not_negative(last - (suit_and_rank(head)[1] - suit_and_rank(top)[1]))
    position.heights[source], position.columns[source, index] = index, NO_CARD
    put(position, head, target)
    position.tops = position.tops & ~(1 << head) | 1 << top
    card, height = head, not_negative(position.heights[target])
    while card != top:
        index += 1
        card, position.columns[source, index] = position.columns[source, index], NO_CARD
        position.columns[target, height], position.cards[card] = card, IN_COLUMN + target
        height += 1
    position.heights[target] = height


@kernel()
def uncover(position: Position, column: int) -> None:
    """Turn up the last card of a column that has lost cards, and find the run it ends."""
    index = position.heights[not_negative(column)] - 1
    if index < 0:
        position.spaces |= 1 << column
        return
    position.face_down[column] = min(position.face_down[column], index)
    card = position.columns[column, index]
    if card == UNSEEN:
        card = position.columns[column, index] = position.deck[deck_index(column, index)]
        position.cards[card] = IN_COLUMN + column
    position.tops |= 1 << card
    if position.runs >> card & 1:
        return
    position.runs |= 1 << card
    while index > position.face_down[column]:
        beneath = position.columns[column, index - 1]
        if not fitting(position.rules, 1 << beneath) >> card & 1:
            break
        index -= 1
        card = beneath
        position.runs |= 1 << card
    position.heads |= 1 << card
    if index == 0:
        position.bottoms |= 1 << card


@kernel()
def fill_from_right(position: Position, column: int) -> None:
    while column < COLUMNS - 1 and position.heights[column] == 0 < position.heights[column + 1]:
        neighbour = column + 1
        head = position.columns[neighbour, position.face_down[neighbour]]
        move_run(position, head, neighbour, column)
        uncover(position, neighbour)
        column = neighbour
