"""The network's chance of winning after each action that a mask of any mode allows.

The network has learned from useful moves, which lose no win. So any other move is worth at most
the best of them, and it gets a shade less: whoever takes the best value never goes in circles.
"""

import numpy as np

from trigon_agents.expert.afterstates import is_sure_win, make_afterstate
from trigon_agents.expert.value import Value, log_odds
from trigon_env.engine.card_sets import ALL_CARDS, CARDS
from trigon_env.engine.decisions import offered_stock, safe_move
from trigon_env.engine.endings import is_over
from trigon_env.engine.knowledge import reshuffle
from trigon_env.engine.legal import can_draw, goes_to_space, legal_cards, reachable_stock
from trigon_env.engine.play import play, see_stock_to
from trigon_env.engine.state import (
    DECISIONS,
    DRAW,
    FOUNDATION,
    MAX_BLOCKS,
    POSITION,
    POSITION_SIZE,
    UNLIMITED,
    Array,
    Position,
    block_and_card,
)
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, on_stack

_STOCK_ORDERS = 16
_SHADE = 1e-6
_MOST_ACTIONS = 1 + MAX_BLOCKS * CARDS


def action_values(positions: Array, masks: Array, value: Value) -> Array:
    values = np.full(masks.shape, np.nan)
    if (row := _write_values(positions, masks, value, values)) >= 0:
        raise ValueError(f"mask {row} allows an action that is not legal in observation {row}")
    return values


@kernel(entry=True, allocates=True)
def _write_values(positions: Array, masks: Array, value: Value, values: Array) -> int:
    """Returns the first row whose mask is wrong, or -1."""
    trial, moves = on_stack(POSITION), np.empty(MAX_MOVES, np.int64)
    of_useful = np.empty(masks.shape[1])
    for row in range(len(positions)):
        position = positions[row]
        actions: Array = np.flatnonzero(masks[row])
        for action in actions:
            is_finished = action == DRAW and len(actions) == 1  # Even with nothing to draw.
            if not (is_finished or _is_legal(position, action)):
                return row
            values[row, action] = 0
        # With unlimited passes a look at the stock is free, and the network has always had it.
        stock_is_to_come = position.rules.passes == UNLIMITED and position.unseen_stock > 0
        orders = _STOCK_ORDERS if stock_is_to_come else 1
        for order in range(orders):
            copy_bytes(trial, position, POSITION_SIZE)
            reshuffle(trial, order)
            if stock_is_to_come:
                see_stock_to(trial, trial.stock_size)
            for action in actions:
                of_useful[action] = np.nan
            best = _best_chance(trial, value, moves, of_useful)
            for action in actions:
                chance = of_useful[action]
                if _is_safe(trial, action) or trial.banked == ALL_CARDS:
                    chance = best
                elif np.isnan(chance):
                    chance = _chance_after_detour(trial, action, best, value, moves)
                values[row, action] += chance / orders
    return -1


@kernel(inline=True)
def _is_legal(position: Position, action: int) -> bool:
    if action == DRAW:
        return can_draw(position)
    block, card = block_and_card(action)
    return legal_cards(position, block, offered_stock(position, DECISIONS)) >> card & 1 != 0


@kernel(inline=True)
def _is_safe(position: Position, action: int) -> bool:
    if action == DRAW or not position.rules.trigon_like:
        return action == safe_move(position)
    block, card = block_and_card(action)
    return not goes_to_space(position.rules, block, card)


@kernel()
def _best_chance(position: Position, value: Value, moves: Array, chances: Array) -> float:
    """Of the useful moves. Each one's own is written to `chances`, by its action."""
    best = 1.0 if position.banked == ALL_CARDS else 0.0
    for index in range(list_useful_moves(position, moves)):
        chances[moves[index]] = _chance_after(position, moves[index], value)
        best = max(best, chances[moves[index]])
    return best


@kernel(allocates=True)
def _chance_after_detour(
    position: Position, action: int, best: float, value: Value, moves: Array
) -> float:
    """A draw comes before the other detours, since it may be the way to the best move."""
    if action != DRAW:
        block, card = block_and_card(action)
        can_go_back = block != FOUNDATION and (position.runs & ~position.heads) >> card & 1 != 0
        chance = best if can_go_back else _chance_after(position, action, value)
        return min(chance, best) * (1 - 2 * _SHADE)
    chance = best
    if can_draw(position):
        after = on_stack(POSITION)
        copy_bytes(after, position, POSITION_SIZE)
        play(after, DRAW)
        if position.rules.passes != UNLIMITED:
            chance = _chance_after(position, DRAW, value)
        elif reachable_stock(after) != reachable_stock(position):
            chance = _best_chance(after, value, moves, np.empty(_MOST_ACTIONS))
    return min(chance, best) * (1 - _SHADE)


@kernel()
def _chance_after(position: Position, move: int, value: Value) -> float:
    after = on_stack(POSITION)
    turns = make_afterstate(after, position, move)
    if is_sure_win(after):
        return 1.0
    if not turns and is_over(after):
        return _SHADE**2  # So that a lost game is finished too.
    return float(1 / (1 + np.exp(-log_odds(after, value))))
