"""What counts as getting on with a game.

*Progress*, without which a game is stuck, is turning a card, taking one from the stock, or raising
the count of banked cards.

An *advance* is a move that can never be undone: taking a stock card, uncovering a card, emptying a
column for a waiting King, or banking. With returns, a card that is in demand could come back, so
banking it is no advance. A position is *on course* if it has an advance, at once or after banking
alone.

`offered` and `wanted` are sets of stock cards that count as being at hand.
"""

from trigon_env.engine.card_sets import ALL_CARDS
from trigon_env.engine.legal import can_draw, in_demand, legal_cards, placeable_cards
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import space_is_wanted, uncovering_heads
from trigon_env.engine.state import FOUNDATION, POSITION, POSITION_SIZE, Position, action_for
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, lowest_bit, on_stack


@kernel(inline=True)
def progressing_cards(position: Position, offered: int) -> int:
    """The cards whose every move is progress."""
    return offered if position.rules.face_up else offered | uncovering_heads(position)


@kernel(inline=True)
def can_progress_at_once(position: Position, offered: int, owed: int) -> bool:
    """Whether one move makes progress, where `owed` cards must first be banked again."""
    bankable = legal_cards(position, FOUNDATION, offered)
    if bankable and not owed:
        return True
    movable = bankable | placeable_cards(position, offered)
    return movable & progressing_cards(position, offered) != 0


@kernel(inline=True)
def advancing_cards(position: Position, wanted: int) -> int:
    """The cards whose every move is an advance."""
    cards = wanted | uncovering_heads(position)
    if not position.rules.any_card_in_space and space_is_wanted(position, wanted):
        cards |= position.bottoms
    return cards


@kernel(inline=True)
def banked_for_good(position: Position) -> int:
    """The cards that would never come back from a foundation."""
    return ~in_demand(position) if position.rules.returns else ALL_CARDS


@kernel()
def is_on_course(position: Position, wanted: int) -> bool:
    if position.rules.returns and not wanted and can_draw(position):
        return True  # With an empty waste, whatever a return could do can wait for the draw.
    scratch = on_stack(POSITION)
    copy_bytes(scratch, position, POSITION_SIZE)
    while True:
        bankable = legal_cards(scratch, FOUNDATION, wanted)
        movable = bankable | placeable_cards(scratch, wanted)
        if bankable & banked_for_good(scratch) or movable & advancing_cards(scratch, wanted):
            return True
        if not bankable:
            return False
        play(scratch, action_for(FOUNDATION, lowest_bit(bankable)))
