"""The agent `expert`: for each kind of game, the strongest way to play that we have."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from trigon_agents.baselines.search import SearchAgent
from trigon_agents.baselines.simple import HeuristicAgent
from trigon_agents.expert.planning_agent import PlanningAgent
from trigon_agents.policies.full_mode import InFullMode
from trigon_agents.protocol import unseen_cards
from trigon_env.checks import whole_number
from trigon_env.engine.state import Array
from trigon_env.envs.positions import Positions
from trigon_env.notation import action_name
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
        weights = weights_for(game)
        solver_budget = max(budget, 1) * _SOLVER_POSITIONS
        self._rules = game
        self._planner = PlanningAgent(game, weights, self.mode, seed, budget, solver_budget)
        self._player: _KingChooser | PlanningAgent = self._planner
        if game.trigon_like and game.visibility == "hidden":
            self._player = _KingChooser(game, seed, budget)

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        return self._player.act(observations, masks, games)

    def chances(self, observations: Array) -> Array:
        """For each row, an estimate of its own chance of winning from there."""
        return self._player.chances(observations)

    def values(self, observations: Array, masks: Array) -> Array:
        """An estimate of the chance of winning after each action, and NaN where it is masked.

        The masks may be those of any mode.
        """
        return self._planner.values(observations, masks)

    def line(self, observation: Array) -> list[str]:
        """The plain moves that it would make until an unseen card turns up, or the game ends."""
        game = Positions.from_observations(np.asarray(observation)[None], self._rules, "full")
        player, unseen, moves = InFullMode(self, self._rules), _count_unseen(game), []
        while not game.over()[0] and _count_unseen(game) == unseen:
            actions = player.act(game.observations(), game.masks())
            moves.append(action_name(self._rules, actions[0]))
            game.step(actions)
        return moves


def _count_unseen(game: Positions) -> int:
    return len(unseen_cards(game.in_play.true_positions))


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
        return float(HeuristicAgent(self._rules).wins_from(batch).mean())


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


def weights_for(rules: Rules) -> Mapping[str, Array]:
    return _shipped_weights(nearest_trained(rules))


@cache
def _shipped_weights(game: str) -> Mapping[str, Array]:
    return safetensors.numpy.load_file(Path(__file__).with_name(f"{game}.safetensors"))
