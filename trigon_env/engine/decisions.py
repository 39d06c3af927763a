"""The moves that the environment makes in decisions mode."""

from trigon_env.engine.endings import is_over
from trigon_env.engine.legal import (
    can_draw,
    fitting,
    in_demand,
    legal_cards,
    placeable_cards,
    reachable_stock,
    waste_top,
)
from trigon_env.engine.play import draw_to, play
from trigon_env.engine.state import (
    DECISIONS,
    DRAW,
    FIRST_BUILD,
    FOUNDATION,
    FULL,
    NO_MOVE,
    ONWARD,
    UNLIMITED,
    Position,
    action_for,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit


@kernel(inline=True)
def draws_for_player(position: Position, mode: int) -> bool:
    return mode != FULL and mode != ONWARD and position.rules.passes == UNLIMITED


@kernel(inline=True)
def offered_stock(position: Position, mode: int) -> int:
    """The stock cards that an action may name."""
    if draws_for_player(position, mode):
        return reachable_stock(position)
    return waste_top(position)


@kernel(inline=True)
def draw_is_offered(position: Position, mode: int) -> bool:
    return not draws_for_player(position, mode) and can_draw(position)


@kernel(inline=True)
def turn_through_stock(position: Position) -> None:
    """Finish the first pass, where that costs nothing."""
    if position.rules.passes == UNLIMITED and position.unseen_stock:
        draw_to(position, position.stock_size)
        position.last_move = DRAW


@kernel(inline=True)
def safe_move(position: Position) -> int:
    """A move that never hurts, or NO_MOVE."""
    rules = position.rules
    reserve = position.known_stock if rules.stock_is_reserve else 0
    bankable = legal_cards(position, FOUNDATION, reserve)
    if rules.trigon_like:
        if bankable:
            return action_for(FOUNDATION, lowest_bit(bankable))
        buildable = (position.runs | reserve) & fitting(rules, position.tops)
        return action_for(FIRST_BUILD, lowest_bit(buildable)) if buildable else NO_MOVE
    if rules.returns and rules.fill_from_right and position.heads != position.bottoms:
        return NO_MOVE  # While cards are face down, it may matter when a column is refilled.
    safe = bankable & ~in_demand(position)
    return action_for(FOUNDATION, lowest_bit(safe)) if safe else NO_MOVE


@kernel(inline=True)
def automatic_move(position: Position) -> int:
    """The safe or only move, or NO_MOVE at a real choice and at the end."""
    move = safe_move(position)
    if move != NO_MOVE:
        return move
    offered = offered_stock(position, DECISIONS)
    can_draw_now = draw_is_offered(position, DECISIONS)
    bankable = legal_cards(position, FOUNDATION, offered)
    if can_draw_now + count_bits(bankable) + count_bits(placeable_cards(position, offered)) != 1:
        return NO_MOVE
    count, move = int(can_draw_now), DRAW  # One card may still have several places.
    for block in range(position.rules.blocks):
        cards = legal_cards(position, block, offered)
        count += count_bits(cards)
        move = action_for(block, lowest_bit(cards)) if cards else move
    return move if count == 1 and not is_over(position) else NO_MOVE


@kernel()
def play_to_next_choice(position: Position) -> None:
    turn_through_stock(position)
    while True:
        move = automatic_move(position)
        if move == NO_MOVE:
            return
        play(position, move)
