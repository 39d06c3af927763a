"""When a game is over. Nothing here depends on which card is where among the unseen."""

from trigon_env.engine.advances import can_progress_at_once
from trigon_env.engine.card_sets import ALL_CARDS
from trigon_env.engine.legal import legal_cards, placeable_cards, reachable_stock
from trigon_env.engine.state import (
    DRAW,
    FOUNDATION,
    NO_MOVE,
    POSITION,
    UNLIMITED,
    Position,
    block_and_card,
)
from trigon_env.engine.ways import search_arrangements, way_to_progress
from trigon_env.jit.compiler import kernel
from trigon_env.jit.on_demand import on_demand


@kernel(inline=True)
def is_over(position: Position) -> bool:
    if position.unseen_stock:
        return False
    if position.rules.trigon_like:
        offered = position.known_stock
        return not legal_cards(position, FOUNDATION, offered) | placeable_cards(position, offered)
    return position.banked == ALL_CARDS or is_stuck(position)


@on_demand(POSITION, returns=bool, needs=[search_arrangements])
def is_stuck(position: Position) -> bool:
    """Whether it is proved that no moves lead to progress."""
    offered = reachable_stock(position)
    if can_progress_at_once(position, offered, 0):
        return False
    return way_to_progress(position, offered) == NO_MOVE


@kernel(inline=True)
def cannot_end_game(position: Position, action: int) -> bool:
    """Whether a move of full mode leaves stock unseen or the prospects as they are.

    That spares the test after it, which a game that is stuck as dealt has yet to meet.
    """
    rules = position.rules
    if position.unseen_stock:
        return position.unseen_stock > rules.draw
    if not position.moves_made:
        return False
    if action == DRAW:
        as_in_every_pass = rules.draw_ends << 1 | 1 | 1 << position.stock_size
        return rules.passes == UNLIMITED and as_in_every_pass >> position.waste_size & 1 != 0
    can_go_back = position.runs & ~position.heads
    if rules.any_card_in_space and not rules.fill_from_right:
        can_go_back |= position.bottoms
    block, card = block_and_card(action)
    return block != FOUNDATION and can_go_back >> card & 1 != 0
