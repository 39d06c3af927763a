"""The agent that plays by a learned value."""

from collections.abc import Mapping

import numpy as np

from trigon_agents.expert.intentions import Intentions, forget_draws
from trigon_agents.expert.planner import Effort, best_lines, new_tree
from trigon_agents.expert.race import race
from trigon_agents.expert.rollouts import TO_THE_END, orders_of, roll_out
from trigon_agents.expert.value import value_of
from trigon_agents.protocol import checked_batch, within_masks
from trigon_agents.seen import seen_bytes, seen_hash, unseen_cards
from trigon_env.checks import whole_number
from trigon_env.engine.state import DRAW, NO_MOVE, Array
from trigon_env.observations.compact import positions_from, reshuffle_one
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import UNKNOWN, WON, winning_lines

_EFFORT = Effort(30, 300, 0.5)
_MOST_LINES = 8
_GAMES_FOR_A_CHANCE = 120


class PlanningAgent:
    """Plans as far as the next card to turn. `budget` is the most playouts for one plan.

    With a `solver_budget` it asks the solver first, once it knows where every card is.
    """

    def __init__(
        self,
        game: Rules,
        weights: Mapping[str, Array],
        mode: str,
        seed: int,
        budget: int,
        solver_budget: int = 0,
    ) -> None:
        self.mode = mode
        self._rules, self._seed, self._solver_budget = game, seed, solver_budget
        self._budget = whole_number("budget", budget, 0, 10**9)
        self._value, self._tree, self._intentions = value_of(weights), new_tree(), Intentions()

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """With `games`, a game's moves owe nothing to the others that the agent has played."""
        positions, allowed = checked_batch(observations, masks, self._rules)
        forget_draws(positions)
        self._intentions.make_room(len(positions))
        actions = np.full(len(positions), DRAW)
        # Only full mode shows such a row. A plan needs the whole stock, and drawing is free.
        draws_first = (positions["unseen_stock"] > 0) & (self._rules.passes is None)
        for row in np.flatnonzero(~draws_first):
            one, game = positions[row : row + 1], 0 if games is None else int(games[row])
            seen = seen_bytes(one)
            action = self._intentions.action(game, seen)
            if action == NO_MOVE or not allowed[row, action]:
                reshuffle_one(one, 0)  # A move needs some card to turn; it is never looked at.
                self._think(game, one, allowed[row])
                action = self._intentions.action(game, seen)
            actions[row] = max(action, DRAW)
        return within_masks(actions, allowed)

    def chances(self, observations: Array) -> Array:
        """For each row, the solver's verdict or the share of reshuffles that the planner wins."""
        positions = positions_from(observations, self._rules)
        return np.array([self._chance(positions[row : row + 1]) for row in range(len(positions))])

    def _think(self, game: int, positions: Array, mask: Array) -> None:
        if not self._asks_solver(positions):
            self._intentions.follow(game, positions, self._best_line(positions))
            return
        verdicts, lines = winning_lines(self._rules, positions, self._solver_budget)
        if verdicts[0] == WON:
            line = np.array([*lines[0], NO_MOVE])
            choices = self._intentions.follow(game, positions.copy(), line, to_next_card=False)
            if choices and mask[choices[0]]:
                return
        # All that is left of the game at once, or the solver would fail again at each plan.
        while self._intentions.follow(game, positions, self._best_line(positions)):
            pass

    def _asks_solver(self, positions: Array) -> bool:
        return self._solver_budget > 0 and len(unseen_cards(positions)) <= 1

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
        if self._asks_solver(positions):
            reshuffle_one(positions, 0)
            verdict = winning_lines(self._rules, positions, self._solver_budget)[0][0]
            if verdict != UNKNOWN:
                return float(verdict == WON)
        unseen = unseen_cards(positions)
        count = _GAMES_FOR_A_CHANCE if len(unseen) > 1 else 1
        orders, won = orders_of(unseen, count, self._generator(positions)), np.empty((1, count))
        no_line = np.full((1, 1), NO_MOVE)
        roll_out(positions, no_line, orders, TO_THE_END, _EFFORT, self._value, self._tree, won)
        return float(won.mean())

    def _generator(self, positions: Array) -> np.random.Generator:
        return np.random.default_rng([self._seed, seen_hash(positions)])
