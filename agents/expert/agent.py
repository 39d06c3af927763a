"""The agent `expert`: for each kind of game, the strongest way to play that we have."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from trigon_agents.baselines.search import SearchAgent
from trigon_agents.expert.planning_agent import PlanningAgent
from trigon_agents.playing_out import playouts
from trigon_env.checks import whole_number
from trigon_env.engine.state import Array
from trigon_env.envs.positions import Positions
from trigon_env.rules import GAMES, Rules

DEFAULT_BUDGET = 64
TRAINED_GAMES = ("klondike_draw3", "klondike", "saratoga", "thumb_and_pouch", "chinaman")

# What one playout of the budget is worth in cheaper work.
_SOLVER_POSITIONS = 30_000
_KING_PLAYOUTS = 625
_GAMES_FOR_A_CHANCE = 4000  # In a Trigon-like game.


class ExpertAgent:
    """`budget` is the most playouts for one plan; with 0 or 1 it plans by its network alone."""

    mode = "decisions"

    def __init__(self, game: Rules, seed: int, budget: int | None = None) -> None:
        budget = whole_number("budget", DEFAULT_BUDGET if budget is None else budget, 0, 10**9)
        self._player: _KingChooser | PlanningAgent
        if game.trigon_like and game.visibility == "hidden":
            self._player = _KingChooser(game, seed, budget)
        else:
            weights = _shipped_weights(nearest_trained(game))
            solver_budget = max(budget, 1) * _SOLVER_POSITIONS
            self._player = PlanningAgent(game, weights, self.mode, seed, budget, solver_budget)

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        return self._player.act(observations, masks, games)

    def chances(self, observations: Array) -> Array:
        """For each row, an estimate of its own chance of winning from there."""
        return self._player.chances(observations)


class _KingChooser:
    """Where the one choice is a King, whole playouts are cheap, and no network does better."""

    def __init__(self, game: Rules, seed: int, budget: int) -> None:
        self._rules, self._seed = game, seed
        self._search = SearchAgent(game, seed, min(max(budget, 1) * _KING_PLAYOUTS, 10**9))

    def act(self, observations: Array, masks: Array, games: Array | None) -> Array:
        return self._search.act(observations, masks)

    def chances(self, observations: Array) -> Array:
        return np.array([self._chance(observation) for observation in observations])

    def _chance(self, observation: Array) -> float:
        copies = np.tile(observation, (_GAMES_FOR_A_CHANCE, 1))
        batch = Positions.from_observations(copies, self._rules, seed=self._seed)
        return float(playouts(batch, "heuristic").mean())


def nearest_trained(rules: Rules) -> str:
    """The game whose network suits a mix best. What matters most comes first."""

    def traits(rules: Rules) -> tuple[object, ...]:
        return (
            rules.passes is None,
            rules.spaces,
            rules.draw == 1,
            rules.build == "colour",
            rules.visibility == "hidden",
        )

    return max(
        TRAINED_GAMES,
        key=lambda game: [a == b for a, b in zip(traits(GAMES[game]), traits(rules), strict=True)],
    )


@cache
def _shipped_weights(game: str) -> Mapping[str, Array]:
    return safetensors.numpy.load_file(Path(__file__).with_name(f"{game}.safetensors"))
