"""A policy network and a critic, in the form that MaskablePPO trains."""

from typing import Any

import numpy as np
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from trigon_agents.policies.network import PolicyNetwork, SuitTower
from trigon_agents.policies.suit_features import MOST_FACE_DOWN, SUIT_FEATURES, suit_features
from trigon_agents.policies.tensors import for_module
from trigon_env.engine.card_sets import RANKS, SUITS
from trigon_env.engine.state import OBSERVATION_SIZE, Array
from trigon_env.observations.compact import positions_from
from trigon_train.sb3.scoring_policy import ScoringPolicy
from trigon_train.training.methods.hindsight import IN_UNSEEN_STOCK

_CRITIC_WIDTH = 32


class _Critic(nn.Module):
    def __init__(self, sees_all: bool) -> None:
        super().__init__()
        self._sees_all = sees_all
        self.tower = SuitTower(SUIT_FEATURES + 2 * RANKS * sees_all, _CRITIC_WIDTH)
        self.value = nn.Linear(_CRITIC_WIDTH, 1)

    def forward(self, positions: Array, hidden: Array) -> Tensor:
        features = suit_features(positions)
        if self._sees_all:
            places = hidden.reshape(-1, SUITS, RANKS)
            in_stock = places == IN_UNSEEN_STOCK
            depths = np.where(in_stock, 0, places) / MOST_FACE_DOWN
            features = np.concatenate([features, in_stock, depths], axis=2, dtype=np.float32)
        values: Tensor = self.value(self.tower(for_module(self, features)).mean(dim=1))
        return values.cpu()


class ActorCritic(ScoringPolicy):
    """The network gets the player's observation; whatever follows it goes to the critic alone."""

    def __init__(
        self, *arguments: Any, network: PolicyNetwork, critic_sees_all: bool, **keywords: Any
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.network, self.critic = network, _Critic(critic_sees_all)

    def _build(self, lr_schedule: Schedule) -> None:
        """None of the stock layers is used."""

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.critic(*self._split(obs))
        return values

    def values_and_logits(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        positions, hidden = self._split(observations)
        logits = self.network(positions, np.asarray(masks) != 0)
        return self.critic(positions, hidden), logits

    def _split(self, observations: Tensor) -> tuple[Array, Array]:
        seen, hidden = np.hsplit(observations.cpu().numpy(), [OBSERVATION_SIZE])
        return positions_from(seen, self.network.rules), hidden
