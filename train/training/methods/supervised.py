"""The methods imitation and playouts, which label the positions that the network plays into."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import Tensor

from trigon_agents.answers import answer_of, ask, new_games
from trigon_agents.baselines.advice import HEURISTIC, advised_actions, play_out
from trigon_agents.loading import load
from trigon_agents.other_modes import InOtherMode
from trigon_agents.policies.network import PolicyNetwork, sample
from trigon_agents.policies.tensors import MASKED
from trigon_agents.protocol import Agent
from trigon_env.engine.knowledge import reshuffle
from trigon_env.engine.state import DRAW, POSITION, POSITION_SIZE, Array
from trigon_env.engine.streams import random_bits
from trigon_env.engine.useful import MAX_MOVES
from trigon_env.envs.positions import Positions
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.observations.compact import positions_from
from trigon_env.rules import Rules
from trigon_train.training.methods.on_games import OnGames
from trigon_train.training.settings import ImitationStage, PlayoutsStage

# Playouts go to the moves that the network is unsure of; the others get an occasional check.
_ALWAYS_TRIED = 0.05
_CHECK = 0.01
_RESHUFFLES_IN_A_CALL = 2048  # Ctrl-C is heard only between calls.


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
    def loss(self, log_chances: Tensor, labels: Tensor) -> Tensor:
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

    def _learn(self, positions: Array, masks: Array, labels: Tensor) -> float:
        logits = self.model(positions, masks)
        terms = self.loss(logits.log_softmax(dim=1), labels) * (logits != MASKED)
        loss = terms.sum(dim=1).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return float(loss.item())


class Imitation(Supervised):
    """Any agent labels the learner's own games (DAgger, by Ross et al.)."""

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


def load_teacher(name: str, rules: Rules, mode: str, seed: int) -> Agent:
    teacher = load(name, rules, seed)
    if teacher.mode == mode:
        return teacher
    if teacher.mode in ("full", "onward"):
        raise ValueError(
            f"the teacher {name} plays in {teacher.mode} mode, so it cannot teach {mode} mode"
        )
    if mode in ("full", "onward"):
        return InOtherMode(teacher, rules, mode)
    return _InDecisionsMode(teacher, rules) if teacher.mode == "useful" else teacher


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


class Playouts(Supervised):
    """A policy gradient over all alternatives of a choice, played out on the same reshuffled deals.

    Comparing moves on one deal cancels the luck of the deal, which is most of PPO's noise.
    """

    def __init__(self, stage: PlayoutsStage, network: PolicyNetwork, mode: str) -> None:
        super().__init__(stage, network, mode)
        self._settings = stage

    def loss(self, log_chances: Tensor, labels: Tensor) -> Tensor:
        return log_chances.softmax(dim=1) * (self._settings.entropy * log_chances - labels)

    def label(self, choices: Choices, seed: int) -> tuple[Array, Array]:
        luck = np.random.default_rng(seed).random(choices.masks.shape, np.float32)
        tried = choices.masks & (luck < choices.chances / _ALWAYS_TRIED + _CHECK)
        positions = positions_from(choices.observations, self.model.rules)
        advised, settings = advised_actions(positions, HEURISTIC), self._settings
        if settings.caution:
            rows = np.arange(len(tried))
            tried[rows, advised] = choices.masks[rows, advised]
        values = np.zeros(tried.shape, np.float32)
        reshuffles, caution = settings.reshuffles, settings.caution
        size = _RESHUFFLES_IN_A_CALL // reshuffles
        for first in range(0, len(tried), size):
            last = min(first + size, len(tried))
            _value_moves(positions, first, last, tried, advised, reshuffles, caution, seed, values)
        return tried, values


@kernel(entry=True, allocates=True)
def _value_moves(
    positions: Array,
    first: int,
    last: int,
    masks: Array,
    advised: Array,
    reshuffles: int,
    caution: float,
    seed: int,
    values: Array,
) -> None:
    """Each move's mean result, less `caution` times its mean distance from the advised move's."""
    trial, scratch = np.empty(1, POSITION), np.empty(MAX_MOVES, np.int64)
    moves, results = np.empty(masks.shape[1], np.int64), np.zeros(masks.shape[1])
    for row in range(first, last):
        charge = caution * masks[row, advised[row]]  # Useful mode may not offer that move.
        position, count = positions[row], 0
        for action in range(masks.shape[1]):
            if masks[row, action]:
                moves[count] = action
                count += 1
        for deal in range(reshuffles if count > 1 else 0):
            reshuffle(position, random_bits(seed, row * reshuffles + deal))
            for move in moves[:count]:
                copy_bytes(trial[0], position, POSITION_SIZE)
                results[move] = play_out(trial[0], move, scratch)
            for move in moves[:count]:
                risk = abs(results[move] - results[advised[row]])
                values[row, move] += (results[move] - charge * risk) / reshuffles
