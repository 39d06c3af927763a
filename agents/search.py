"""An agent that plays each move out on many deals of the unseen cards."""

import zlib

import numpy as np

from trigon_agents.advice import HEURISTIC, advise, play_out
from trigon_agents.protocol import checked_batch, within_masks
from trigon_agents.useful_moves import MAX_MOVES, list_useful_moves
from trigon_env.checks import whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.decisions import safe_move
from trigon_env.engine.knowledge import list_unseen, place_unseen
from trigon_env.engine.state import (
    DRAW,
    NO_MOVE,
    OBSERVATION_SIZE,
    POSITION,
    POSITION_SIZE,
    Array,
    Position,
)
from trigon_env.engine.streams import random_bits, shuffle
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.options import streams_for
from trigon_env.rules import Rules

TRIGON_BUDGET = 40_000
OTHER_BUDGET = 3_000

_ROUND = 16  # Deals between two looks at the standings.
# In standard errors of the paired difference.
_HOPELESS = 3.0
_WORTH_LEAVING_ADVICE = 1.5


class SearchAgent:
    """Flat Monte Carlo over the useful moves. `budget` is the most rollouts for one choice."""

    mode = "decisions"

    def __init__(self, game: Rules, seed: int, budget: int | None = None) -> None:
        if budget is None:
            budget = TRIGON_BUDGET if game.trigon_like else OTHER_BUDGET
        self._rules = game
        self._budget = whole_number("budget", budget, 1, 10**9)
        self._stream = int(streams_for(seed, 1)[0])

    def act(self, observations: Array, masks: Array) -> Array:
        positions, allowed = checked_batch(observations, masks, self._rules)
        actions = np.empty(len(positions), np.int64)
        for row in range(len(positions)):
            one = positions[row : row + 1]
            # Seeded by what it sees, so the other rows make no difference.
            seed = self._stream ^ zlib.crc32(one.tobytes()[:OBSERVATION_SIZE])
            actions[row] = _choose(one, self._budget, seed)
        return within_masks(actions, allowed)


@kernel(entry=True, allocates=True)
def _choose(positions: Array, budget: int, seed: int) -> int:
    position = positions[0]
    moves = np.empty(MAX_MOVES, np.int64)
    advised = advise(position, HEURISTIC, moves)
    count = list_useful_moves(position, moves)
    if count < 2 or safe_move(position) != NO_MOVE:
        return max(advised, DRAW)
    for index in range(count):
        if moves[index] == advised:
            moves[0], moves[index] = moves[index], moves[0]
    return int(moves[_race(position, moves[:count], budget, seed)])


@kernel(allocates=True)
def _race(position: Position, moves: Array, budget: int, seed: int) -> int:
    """The index of the best move. The first is the heuristic's, which wins close races."""
    alive = count = len(moves)
    unseen, room = np.empty(CARDS, np.int8), np.empty(MAX_MOVES, np.int64)
    unseen_count = list_unseen(position, unseen)
    trial = np.empty(1, POSITION)
    values, totals, dropped = np.zeros(count), np.zeros(count), np.zeros(count, np.bool_)
    squares = np.zeros((count, count))  # Sums of squared differences between two moves.
    deals = leader = 0
    while alive > 1 and budget >= alive and (unseen_count > 1 or deals == 0):
        shuffle(unseen, unseen_count, random_bits(seed, deals))
        place_unseen(position, unseen)
        for index in range(count):
            if not dropped[index]:
                copy_bytes(trial[0], position, POSITION_SIZE)
                values[index] = play_out(trial[0], moves[index], room)
                totals[index] += values[index]
                for other in range(index):
                    squares[index, other] += (values[index] - values[other]) ** 2
                    squares[other, index] = squares[index, other]
        budget -= alive
        deals += 1
        for index in range(count):
            if not dropped[index] and totals[index] > totals[leader]:
                leader = index
        if deals % _ROUND == 0:
            alive -= _drop_hopeless(totals, squares, leader, dropped)
    # Outside Trigon the advice is weak, and even a doubtful lead is better.
    doubtful = position.rules.trigon_like and deals > 1 and not dropped[0]
    margin = _WORTH_LEAVING_ADVICE * np.sqrt(squares[leader, 0])
    return 0 if doubtful and totals[leader] - totals[0] <= margin else leader


@kernel()
def _drop_hopeless(totals: Array, squares: Array, leader: int, dropped: Array) -> int:
    newly = 0
    for index in range(len(totals)):
        behind = totals[leader] - totals[index]
        if not dropped[index] and behind > _HOPELESS * np.sqrt(squares[leader, index]):
            dropped[index] = True
            newly += 1
    return newly
