"""The agent that plays by a learned value."""

import zlib
from collections.abc import Mapping

import numpy as np

from trigon_agents.expert.intentions import Intentions, forget_draws
from trigon_agents.expert.planner import Effort, best_lines, new_tree
from trigon_agents.expert.race import race
from trigon_agents.expert.rollouts import TO_THE_END, orders_of, roll_out
from trigon_agents.expert.value import value_of
from trigon_agents.protocol import checked_batch, within_masks
from trigon_env.checks import whole_number
from trigon_env.engine.state import DRAW, NO_MOVE, NOT_SEEN, OBSERVATION_SIZE, Array
from trigon_env.observation import positions_from, reshuffle_one
from trigon_env.rules import Rules

_EFFORT = Effort(30, 300, 0.5)
_MOST_LINES = 8
_GAMES_FOR_A_CHANCE = 120


class PlanningAgent:
    """Plans as far as the next card to turn. `budget` is the most playouts for one plan."""

    def __init__(
        self,
        game: Rules,
        weights: Mapping[str, Array],
        mode: str = "useful",
        seed: int = 0,
        budget: int = 0,
    ) -> None:
        self.mode = mode
        self._rules, self._seed = game, seed
        self._budget = whole_number("budget", budget, 0, 10**9)
        self._value, self._tree, self._intentions = value_of(weights), new_tree(), Intentions()

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """With `games`, a game's moves owe nothing to the others that the agent has played."""
        positions, allowed = checked_batch(observations, masks, self._rules)
        forget_draws(positions)
        self._intentions.make_room(len(positions))
        actions = np.full(len(positions), DRAW)
        for row in range(len(positions)):
            one, game = positions[row : row + 1], 0 if games is None else int(games[row])
            seen = _seen(one)
            action = self._intentions.action(game, seen)
            if action == NO_MOVE or not allowed[row, action]:
                reshuffle_one(one, 0)  # A move needs some card to turn; it is never looked at.
                self._think(game, one, allowed[row])
                action = self._intentions.action(game, seen)
            actions[row] = max(action, DRAW)
        return within_masks(actions, allowed)

    def chances(self, observations: Array) -> Array:
        """For each row, the share of reshuffles that the planner alone goes on to win."""
        positions = positions_from(observations, self._rules)
        return np.array([self._chance(positions[row : row + 1]) for row in range(len(positions))])

    def _think(self, game: int, positions: Array, mask: Array) -> None:
        self._intentions.follow(game, positions, self._best_line(positions))

    def _best_line(self, positions: Array) -> Array:
        most = _MOST_LINES if self._budget > 1 else 1
        lines, odds = best_lines(positions, _EFFORT, most, self._value, self._tree)
        best = 0
        if len(lines) > 1:
            unseen, generator = unseen_cards(positions), self._generator(positions)
            best = race(
                positions, lines, odds, unseen, self._budget, self._value, self._tree, generator
            )
        line: Array = lines[best]
        return line

    def _chance(self, positions: Array) -> float:
        unseen = unseen_cards(positions)
        count = _GAMES_FOR_A_CHANCE if len(unseen) > 1 else 1
        orders, won = orders_of(unseen, count, self._generator(positions)), np.empty((1, count))
        no_line = np.full((1, 1), NO_MOVE)
        roll_out(positions, no_line, orders, TO_THE_END, _EFFORT, self._value, self._tree, won)
        return float(won.mean())

    def _generator(self, positions: Array) -> np.random.Generator:
        """Seeded by what the agent sees, so the other rows make no difference."""
        return np.random.default_rng([self._seed, zlib.crc32(_seen(positions))])


def unseen_cards(positions: Array) -> Array:
    return np.flatnonzero(positions["cards"][0] == NOT_SEEN)


def _seen(positions: Array) -> bytes:
    return positions.tobytes()[:OBSERVATION_SIZE]
