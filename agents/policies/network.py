"""The policy networks: four built-in kinds, and a user's own module."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from trigon_agents.baselines.advice import HEURISTIC, advised_actions
from trigon_agents.baselines.shortlist import shortlisted_masks
from trigon_agents.policies.card_networks import CardActor, cards_and_table
from trigon_agents.policies.move_features import MOVE_FEATURES, move_features, moves_ahead
from trigon_agents.policies.policy_file import NetworkSettings
from trigon_agents.policies.suit_features import SUIT_FEATURES, suit_features
from trigon_agents.policies.tensors import MASKED, for_module
from trigon_agents.users_code import IMPORT_PATH, call_factory, imported
from trigon_env.checks import brief
from trigon_env.engine.card_sets import CARDS, RANKS, SUITS
from trigon_env.engine.state import DRAW, SHARED_ACTIONS, Array
from trigon_env.notation import shared_actions
from trigon_env.observations.planes import PLANES, SHAPE, SHAPE_WITH_RULES, THE_RULES, planes_of
from trigon_env.rules import Rules

# `module:factory`, or the factory itself.
NamedModule: TypeAlias = str | Callable[..., nn.Module]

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


def dense_layers(inputs: int, width: int) -> nn.Module:
    """Two hidden layers, and one value out."""
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
    )


def rule_features(positions: Array) -> Array:
    """The RANKS values with which the plane of rules states each position's rules."""
    return planes_of(positions, with_rules=True)[:, THE_RULES, 0]


class PolicyNetwork(nn.Module):
    """Logits for positions rebuilt from observations; MASKED for actions that are not allowed.

    Its weights may lie on any device. Its input and its logits are on the CPU, with the games.
    """

    def __init__(
        self,
        rules: Rules,
        settings: NetworkSettings,
        named: NamedModule | None = None,
        mixes: Sequence[Rules] = (),
    ) -> None:
        super().__init__()
        self.rules, self.settings, self.mixes = rules, settings, mixes
        self.scorer: nn.Module
        if named is not None:
            self.scorer = _OwnScorer(rules, named, settings.keywords)
        elif settings.kind == "cards":
            self.scorer = CardActor(SHAPE_WITH_RULES[0], SHARED_ACTIONS, settings.width)
        elif settings.kind == "suits":
            self.scorer = _BySuit(rules, settings.width, settings.sees_advice)
        elif settings.kind == "moves":
            self.scorer = _ByMove(settings.width, settings.sees_advice)
        else:
            self.scorer = _ByMoveAhead(settings.width, sees_rules=bool(mixes))

    def forward(self, positions: Array, masks: Array, game: Rules | None = None) -> Tensor:
        """`game` is the one of its mixes whose own action numbers the masks have."""
        if self.settings.useful_moves_only:
            masks = shortlisted_masks(positions, masks)
        if self.settings.kind == "moves_ahead":
            logits: Tensor = self.scorer(positions, masks)
            return logits
        # A lone action has probability 1 whatever its score, and most in full mode are lone.
        rows = np.flatnonzero(masks.sum(axis=1) > 1)
        if self.settings.kind == "cards":
            of_rows = self._in_shared_actions(positions[rows], masks[rows], game or self.rules)
        else:
            of_rows = self.scorer(positions[rows], masks[rows])
        scores = torch.zeros(masks.shape).index_put((torch.from_numpy(rows),), of_rows.cpu())
        return torch.where(torch.from_numpy(masks), scores, MASKED)

    def _in_shared_actions(self, positions: Array, masks: Array, game: Rules) -> Tensor:
        """`CardPolicy`'s actor takes the planes and the actions that the tasks have."""
        shared, allowed = shared_actions(game), np.zeros((len(masks), SHARED_ACTIONS), bool)
        allowed[:, shared] = masks
        seen = cards_and_table(for_module(self, planes_of(positions, with_rules=True)))
        logits: Tensor = self.scorer(*seen, for_module(self, allowed))
        return logits.cpu()[:, torch.tensor(shared)]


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

    def __init__(self, width: int, sees_advice: bool) -> None:
        super().__init__()
        self._sees_advice = sees_advice
        self.layers = dense_layers(MOVE_FEATURES + sees_advice, width)

    def forward(self, positions: Array, masks: Array) -> Tensor:
        rows, actions = np.nonzero(masks)
        features = move_features(positions, rows, actions)
        if self._sees_advice:
            is_advised = advised_actions(positions, HEURISTIC)[rows] == actions
            features = np.column_stack([features, is_advised])
        scores = self.layers(for_module(self, features)).cpu()
        places = (torch.from_numpy(rows), torch.from_numpy(actions))
        return torch.zeros(masks.shape).index_put(places, scores.squeeze(1))


class _ByMoveAhead(nn.Module):
    """As `_ByMove`, but `draw` scores as the best of itself and the moves that it leads to.

    So what is learned of a stock card's move holds however many draws away the card lies.
    Otherwise a policy must draw many times running, by chance, to learn that waiting pays.
    """

    def __init__(self, width: int, sees_rules: bool) -> None:
        super().__init__()
        self._sees_rules = sees_rules
        self.layers = dense_layers(MOVE_FEATURES + RANKS * sees_rules, width)

    def forward(self, positions: Array, masks: Array) -> Tensor:
        rows, actions, first_steps = moves_ahead(positions, masks)
        features = move_features(positions, rows, actions)
        if self._sees_rules:
            features = np.hstack([features, rule_features(positions)[rows]])
        scores = self.layers(for_module(self, features)).cpu().squeeze(1)
        allowed = torch.from_numpy(np.flatnonzero(masks))
        best = torch.full(allowed.shape, MASKED).scatter_reduce(
            0, torch.from_numpy(first_steps), scores, "amax"
        )
        return torch.full((masks.size,), MASKED).index_put_((allowed,), best).view(masks.shape)


class _OwnScorer(nn.Module):
    """A user's torch module: planes in, one logit for each action out."""

    def __init__(self, rules: Rules, named: NamedModule, keywords: Mapping[str, Any]) -> None:
        super().__init__()
        if not (callable(named) or (isinstance(named, str) and IMPORT_PATH.fullmatch(named))):
            raise ValueError(f"a network is named as module:factory, not {brief(named)}")
        try:
            self.module = _tried_module(rules, named, keywords)
        except Exception as error:
            name = getattr(named, "__name__", named)
            raise ValueError(
                f"the network {name} cannot be used: {type(error).__name__}: {error}"
            ) from error

    def forward(self, positions: Array, masks: Array) -> Tensor:
        if len(positions) == 0:  # Many modules cannot reshape an empty batch.
            return torch.zeros(masks.shape)
        logits: Tensor = self.module(for_module(self, planes_of(positions)))
        return logits.float()


def _tried_module(rules: Rules, named: NamedModule, keywords: Mapping[str, Any]) -> nn.Module:
    """One call finds a mistake before any training, and gives lazy layers their sizes."""
    offered = {"planes": PLANES, "actions": rules.action_count, "game": rules.name}
    factory = imported(named) if isinstance(named, str) else named
    module = call_factory("it", factory, offered, keywords)
    if not isinstance(module, nn.Module):
        raise TypeError(f"it gave {brief(module)}, which is not a torch module")
    if not list(module.parameters()):
        raise ValueError("it has no parameters to train")
    with torch.no_grad():
        logits = module.cpu().eval()(torch.zeros(2, *SHAPE))
    given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
    if given != (2, rules.action_count):
        raise ValueError(
            f"planes of the shape {(2, *SHAPE)} must give one logit for each action, in the shape "
            f"{(2, rules.action_count)}, not {given}"
        )
    return module
