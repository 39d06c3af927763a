"""The three baselines."""

import numpy as np

from trigon_agents.baselines.advice import GREEDY, HEURISTIC, advised_actions, wins_by_advice
from trigon_agents.protocol import checked_batch, checked_masks, within_masks
from trigon_env.checks import one_of
from trigon_env.engine.state import Array
from trigon_env.engine.useful import MAX_MOVES
from trigon_env.envs.options import MODES
from trigon_env.envs.positions import Positions
from trigon_env.jit.compiler import kernel
from trigon_env.rules import Rules

_PLAYOUTS_AT_ONCE = 256  # Between two chances to hear Ctrl-C.


class RandomAgent:
    """A uniformly random legal action, draws included."""

    def __init__(self, game: Rules, seed: int, mode: str = "full") -> None:
        self._rules, self.mode = game, one_of("mode", mode, MODES)
        self._generator = np.random.default_rng(seed)

    def act(self, observations: Array, masks: Array) -> Array:
        allowed = checked_masks(observations, masks, self._rules)
        return random_actions(allowed, self._generator)


class GreedyAgent:
    """The usual advice: bank freely, and prefer the move that turns a card."""

    mode = "decisions"
    _style = GREEDY

    def __init__(self, game: Rules) -> None:
        self._rules = game

    def act(self, observations: Array, masks: Array) -> Array:
        positions, allowed = checked_batch(observations, masks, self._rules)
        return within_masks(advised_actions(positions, self._style), allowed)

    def wins_from(self, batch: Positions) -> Array:
        """As `playouts`, with whole games inside one kernel."""
        episodes, moves = batch[:].in_play.episodes, np.empty(MAX_MOVES, np.int64)
        won = np.empty(len(batch), np.bool_)
        for first in range(0, len(batch), _PLAYOUTS_AT_ONCE):
            some = slice(first, first + _PLAYOUTS_AT_ONCE)
            _follow_advice(episodes[some], self._style, moves, won[some])
        return won


class HeuristicAgent(GreedyAgent):
    """The strongest short rule that we know; see `advice.heuristic_score`."""

    _style = HEURISTIC


def random_actions(masks: Array, generator: np.random.Generator) -> Array:
    """One allowed action for each row of masks that are not empty."""
    actions = np.empty(len(masks), np.int64)
    _pick(masks.view(np.int8), generator.random(len(masks)), actions)
    return actions


@kernel(entry=True)
def _pick(masks: Array, chances: Array, actions: Array) -> None:
    for row in range(len(masks)):
        count = 0
        for allowed in masks[row]:
            count += allowed
        to_skip = int(chances[row] * count)
        action = -1
        while to_skip >= 0:
            action += 1
            to_skip -= masks[row, action]
        actions[row] = action


@kernel(entry=True)
def _follow_advice(episodes: Array, style: int, moves: Array, won: Array) -> None:
    for row in range(len(episodes)):
        won[row] = wins_by_advice(episodes[row].position, style, moves)
