"""The agent `expert`: for each kind of game, the strongest way to play that we have."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from trigon_agents.baselines.search import SearchAgent
from trigon_agents.baselines.simple import HeuristicAgent
from trigon_agents.expert.planning_agent import PlanningAgent
from trigon_agents.other_modes import InOtherMode
from trigon_agents.protocol import unseen_cards
from trigon_env.checks import whole_number
from trigon_env.engine.state import OBSERVATION_SIZE, POSITION_SIZE, SHARED_ACTIONS, Array
from trigon_env.envs.positions import Positions
from trigon_env.notation import action_name, shared_actions
from trigon_env.observations.reading import observation_kind, positions_from_planes
from trigon_env.render.board import board_of
from trigon_env.rules import GAMES, Rules

DEFAULT_BUDGET = 64
GENERAL = "general"  # The network that is told the rules.
VEGAS = [Rules(build="colour", draw=cards, passes=cards, returns=True) for cards in (1, 3)]
# Each of these games is played better by a network of its own.
OWN_NETWORKS = {
    **{GAMES[game]: game for game in ("klondike", "klondike_draw3", "chinaman")},
    **dict.fromkeys(VEGAS, "vegas"),
}
NETWORKS = {
    name: Path(__file__).with_name(f"{name}.safetensors")
    for name in (GENERAL, *OWN_NETWORKS.values())
}
# By network: what a line must gain, in log-odds, to leave the heuristic's moves.
_TOLLS = {GENERAL: 0.1, "vegas": 0.04, "chinaman": 0.04, "klondike_draw3": 0.04, "klondike": 0}
_TOLL_IN_SUIT = 0.25  # There the heuristic is hardest to improve on.
# A network learns the chances of its own play, with no planner. By network: what the planner adds
# to their log-odds, as fitted on validation deals. Elsewhere it adds a point or less.
_PLANNERS_GAIN = {"chinaman": 0.1, "klondike_draw3": 0.19}

# What one playout of the budget is worth in cheaper work.
_SOLVER_POSITIONS = 30_000
_KING_PLAYOUTS = 625
_GAMES_FOR_A_CHANCE = 4000  # In a Trigon-like game.


class Advice(NamedTuple):
    moves: list[tuple[str, float]]  # Each legal plain move with its chance, best first.
    line: list[str]  # The plain moves to make until an unseen card turns up, or the game ends.


class ExpertAgent:
    """`budget` is the most playouts for one plan; with 0 or 1 it plans by its network alone.

    It takes observations of any kind, and answers in the masks' actions: its game's own, or shared.
    """

    mode = "decisions"

    def __init__(self, game: Rules, seed: int, budget: int | None = None) -> None:
        budget = whole_number("budget", DEFAULT_BUDGET if budget is None else budget, 0, 10**9)
        weights = weights_for(game)
        solver_budget = max(budget, 1) * _SOLVER_POSITIONS
        self._rules = game
        network = network_for(game)
        self._odds_factor = np.exp(_PLANNERS_GAIN.get(network, 0))
        toll = _TOLL_IN_SUIT if game.build == "suit" else _TOLLS[network]
        self._planner = PlanningAgent(game, weights, self.mode, seed, budget, solver_budget, toll)
        self._player: _KingChooser | PlanningAgent = self._planner
        if game.trigon_like and game.visibility == "hidden":
            self._player = _KingChooser(game, seed, budget)

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        actions = self._player.act(self._compact(observations), self._own(masks), games)
        return shared_actions(self._rules)[actions] if _are_shared(masks) else actions

    def chances(self, observations: Array) -> Array:
        """For each row, an estimate of its own chance of winning from there."""
        return self._player.chances(self._compact(observations))

    def values(self, observations: Array, masks: Array) -> Array:
        """An estimate of the chance of winning after each action, and NaN where it is masked.

        The masks may be those of any mode.
        """
        alone = self._planner.values(self._compact(observations), self._own(masks))
        raised = alone * self._odds_factor
        own: Array = raised / (raised + (1 - alone))
        if not _are_shared(masks):
            return own
        values = np.full(np.shape(masks), np.nan)
        values[:, shared_actions(self._rules)] = own
        return values

    def advice(self, observation: Array) -> Advice:
        """For one position of full mode. A game that is over gets none."""
        game = Positions.from_observations(np.asarray(observation)[None], self._rules, "full")
        if game.over()[0]:
            return Advice([], [])
        values = self.values(game.observations(), game.masks())[0]
        return self._ranked(values, self._line(game))

    def mean_advice(self, observations: Array) -> Advice:
        """For a position that may be any of these, which differ only in cards out of sight."""
        games = Positions.from_observations(observations, self._rules, "full")
        going = games[~games.over()]
        if not len(going):  # That is no proof while a draw could show a card that none of them has.
            board = board_of(self._rules, observations[0])
            can_draw = board.stock or (board.waste and board.redeals != 0)
            return Advice([("draw", 0.0)], ["draw"]) if can_draw else Advice([], [])
        values = self.values(going.observations(), going.masks()).sum(axis=0) / len(games)
        return self._ranked(values, [int(np.nanargmax(values))])

    def _ranked(self, values: Array, line: list[int]) -> Advice:
        legal = np.flatnonzero(~np.isnan(values)).tolist()
        legal.sort(key=lambda action: (-values[action], action != line[0]))
        return Advice(
            [(action_name(self._rules, action), float(values[action])) for action in legal],
            [action_name(self._rules, action) for action in line],
        )

    def _line(self, game: Positions) -> list[int]:
        player, unseen, line = InOtherMode(self, self._rules), _count_unseen(game), []
        while not game.over()[0] and _count_unseen(game) == unseen:
            actions = player.act(game.observations("compact"), game.masks())
            line.append(int(actions[0]))
            game.step(actions)
        return line

    def _compact(self, observations: Array) -> Array:
        given = np.asarray(observations)
        if observation_kind(given) == "compact":
            return given
        positions = positions_from_planes(given, self._rules)
        return positions.view(np.uint8).reshape(-1, POSITION_SIZE)[:, :OBSERVATION_SIZE]

    def _own(self, masks: Array) -> Array:
        if not _are_shared(masks):
            return masks
        shared = np.asarray(masks) != 0
        own: Array = shared[:, shared_actions(self._rules)]
        if len(foreign := np.flatnonzero(own.sum(axis=1) != shared.sum(axis=1))):
            raise ValueError(f"mask {foreign[0]} allows a move that {self._rules.name} never has")
        return own


def _are_shared(masks: Array) -> bool:
    return np.shape(masks)[1:] == (SHARED_ACTIONS,)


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


def network_for(rules: Rules) -> str:
    plain = replace(rules, returns=False) if rules.passes is None else rules
    return OWN_NETWORKS.get(plain, GENERAL)


def weights_for(rules: Rules) -> Mapping[str, Array]:
    return _shipped_weights(network_for(rules))


@cache
def _shipped_weights(network: str) -> Mapping[str, Array]:
    return safetensors.numpy.load_file(NETWORKS[network])
