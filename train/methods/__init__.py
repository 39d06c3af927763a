"""The ways to train a network. Each stage of a run uses one."""

from typing import Protocol

import torch

from trigon_agents.learned.network import PolicyNetwork
from trigon_train.methods.imitation import Imitation
from trigon_train.methods.playouts import Playouts
from trigon_train.methods.ppo import Ppo
from trigon_train.training.settings import Stage
from trigon_train.training.training_games import TrainingGames


class Method(Protocol):
    """Keeps nothing between rounds but these three, so a checkpoint of them resumes exactly."""

    @property
    def games(self) -> TrainingGames: ...

    @property
    def model(self) -> torch.nn.Module:
        """The network, and whatever is trained with it."""

    @property
    def optimiser(self) -> torch.optim.Optimizer: ...

    def train_round(self, learning_rate: float, seed: int) -> dict[str, float]:
        """Take `steps_per_round` steps and learn from them. Returns figures for the logs."""


def method_for(stage: Stage, network: PolicyNetwork, mode: str) -> Method:
    if stage.method == "ppo":
        return Ppo(stage, network, mode)
    if stage.method == "imitation":
        return Imitation(stage, network, mode)
    return Playouts(stage, network, mode)
