"""`CardPolicy`: the card networks as a policy for stock MaskablePPO."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from trigon_agents.policies.card_networks import CardActor, CardCritic, cards_and_table
from trigon_agents.policies.network import sample
from trigon_env.checks import whole_number
from trigon_env.engine.card_sets import CARDS, RANKS
from trigon_env.observations.planes import SHAPE, SHAPE_WITH_RULES, SHARES_OF_BYTES
from trigon_train.sb3.scoring_policy import ScoringPolicy

_SHARES_OF_BYTES = torch.from_numpy(SHARES_OF_BYTES)


class CardPolicy(ScoringPolicy):
    """Shares its weights across the cards, in any game and mode. It needs planes.

    `policy_kwargs` may give `width`, the units in each hidden layer, and the optimiser's.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        self._reads_bytes = observation_space.dtype == "uint8"
        # SB3 takes bytes for an image whose last dimension is its channels, and moves that first.
        shape = observation_space.shape or ()
        self._is_transposed = shape[:1] == (RANKS,)
        shape = (*shape[1:], RANKS) if self._is_transposed else shape
        if shape not in (SHAPE, SHAPE_WITH_RULES):
            raise ValueError(
                f"CardPolicy needs planes of the shape {SHAPE} or {SHAPE_WITH_RULES}, not "
                f'{observation_space.shape}: use a task, or observation="planes"'
            )
        if not isinstance(action_space, spaces.Discrete) or action_space.n % CARDS != 1:
            raise ValueError(f"CardPolicy needs the actions of trigon-env, not {action_space}")
        self._planes = shape[0]
        self._width, self._actions = whole_number("width", width, 1, 4096), int(action_space.n)
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def _build(self, lr_schedule: Schedule) -> None:
        self.actor = CardActor(self._planes, self._actions, self._width)
        self.critic = CardCritic(self._planes, self._width)
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "width": self._width,
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
        }

    def values_and_logits(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        seen = self._seen(observations)
        return self.critic(*seen), self.actor(*seen, self._allowed(observations, masks))

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.critic(*self._seen(obs))
        return values

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        logits = self.actor(*self._seen(obs), self._allowed(obs, action_masks))
        return self.action_dist.proba_distribution(logits)

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        logits = self.actor(*self._seen(observation), self._allowed(observation, action_masks))
        return logits.argmax(dim=1) if deterministic else sample(logits)

    def _seen(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        if self._is_transposed and planes.size(1) == RANKS:
            planes = planes.permute(0, 2, 3, 1)
        if self._reads_bytes:
            planes = _SHARES_OF_BYTES.to(planes.device)[planes.long()]
        return cards_and_table(planes)

    def _allowed(self, observations: Tensor, masks: Any) -> Tensor:
        shape, device = (observations.size(0), self._actions), observations.device
        if masks is None:
            return torch.ones(shape, dtype=torch.bool, device=device)
        given = masks if isinstance(masks, Tensor) else torch.as_tensor(masks)
        return given.to(device).reshape(shape).bool()
