"""Rules of thumb for the planner, where the network cannot tell close moves apart.

A network of many mixes has seen few wins in some of them, and none at all in others.
"""

from trigon_agents.baselines.advice import HEURISTIC, advise
from trigon_env.engine.card_sets import only_if
from trigon_env.engine.legal import can_redeal, goes_to_space, in_demand, waste_top
from trigon_env.engine.state import DRAW, FOUNDATION, Integers, Position, block_and_card
from trigon_env.engine.useful import list_useful_moves
from trigon_env.jit.compiler import kernel


@kernel()
def list_guided_moves(position: Position, moves: Integers) -> tuple[int, int]:
    """Write a harmless move alone, or else the useful moves, with the heuristic's first.

    Returns their number, and how many of the first are approved: all, if the heuristic's is none.
    """
    advised = advise(position, HEURISTIC, moves)
    count = approved = list_useful_moves(position, moves)
    for index in range(count):
        move = moves[index]
        if is_harmless(position, move):
            moves[0] = move
            return 1, 1
        if move == advised:
            moves[index], moves[0], approved = moves[0], move, 1
    return count, approved


@kernel(inline=True)
def is_harmless(position: Position, move: int) -> bool:
    """It takes no place that another card could want, and changes no later draw."""
    rules = position.rules
    if move == DRAW or (rules.returns and rules.fill_from_right):  # See `safe_move`.
        return False
    block, card = block_and_card(move)
    loose = position.runs | only_if(rules.stock_is_reserve != 0, position.known_stock)
    loose |= only_if((rules.draw == 1) | (not can_redeal(position)), waste_top(position))
    if block == FOUNDATION:
        return (loose & ~in_demand(position)) >> card & 1 != 0
    is_only_child = rules.parents == 1 and not goes_to_space(rules, block, card)
    return is_only_child and loose >> card & 1 != 0
