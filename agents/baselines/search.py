"""An agent that plays each move out on many deals of the unseen cards."""

from typing import Annotated, Protocol

import numpy as np

from trigon_agents.baselines.advice import HEURISTIC, advise, play_out
from trigon_agents.baselines.shortlist import write_shortlist
from trigon_agents.protocol import checked_batch, seen_hash, within_masks
from trigon_env.checks import whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.decisions import safe_move
from trigon_env.engine.knowledge import list_unseen, place_unseen
from trigon_env.engine.state import (
    DRAW,
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Array,
    Integers,
    Large,
    Position,
    record_dtype,
)
from trigon_env.engine.streams import random_bits, shuffle
from trigon_env.engine.useful import MAX_MOVES
from trigon_env.envs.options import streams_for
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.rules import Rules

TRIGON_BUDGET = 40_000
OTHER_BUDGET = 3_000

_ROUND = 16  # Deals between two looks at the standings, and two chances to hear Ctrl-C.
# In standard errors of the paired difference.
_HOPELESS = 3.0
_WORTH_LEAVING_ADVICE = 1.5


class _Race(Protocol):
    """The standings of one choice. The first move is the heuristic's, which wins close races."""

    count: Large
    alive: Large
    leader: Large
    deals: Large
    budget: Large
    unseen_count: Large
    moves: Annotated[Integers, np.int64, (MAX_MOVES,)]
    dropped: Annotated[Integers, np.int8, (MAX_MOVES,)]
    values: Annotated[Array, np.float64, (MAX_MOVES,)]  # On the last deal.
    totals: Annotated[Array, np.float64, (MAX_MOVES,)]
    # Sums of squared differences between two moves.
    squares: Annotated[Array, np.float64, (MAX_MOVES, MAX_MOVES)]
    unseen: Annotated[Integers, np.int8, (CARDS,)]
    trial: Annotated[Position, POSITION]
    scratch: Annotated[Integers, np.int64, (MAX_MOVES,)]


_RACE = record_dtype(_Race)


class SearchAgent:
    """Flat Monte Carlo over the shortlist. `budget` is the most rollouts for one choice."""

    mode = "decisions"

    def __init__(self, game: Rules, seed: int, budget: int | None = None) -> None:
        if budget is None:
            budget = TRIGON_BUDGET if game.trigon_like else OTHER_BUDGET
        self._rules = game
        self._budget = whole_number("budget", budget, 1, 10**9)
        self._stream = int(streams_for(seed, 1)[0])

    def act(self, observations: Array, masks: Array) -> Array:
        positions, allowed = checked_batch(observations, masks, self._rules)
        actions, races = np.empty(len(positions), np.int64), np.empty(1, _RACE)
        for row in range(len(positions)):
            one = positions[row : row + 1]
            seed = self._stream ^ seen_hash(one)
            action = _start_race(one, races, self._budget)
            while action == NO_MOVE:
                action = _race_on(one, races, seed)
            actions[row] = action
        return within_masks(actions, allowed)


@kernel(entry=True)
def _start_race(positions: Array, races: Array, budget: int) -> int:
    """The move if it needs no race, or NO_MOVE."""
    position, race = positions[0], races[0]
    advised = advise(position, HEURISTIC, race.moves)
    count = write_shortlist(position, race.moves)
    if count < 2 or safe_move(position) != NO_MOVE:
        return max(advised, DRAW)
    for index in range(count):
        if race.moves[index] == advised:
            race.moves[0], race.moves[index] = race.moves[index], race.moves[0]
        race.totals[index] = race.dropped[index] = 0
        for other in range(count):
            race.squares[index, other] = 0
    race.alive = race.count = count
    race.unseen_count = list_unseen(position, race.unseen)
    race.budget, race.deals, race.leader = budget, 0, 0
    return NO_MOVE


@kernel(entry=True)
def _race_on(positions: Array, races: Array, seed: int) -> int:
    """The best move, or NO_MOVE after one round if the race is not over."""
    position: Position = positions[0]
    race: _Race = races[0]
    while race.alive > 1 and race.budget >= race.alive:
        if race.unseen_count <= 1 and race.deals:
            break
        shuffle(race.unseen, race.unseen_count, random_bits(seed, race.deals))
        place_unseen(position, race.unseen)
        _play_each_move(position, race)
        if race.deals % _ROUND == 0:
            _drop_hopeless(race)
            return NO_MOVE
    # Outside Trigon the advice is weak, and even a doubtful lead is better.
    doubtful = position.rules.trigon_like and race.deals > 1 and not race.dropped[0]
    lead = race.totals[race.leader] - race.totals[0]
    if doubtful and lead <= _WORTH_LEAVING_ADVICE * np.sqrt(race.squares[race.leader, 0]):
        return race.moves[0]
    return race.moves[race.leader]


@kernel()
def _play_each_move(position: Position, race: _Race) -> None:
    values, totals, squares = race.values, race.totals, race.squares
    for index in range(race.count):
        if not race.dropped[index]:
            copy_bytes(race.trial, position, POSITION_SIZE)
            values[index] = play_out(race.trial, race.moves[index], race.scratch)
            totals[index] += values[index]
            for other in range(index):
                squares[index, other] += (values[index] - values[other]) ** 2
                squares[other, index] = squares[index, other]
    race.budget -= race.alive
    race.deals += 1
    for index in range(race.count):
        if not race.dropped[index] and totals[index] > totals[race.leader]:
            race.leader = index


@kernel()
def _drop_hopeless(race: _Race) -> None:
    for index in range(race.count):
        behind = race.totals[race.leader] - race.totals[index]
        if not race.dropped[index] and behind > _HOPELESS * np.sqrt(
            race.squares[race.leader, index]
        ):
            race.dropped[index] = 1
            race.alive -= 1
