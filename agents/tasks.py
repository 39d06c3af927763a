"""An agent for a task: it takes what the task's environment shows, and answers in its actions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from trigon_agents.answers import FORFEIT, answer_of, checked_actions
from trigon_agents.games import Game
from trigon_agents.other_modes import InOtherMode
from trigon_agents.protocol import Agent
from trigon_env.engine.state import OBSERVATION_SIZE, POSITION_SIZE, SHARED_ACTIONS, Array
from trigon_env.envs.tasks import ALL_MIXES
from trigon_env.notation import shared_actions
from trigon_env.observations.reading import mixes_shown, positions_shown
from trigon_env.rules import Rules

Build = Callable[[Rules, Any], Agent]


def for_game(build: Build, game: str | Rules, mode: str | None = None) -> Agent:
    """`build(rules, mode)` makes an agent on compact observations and the rules' own actions.

    It gets `mode`, or else the task's, or else None.
    """
    chosen = Game.of(game)
    if not chosen.task:
        return build(chosen.rules, mode)
    if mode is None:
        return TaskAgent(chosen, partial(_in_tasks_mode, build, chosen))
    return TaskAgent(chosen, lambda rules: build(rules, mode))


class TaskAgent:
    """Has an agent for each of the task's mixes, which an evaluation asks directly."""

    def __init__(self, game: Game, build: Callable[[Rules], Agent]) -> None:
        self.game, self._build = game, build
        self._agents: dict[Rules, Agent] = {}
        self.mixes = ALL_MIXES if game.is_mixed else game.mixes()
        self._first: Any = self.agent_for(self.mixes[0])
        self.mode: str = self._first.mode

    def agent_for(self, rules: Rules) -> Agent:
        if rules not in self._agents:
            self._agents[rules] = self._build(rules)
        return self._agents[rules]

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        if np.shape(masks) != (expected := (len(observations), SHARED_ACTIONS)):
            raise ValueError(f"a task's masks need the shape {expected}, not {np.shape(masks)}")
        actions = np.empty(len(masks), np.int64)
        for rules, rows, shown in self._by_mix(observations):
            agent, shared = self.agent_for(rules), shared_actions(rules)
            own = np.asarray(masks)[rows][:, shared] != 0
            answer = answer_of(agent, shown, own, None if games is None else games[rows])
            may_forfeit = getattr(agent, "may_forfeit", False)
            chosen = checked_actions(answer, own, only_legal=False, may_forfeit=may_forfeit)
            actions[rows] = np.where(chosen == FORFEIT, FORFEIT, shared[chosen])
        return actions

    def __getattr__(self, name: str) -> Any:
        """What its agents have besides, such as the expert's estimates."""
        if name.startswith("_") or name == "made_for":
            raise AttributeError(name)
        own = getattr(self._first, name)
        return partial(self._estimates, name) if name in ("values", "chances") else own

    def _estimates(self, method: str, observations: Array, *masks: Array) -> Array:
        estimates = np.empty(np.shape(masks[0]) if masks else len(observations))
        for rules, rows, shown in self._by_mix(observations):
            estimate = getattr(self.agent_for(rules), method)
            estimates[rows] = estimate(shown, *(np.asarray(each)[rows] for each in masks))
        return estimates

    def _by_mix(self, observations: Array) -> list[tuple[Rules, Array, Array]]:
        """Each set of rules, with its rows and their compact observations."""
        given = np.asarray(observations)
        places = mixes_shown(given, self.mixes) if self.game.is_mixed else np.zeros(len(given), int)
        groups = []
        for place in np.unique(places):
            rows, rules = np.flatnonzero(places == place), self.mixes[place]
            positions = positions_shown(given[rows], rules).view(np.uint8)
            groups.append((rules, rows, positions.reshape(-1, POSITION_SIZE)[:, :OBSERVATION_SIZE]))
        return groups


def _in_tasks_mode(build: Build, game: Game, rules: Rules) -> Agent:
    agent = build(rules, game.mode)
    if agent.mode == game.mode:
        return agent
    if agent.mode in ("decisions", "useful") and game.mode == "onward":
        return _Adapted(agent, InOtherMode(agent, rules, "onward"), "onward")
    if agent.mode == "decisions":  # Useful mode has the same choices, with fewer moves on offer.
        return _Adapted(agent, agent, "useful")
    raise ValueError(
        f"the agent plays {agent.mode} mode, which {game.name} is not in: load it for {rules.name}"
    )


class _Adapted:
    """An agent with another mode, and all its other attributes."""

    def __init__(self, agent: Agent, player: Agent, mode: str) -> None:
        self._agent, self._player, self.mode = agent, player, mode

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        actions: Array = answer_of(self._player, observations, masks, games)
        return actions

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._agent, name)
