"""Learning from labels on the positions that the network itself plays into."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode

from trigon_agents.policies.network import MASKED, PolicyNetwork, sample
from trigon_env.engine.state import Array
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.observations.compact import positions_from
from trigon_train.training.methods.on_games import OnGames
from trigon_train.training.settings import ImitationStage, PlayoutsStage


class Choices(NamedTuple):
    """The positions of one round that offered more than one action."""

    observations: Array
    masks: Array
    deals: Array
    steps: Array  # Of the round, at which each was met.
    chances: Array  # The network's, of each action.


class Supervised(OnGames, ABC):
    model: PolicyNetwork

    def __init__(
        self, stage: ImitationStage | PlayoutsStage, network: PolicyNetwork, mode: str
    ) -> None:
        self._stage, self.model = stage, network
        self.optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=stage.weight_decay, fused=True
        )
        self.games = TrigonVectorEnv(
            stage.envs,
            network.rules,
            mode=mode,
            winnable_only=stage.winnable_only,
            autoreset_mode=AutoresetMode.SAME_STEP,
        )

    @abstractmethod
    def label(self, choices: Choices, seed: int) -> tuple[Array, Array]:
        """The masks of the actions to compare, and a number for each action."""

    @abstractmethod
    def loss(self, log_chances: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """One value for each action, to be summed."""

    def train_round(self, learning_rate: float, seed: int) -> dict[str, float]:
        self.model.eval()
        choices = self._play()
        self.model.train()
        masks, labels = self.label(choices, seed)
        rows = np.flatnonzero(masks.sum(axis=1) > 1)
        positions = positions_from(choices.observations[rows], self.model.rules)
        masks, targets = masks[rows], torch.from_numpy(labels[rows])
        self.optimiser.param_groups[0]["lr"] = learning_rate
        batches = -(-len(rows) // self._stage.batch_size)
        losses = [
            self._learn(positions[batch], masks[batch], targets[batch])
            for _ in range(self._stage.epochs if batches else 0)
            for batch in np.array_split(torch.randperm(len(rows)).numpy(), batches)
        ]
        return {"train/loss": float(np.mean(losses))} if losses else {}

    def _play(self) -> Choices:
        met, in_play = [], self.games.in_play
        for step in range(self._stage.steps_per_env):
            observations, masks = in_play.observations(), self.games.action_masks()
            actions = masks.argmax(axis=1)
            rows = np.flatnonzero(masks.sum(axis=1) > 1)
            observations, masks = observations[rows], masks[rows]
            with torch.no_grad():
                logits = self.model(positions_from(observations, self.model.rules), masks)
            steps, chances = np.full(len(rows), step), logits.softmax(1).numpy()
            met.append((observations, masks, in_play.deals[rows], steps, chances))
            actions[rows] = sample(logits).numpy()
            self.games.step(actions)
        return Choices(*map(np.concatenate, zip(*met, strict=True)))

    def _learn(self, positions: Array, masks: Array, labels: torch.Tensor) -> float:
        logits = self.model(positions, masks)
        terms = self.loss(logits.log_softmax(dim=1), labels) * (logits != MASKED)
        loss = terms.sum(dim=1).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return float(loss.item())
