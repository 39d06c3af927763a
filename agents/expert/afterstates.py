"""A position just after a move and before any card turns up. Its value is what gets learned."""

from trigon_agents.baselines.advice import all_in_runs_or_at_hand
from trigon_env.engine.card_sets import ALL_CARDS
from trigon_env.engine.decisions import safe_move
from trigon_env.engine.knowledge import turn_back
from trigon_env.engine.legal import reachable_stock
from trigon_env.engine.play import play
from trigon_env.engine.state import NO_MOVE, POSITION_SIZE, UNLIMITED, Position
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes


@kernel(inline=True)
def in_play(position: Position) -> int:
    """The cards that are neither buried nor unseen."""
    return position.banked | position.runs | position.known_stock


@kernel(inline=True)
def is_sure_win(position: Position) -> bool:
    """Under any rules, a last stock card that drawing can reach is as good as at hand."""
    if in_play(position) != ALL_CARDS:
        return False
    if all_in_runs_or_at_hand(position):
        return True
    return position.stock_size <= 1 and reachable_stock(position) == position.known_stock


@kernel()
def play_until_card_turns(position: Position, move: int) -> bool:
    """Make a move and the safe ones after it, and say whether a new card stopped them."""
    before = in_play(position)
    while move != NO_MOVE:
        play(position, move)
        if in_play(position) != before:
            return True
        move = safe_move(position)
    return False


@kernel()
def make_afterstate(after: Position, before: Position, move: int) -> bool:
    """Says whether a card is about to turn. The deck of `before` must hold its unseen cards."""
    copy_bytes(after, before, POSITION_SIZE)
    turns = play_until_card_turns(after, move)
    if turns:
        turn_back(after, before)
    forget_whole_draws(after)
    return turns


@kernel(inline=True)
def forget_whole_draws(position: Position) -> None:
    """Turn the waste back, where drawing then reaches the very same cards."""
    waste, rules = position.waste_size, position.rules
    at_a_start = waste == position.stock_size or waste % rules.draw == 0
    if rules.passes == UNLIMITED and at_a_start and not position.unseen_stock:
        position.waste_size = 0


@kernel()
def make_safe_moves(position: Position) -> bool:
    """Up to the first that turns a card; says whether one did."""
    move = safe_move(position)
    return move != NO_MOVE and play_until_card_turns(position, move)
