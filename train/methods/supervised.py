"""Learning from labels on the positions that the network itself plays into."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from gymnasium.vector import AutoresetMode

from trigon_agents.learned.network import MASKED, PolicyNetwork, sample
from trigon_env.engine.state import Array
from trigon_env.observation import positions_from
from trigon_train.games import TrainingGames
from trigon_train.settings import ImitationStage, PlayoutsStage


class Supervised(ABC):
    def __init__(
        self, stage: ImitationStage | PlayoutsStage, network: PolicyNetwork, mode: str
    ) -> None:
        self._stage, self.model = stage, network
        self.optimiser = torch.optim.Adam(network.parameters(), fused=True)
        self.games = TrainingGames(
            stage.envs,
            network.rules,
            mode=mode,
            winnable_only=stage.winnable_only,
            autoreset_mode=AutoresetMode.SAME_STEP,
        )

    @abstractmethod
    def labels(self, observations: Array, masks: Array, deals: Array, seed: int) -> Array:
        """A weight for each action. The network learns to choose in proportion to their means."""

    def train_round(self, learning_rate: float, seed: int) -> dict[str, float]:
        observations, masks, deals = self._play()
        labels = self.labels(observations, masks, deals, seed)
        instructive = labels.any(axis=1)
        positions = positions_from(observations[instructive], self.model.rules)
        masks, weights = masks[instructive], torch.from_numpy(labels[instructive])
        self.optimiser.param_groups[0]["lr"] = learning_rate
        batches = -(-len(positions) // self._stage.batch_size)
        losses = [
            self._learn(positions[rows], masks[rows], weights[rows])
            for _ in range(self._stage.epochs if batches else 0)
            for rows in np.array_split(torch.randperm(len(positions)).numpy(), batches)
        ]
        return {"train/loss": float(np.mean(losses))} if losses else {}

    def _play(self) -> tuple[Array, Array, Array]:
        """The choices met in one round, with their masks and deals."""
        met = []
        for _ in range(self._stage.steps_per_env):
            observations, masks = self.games.current()
            actions = masks.argmax(axis=1)
            rows = np.flatnonzero(masks.sum(axis=1) > 1)
            met.append((observations[rows], masks[rows], self.games.deals()[rows]))
            with torch.no_grad():
                positions = positions_from(observations[rows], self.model.rules)
                actions[rows] = sample(self.model(positions, masks[rows])).numpy()
            self.games.step(actions)
        observations, masks, deals = map(np.concatenate, zip(*met, strict=True))
        return observations, masks, deals

    def _learn(self, positions: Array, masks: Array, weights: torch.Tensor) -> float:
        logits = self.model(positions, masks)
        weights = weights * (logits != MASKED)
        loss = -(weights * logits.log_softmax(dim=1)).sum(dim=1).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return float(loss.item())
