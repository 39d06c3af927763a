"""The rules of thumb behind `greedy` and `heuristic`, and whole games played by them."""

import numpy as np

from trigon_agents.baselines.shortlist import write_shortlist
from trigon_env.engine.card_sets import ALL_CARDS, CARDS, RANKS
from trigon_env.engine.decisions import safe_move, turn_through_stock
from trigon_env.engine.legal import fitting
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import uncovering_heads
from trigon_env.engine.state import (
    COLUMNS,
    DRAW,
    FOUNDATION,
    IN_COLUMN,
    NO_MOVE,
    Array,
    Integers,
    Position,
    block_and_card,
)
from trigon_env.engine.useful import MAX_MOVES
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit

GREEDY, HEURISTIC = range(2)


@kernel(inline=True)
def face_down_under(position: Position, card: int) -> int:
    return position.face_down[position.cards[card] - IN_COLUMN]


@kernel(inline=True)
def heads_reached(position: Position, card: int) -> tuple[int, int]:
    """The heads that could join a run built down from `card` with known stock cards.

    Also the number of stock cards that it takes.
    """
    wanted, links = fitting(position.rules, 1 << card), 0
    while wanted and not wanted & position.heads:
        wanted = fitting(position.rules, wanted & position.known_stock)
        links += 1
    return wanted & position.heads, links


@kernel()
def greedy_score(position: Position, action: int) -> int:
    """Bank; else turn a card, where most lie face down; else empty a column; else use the stock.

    Of the stock cards, prefer one that a column's run fits on.
    """
    if action == DRAW:
        return 0
    block, card = block_and_card(action)
    turns = 100 + face_down_under(position, card) if uncovering_heads(position) >> card & 1 else 0
    if block == FOUNDATION:
        return 200 + turns
    if position.known_stock >> card & 1:
        return 11 if fitting(position.rules, 1 << card) & position.heads else 10
    return turns or 20


@kernel()
def heuristic_score(position: Position, action: int) -> int:
    """Dig where most cards lie face down, directly or with a run built down from the stock.

    In Trigon, first of all play a stock King whose run reaches a whole column, since that gives
    the space back. Bank the card least likely to be built on. Other stock cards come last.
    """
    if action == DRAW:
        return 0
    block, card = block_and_card(action)
    uncovering = uncovering_heads(position)
    if uncovering >> card & 1:
        return 100 + 2 * face_down_under(position, card)
    from_stock = position.known_stock >> card & 1
    if block == FOUNDATION:
        return (90 if from_stock and position.rules.draw > 1 else 40) - card % RANKS
    if not from_stock:
        return 60 if position.heads >> card & 1 else 35
    heads, links = heads_reached(position, card)
    if not heads:
        return 35 + 2 * (card % RANKS) if position.rules.draw > 1 else 10 + card % RANKS
    digs = face_down_under(position, lowest_bit(heads & uncovering or heads))
    if position.rules.trigon_like:
        return 100 + 3 * digs - links if heads & uncovering else 150
    return (70 + 5 * digs if heads & uncovering else 50) - 4 * links


@kernel()
def advise(position: Position, style: int, moves: Integers) -> int:
    """The safe move, or else the shortlisted move that scores best; NO_MOVE at the end."""
    best = safe_move(position)
    if best != NO_MOVE:
        return best
    best_score = -1
    for index in range(write_shortlist(position, moves)):
        move = moves[index]
        score = greedy_score(position, move) if style == GREEDY else heuristic_score(position, move)
        if score > best_score:
            best, best_score = move, score
    return best


def advised_actions(positions: Array, style: int) -> Array:
    actions = np.empty(len(positions), np.int64)
    _advise_all(positions, style, actions)
    return actions


@kernel(entry=True, allocates=True)
def _advise_all(positions: Array, style: int, actions: Array) -> None:
    moves = np.empty(MAX_MOVES, np.int64)
    for row in range(len(positions)):
        actions[row] = max(advise(positions[row], style, moves), DRAW)


@kernel(inline=True)
def all_in_runs_or_at_hand(position: Position) -> bool:
    """The lowest card left can then always be banked, so the game is won."""
    reserve = position.known_stock if position.rules.stock_is_reserve else 0
    return position.banked | position.runs | reserve == ALL_CARDS


@kernel()
def wins_by_advice(position: Position, style: int, moves: Integers) -> bool:
    """Play the game to its end. `moves` is scratch."""
    turn_through_stock(position)
    while not all_in_runs_or_at_hand(position):
        move = advise(position, style, moves)
        if move == NO_MOVE:
            return False
        play(position, move)
    return True


@kernel()
def play_out(position: Position, first_move: int, moves: Integers) -> float:
    """Make a move, let the heuristic finish the game, and return 1 for a win.

    Where choices are many, a loss that got further counts for a little.
    """
    turn_through_stock(position)
    if first_move != NO_MOVE:
        play(position, first_move)
        if wins_by_advice(position, HEURISTIC, moves):
            return 1.0
    if position.rules.trigon_like:
        return 0.0
    left = position.stock_size
    for column in range(COLUMNS):
        left += position.face_down[column]
    return 0.005 * (CARDS - left)
