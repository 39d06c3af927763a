"""The three baselines."""

import numpy as np

from trigon_agents.baselines.advice import GREEDY, HEURISTIC, advised_actions
from trigon_agents.protocol import checked_batch, checked_masks, within_masks
from trigon_env.engine.state import Array
from trigon_env.jit.compiler import kernel
from trigon_env.rules import Rules


class RandomAgent:
    """A uniformly random legal action, draws included."""

    mode = "full"

    def __init__(self, game: Rules, seed: int) -> None:
        self._rules = game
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
