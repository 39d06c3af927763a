"""What counts as getting on with a game.

*Progress*, without which a game is stuck, is turning a card, taking one from the stock, or raising
the count of banked cards.

An *advance* is a move that can never be undone: taking a stock card, uncovering a card, emptying a
column for a waiting King, or banking. With returns, a card that is in demand could come back, so
banking it is no advance. A position is *on course* if it has an advance, at once or after banking
alone.

`offered` and `wanted` are sets of stock cards that count as being at hand.
"""

from trigon_env.engine.card_sets import ALL_CARDS, only_if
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
    movable = bankable | placeable_cards(position, offered)
    return only_if(not owed, bankable) | movable & progressing_cards(position, offered) != 0


@kernel(inline=True)
def advancing_cards(position: Position, wanted: int) -> int:
    """The cards whose every move is an advance."""
    king_waits = (not position.rules.any_card_in_space) & space_is_wanted(position, wanted)
    return wanted | uncovering_heads(position) | only_if(king_waits, position.bottoms)


@kernel(inline=True)
def banked_for_good(position: Position) -> int:
    """The cards that would never come back from a foundation."""
    return ~in_demand(position) if position.rules.returns else ALL_CARDS


@kernel()
def is_on_course(position: Position, wanted: int) -> bool:
    if position.rules.returns and not wanted and can_draw(position):
        return True  # With an empty waste, whatever a return could do can wait for the draw.
    scratch, now = on_stack(POSITION), position
    while True:
        bankable = legal_cards(now, FOUNDATION, wanted)
        movable = bankable | placeable_cards(now, wanted)
        if bankable & banked_for_good(now) | movable & advancing_cards(now, wanted):
            return True
        if not bankable:
            return False
        if now.banked == position.banked:  # Most calls never need the copy.
            copy_bytes(scratch, position, POSITION_SIZE)
            now = scratch
        play(scratch, action_for(FOUNDATION, lowest_bit(bankable)))
