"""What a legal move does."""

from trigon_env.engine.card_sets import CARDS, NO_CARD, UNSEEN, only_if, suit_and_rank
from trigon_env.engine.legal import (
    fitting,
    goes_to_space,
    places_left_in_pass,
    target_card,
    waste_top,
)
from trigon_env.engine.state import (
    BANKED,
    COLUMNS,
    DRAW,
    FOUNDATION,
    IN_COLUMN,
    IN_STOCK,
    STOCK,
    Position,
    block_and_card,
    deck_index,
)
from trigon_env.jit.byte_lanes import equal_bits, load_bytes, store_bytes, where
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit, not_negative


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
    position.moves_made += _draws_for(position, waste_size - position.waste_size)
    position.waste_size = waste_size
    see_stock_to(position, waste_size)


@kernel(inline=True)
def _draws_for(position: Position, cards: int) -> int:
    draw_starts = position.rules.draw_ends << 1 | 1
    return count_bits(draw_starts & (1 << cards) - 1)


@kernel(inline=True)
def see_stock_to(position: Position, count: int) -> None:
    # The compiler would read these from the record again after each byte that is written.
    size, unseen, known = position.stock_size, position.unseen_stock, position.known_stock
    while size - unseen < count:
        card = not_negative(position.deck[not_negative(CARDS - unseen)])
        position.stock[not_negative(size - unseen)] = card
        position.cards[card] = IN_STOCK
        known, unseen = known | 1 << card, unseen - 1
    position.unseen_stock, position.known_stock = unseen, known


@kernel()
def take_from_stock(position: Position, card: int) -> None:
    """Draw until the card is on top, after a redeal if this pass does not reach it."""
    size, waste = position.stock_size, position.waste_size
    if position.unseen_stock and not waste_top(position) >> card & 1:
        see_stock_to(position, size)
    stock, later = load_bytes(position.stock, 0), load_bytes(position.stock, 1)
    index = lowest_bit(equal_bits(stock, card))
    redeals = not places_left_in_pass(position) >> index & 1
    position.moves_made += only_if(redeals, _draws_for(position, size - waste) + 1)
    position.moves_made += _draws_for(position, index + 1 - only_if(not redeals, waste))
    position.waste_size, position.redeals = index, max(position.redeals - redeals, 0)
    closed_up = where(1 << STOCK - 1, NO_CARD, where(-1 << index, later, stock))
    store_bytes(position.stock, 0, closed_up, STOCK)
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
