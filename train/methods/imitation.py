"""Imitation of any agent, which labels the learner's own games (DAgger, by Ross et al.)."""

import numpy as np
from torch import Tensor

from trigon_agents.answers import ask
from trigon_agents.full_mode import InFullMode
from trigon_agents.learned.network import PolicyNetwork
from trigon_agents.loading import load
from trigon_agents.protocol import Agent
from trigon_env.engine.state import DRAW, Array
from trigon_env.rules import Rules
from trigon_train.methods.supervised import Choices, Supervised
from trigon_train.training.settings import ImitationStage


def load_teacher(name: str, rules: Rules, mode: str, seed: int) -> Agent:
    teacher = load(name, rules, seed)
    if teacher.mode == mode:
        return teacher
    if mode == "full":
        return InFullMode(teacher, rules)
    raise ValueError(f"the teacher {name} plays in full mode, so it cannot teach decisions mode")


class Imitation(Supervised):
    def __init__(self, stage: ImitationStage, network: PolicyNetwork, mode: str) -> None:
        super().__init__(stage, network, mode)
        self._name, self._draw_weight = stage.teacher, stage.draw_weight

    def loss(self, log_chances: Tensor, labels: Tensor) -> Tensor:
        return -labels * log_chances

    def label(self, choices: Choices, seed: int) -> tuple[Array, Array]:
        observations, masks, deals, _ = choices
        weights = np.zeros(masks.shape, np.float32)
        if len(masks) == 0:
            return masks, weights
        # Made anew from the round's seed, since no checkpoint holds a teacher's state.
        teacher = load_teacher(self._name, self.model.rules, self.games.mode, seed)
        actions = ask(
            teacher,
            self._name,
            observations.copy(),  # The network has yet to learn from them.
            masks,
            lambda row: f"deal {deals[row]}",
            only_legal=True,
        )
        weights[np.arange(len(actions)), actions] = 1
        weights[:, DRAW] *= self._draw_weight
        return masks, weights
