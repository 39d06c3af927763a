"""Imitation of any agent, which labels the learner's own games (DAgger, by Ross et al.)."""

import numpy as np
from torch import Tensor

from trigon_agents.answers import answer_of, ask, new_games
from trigon_agents.loading import load
from trigon_agents.policies.full_mode import InFullMode
from trigon_agents.policies.network import PolicyNetwork
from trigon_agents.protocol import Agent
from trigon_env.engine.state import DRAW, Array
from trigon_env.envs.positions import Positions
from trigon_env.rules import Rules
from trigon_train.training.methods.supervised import Choices, Supervised
from trigon_train.training.settings import ImitationStage


class _InDecisionsMode:
    """A useful-mode agent, which is shown only the moves of its own mode."""

    mode = "decisions"

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self._agent, self._rules = agent, rules

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        useful = Positions.from_observations(observations, self._rules, "useful").masks()
        narrowed = masks * (useful != 0)
        masks = np.where(narrowed.any(axis=1, keepdims=True), narrowed, masks)
        actions: Array = answer_of(self._agent, observations, masks, games)
        return actions


def load_teacher(name: str, rules: Rules, mode: str, seed: int) -> Agent:
    teacher = load(name, rules, seed)
    if teacher.mode == mode:
        return teacher
    if teacher.mode == "full":
        raise ValueError(f"the teacher {name} plays in full mode, so it cannot teach {mode} mode")
    if mode == "full":
        return InFullMode(teacher, rules)
    return _InDecisionsMode(teacher, rules) if teacher.mode == "useful" else teacher


class Imitation(Supervised):
    def __init__(self, stage: ImitationStage, network: PolicyNetwork, mode: str) -> None:
        super().__init__(stage, network, mode)
        self._name, self._draw_weight = stage.teacher, stage.draw_weight

    def loss(self, log_chances: Tensor, labels: Tensor) -> Tensor:
        return -labels * log_chances

    def label(self, choices: Choices, seed: int) -> tuple[Array, Array]:
        # Made anew from the round's seed, since no checkpoint holds a teacher's state.
        teacher = load_teacher(self._name, self.model.rules, self.games.mode, seed)
        deals, game_of_row = np.unique(choices.deals, return_inverse=True)
        games = new_games(teacher, len(deals), seed)[game_of_row]
        weights = np.zeros(choices.masks.shape, np.float32)
        for step in np.unique(choices.steps):  # A teacher that keeps state meets a game in order.
            rows = np.flatnonzero(choices.steps == step)
            weights[rows, self._advice(teacher, choices, rows, games[rows])] = 1
        weights[:, DRAW] *= self._draw_weight
        return choices.masks, weights

    def _advice(self, teacher: Agent, choices: Choices, rows: Array, games: Array) -> Array:
        return ask(
            teacher,
            self._name,
            choices.observations[rows],
            choices.masks[rows],
            lambda row: f"deal {choices.deals[rows[row]]}",
            games=games,
            only_legal=True,
        )
