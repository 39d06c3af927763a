"""The ways to train a network. Each stage of a run uses one."""

from typing import Protocol

from torch import nn

from trigon_agents.policies.network import PolicyNetwork
from trigon_agents.policies.tensors import Weights
from trigon_agents.policies.value_network import ValueNetwork
from trigon_train.training.settings import Stage


class Method(Protocol):
    """Trains a network in place, on the device where it finds it."""

    def start(self, seed: int) -> None:
        """Deal the first games."""

    def train_round(self, learning_rate: float, seed: int) -> dict[str, float]:
        """Take `steps_per_round` steps and learn from them. Returns figures for the logs."""

    def state(self) -> Weights:
        """All that it keeps between rounds but the network, so that a run resumes exactly."""

    def restore(self, state: Weights) -> None:
        """Follows `start`. The tensors are on the CPU."""


def method_for(stage: Stage, network: nn.Module, mode: str) -> Method:
    """Each method is imported only when used, since their libraries are slow to load."""
    if stage.method == "value":
        from trigon_train.training.methods.value import ValueLearning

        assert isinstance(network, ValueNetwork)
        return ValueLearning(stage, network)
    assert isinstance(network, PolicyNetwork)
    if stage.method == "ppo":
        from trigon_train.training.methods.ppo import PpoOnFeatures, PpoOnPlanes

        ppo = PpoOnPlanes if network.settings.kind == "cards" else PpoOnFeatures
        return ppo(stage, network, mode)
    from trigon_train.training.methods.supervised import Imitation, Playouts

    if stage.method == "imitation":
        return Imitation(stage, network, mode)
    return Playouts(stage, network, mode)
