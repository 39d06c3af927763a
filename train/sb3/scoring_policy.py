"""What MaskablePPO asks of a policy in training, answered from its values and logits."""

from abc import abstractmethod
from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from trigon_agents.policies.network import sample
from trigon_env.engine.state import Array


class ScoringPolicy(MaskableActorCriticPolicy):
    """Goes round SB3's distributions, which cost more than a small network does."""

    @abstractmethod
    def values_and_logits(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        """A masked action has the logit MASKED."""

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, logits = self.values_and_logits(obs, action_masks)
        log_chances = logits.log_softmax(dim=1)
        actions = log_chances.argmax(dim=1) if deterministic else sample(log_chances)
        return actions, values, log_chances.gather(1, actions[:, None]).squeeze(1)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, logits = self.values_and_logits(obs, action_masks)
        log_chances = logits.log_softmax(dim=1)
        entropy = -(log_chances.softmax(dim=1) * log_chances).sum(dim=1)
        return values, log_chances.gather(1, actions[:, None]).squeeze(1), entropy
