"""The policy networks."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from trigon_agents.baselines.advice import HEURISTIC, advised_actions
from trigon_agents.baselines.shortlist import shortlisted_masks
from trigon_agents.policies.move_features import MOVE_FEATURES, move_features
from trigon_agents.policies.own_network import NamedModule, OwnScorer
from trigon_agents.policies.policy_file import NetworkSettings
from trigon_agents.policies.suit_features import SUIT_FEATURES, suit_features
from trigon_agents.policies.tensors import for_module
from trigon_env.engine.card_sets import CARDS, RANKS, SUITS
from trigon_env.engine.state import DRAW, Array
from trigon_env.rules import Rules

MASKED = -1e8

_SUIT_OF_ROW = np.arange(SUITS)[:, None]


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then round alike on any number of cores, and busy cores cost no spinning."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def sample(logits: Tensor) -> Tensor:
    """One action a row; several times quicker than `torch.multinomial`."""
    totals = logits.softmax(dim=1).cumsum(dim=1)
    # In (0, total], so that it never lands on an action of probability 0.
    drawn = (1 - torch.rand(logits.size(0), 1, device=logits.device)) * totals[:, -1:]
    return torch.searchsorted(totals, drawn).squeeze(1)


class PolicyNetwork(nn.Module):
    """Logits for positions rebuilt from observations; MASKED for actions that are not allowed.

    Its weights may lie on any device. Its input and its logits are on the CPU, with the games.
    """

    def __init__(
        self, rules: Rules, settings: NetworkSettings, named: NamedModule | None = None
    ) -> None:
        super().__init__()
        self.rules, self.settings = rules, settings
        built_in = _BySuit if settings.kind == "suits" else _ByMove
        self.scorer: nn.Module = (
            built_in(rules, settings.width, settings.sees_advice)
            if named is None
            else OwnScorer(rules, named, settings.keywords)
        )

    def forward(self, positions: Array, masks: Array) -> Tensor:
        if self.settings.useful_moves_only:
            masks = shortlisted_masks(positions, masks)
        # A lone action has probability 1 whatever its score, and most in full mode are lone.
        rows = np.flatnonzero(masks.sum(axis=1) > 1)
        scores = torch.zeros(masks.shape).index_put(
            (torch.from_numpy(rows),), self.scorer(positions[rows], masks[rows]).cpu()
        )
        return torch.where(torch.from_numpy(masks), scores, MASKED)


class SuitTower(nn.Module):
    """The same weights for each suit, with the mean over the suits as their context."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.second = nn.Linear(width, width)
        self.context = nn.Linear(width, width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        alone = self.first(features).relu()
        together: Tensor = self.second(alone) + self.context(alone.mean(dim=1, keepdim=True))
        return together.relu()


class _BySuit(nn.Module):
    def __init__(self, rules: Rules, width: int, sees_advice: bool) -> None:
        super().__init__()
        self._sees_advice = sees_advice
        self.tower = SuitTower(SUIT_FEATURES + sees_advice, width)
        self.cards = nn.Linear(width, rules.action_count // CARDS * RANKS)
        self.draw = nn.Linear(width, 1)

    def forward(self, positions: Array, masks: Array) -> Tensor:
        features = suit_features(positions)
        if self._sees_advice:
            advised = advised_actions(positions, HEURISTIC)[:, None, None]
            in_suit = (advised != DRAW) & ((advised - 1) % CARDS // RANKS == _SUIT_OF_ROW)
            features = np.concatenate([features, in_suit], axis=2)
        suits = self.tower(for_module(self, features))
        by_block = self.cards(suits).unflatten(2, (-1, RANKS)).transpose(1, 2)
        return torch.cat([self.draw(suits.mean(dim=1)), by_block.flatten(1)], dim=1)


class _ByMove(nn.Module):
    """Scores each move by what it changes, which suits games where the suits build on another."""

    def __init__(self, rules: Rules, width: int, sees_advice: bool) -> None:
        super().__init__()
        self._sees_advice = sees_advice
        self.layers = nn.Sequential(
            nn.Linear(MOVE_FEATURES + sees_advice, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 1),
        )

    def forward(self, positions: Array, masks: Array) -> Tensor:
        rows, actions = np.nonzero(masks)
        features = move_features(positions, rows, actions)
        if self._sees_advice:
            is_advised = advised_actions(positions, HEURISTIC)[rows] == actions
            features = np.column_stack([features, is_advised])
        scores = self.layers(for_module(self, features)).cpu()
        places = (torch.from_numpy(rows), torch.from_numpy(actions))
        return torch.zeros(masks.shape).index_put(places, scores.squeeze(1))
