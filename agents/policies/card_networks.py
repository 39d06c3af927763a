"""An actor and a critic that see each card among its neighbours, with one set of weights for all.

A card's neighbours have its rank or the next one up or down. They are told apart by their suit:
the card's own, the other of its colour, or either of the other colour. That covers every way to
build, so neither network needs to know the game.

Shapes are read with `size`, never `len`, which tracing and export would take for a constant.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from trigon_agents.policies.tensors import MASKED
from trigon_env.engine.card_sets import CARDS, RANKS, SUITS
from trigon_env.observations.planes import COLUMN_NUMBER, COUNTS

# A column's number hardly matters in play, and only slows learning.
_FEATURES = COUNTS - 1
_NEAR_RANKS = 3
_CRITIC_UNITS = 12  # For each card. Every card passes through them, so they are few.
_CARDS_TO_ONE = 10  # A sum over the cards is divided by this, to keep it near 1.
# Weights are stored this much smaller than they act. Adam's steps do not shrink with them, so
# the networks learn in time at SB3's default learning rate.
_GAIN = 3

# The suits are clubs, diamonds, hearts and spades, so their exclusive or gives their kinship.
_KINSHIPS = 3
_NEAR = _NEAR_RANKS * _KINSHIPS * _FEATURES
_KINSHIP = torch.tensor([0, 1, 1, 2])[torch.arange(SUITS)[:, None] ^ torch.arange(SUITS)]


def cards_and_table(planes: Tensor) -> tuple[Tensor, Tensor]:
    """The cards by rank and suit, with a blank rank at both ends; and what concerns no one card."""
    planes = planes.float()
    of_cards = torch.cat([planes[:, :COLUMN_NUMBER], planes[:, COLUMN_NUMBER + 1 : COUNTS]], dim=1)
    cards = pad(of_cards.permute(0, 3, 2, 1), (0, 0, 0, 0, 1, 1)).contiguous()
    sums = of_cards.sum(dim=(2, 3)) / _CARDS_TO_ONE
    return cards, torch.cat([sums, planes[:, COUNTS:, 0].flatten(1)], dim=1)


def _table_size(planes: int) -> int:
    """A sum for each plane of cards, then a row of the counts, and one of the rules if shown."""
    return _FEATURES + (planes - COUNTS) * RANKS


class _Layer(nn.Linear):
    def __init__(self, inputs: int, outputs: int, spread: float) -> None:
        super().__init__(inputs, outputs)
        nn.init.normal_(self.weight, std=spread / _GAIN)
        nn.init.zeros_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, _GAIN * self.weight, _GAIN * self.bias)


class CardActor(nn.Module):
    """Scores only the allowed actions, which are few, each from its card's neighbours."""

    of_action: Tensor

    def __init__(self, planes: int, actions: int, width: int) -> None:
        super().__init__()
        block, _, rank = _parts(torch.arange(actions))
        of_action = torch.cat([2 * one_hot(block), one_hot(rank)], dim=1).float()
        self.register_buffer("of_action", of_action, persistent=False)
        inputs = _NEAR + _table_size(planes) + of_action.shape[1]
        self.score = nn.Sequential(
            _Layer(inputs, width, 0.15),
            nn.ReLU(),
            _Layer(width, width, (2 / width) ** 0.5),
            nn.ReLU(),
            _Layer(width, 1, 0.5 / width**0.5),
        )

    def forward(self, cards: Tensor, table: Tensor, allowed: Tensor) -> Tensor:
        rows, actions = allowed.nonzero(as_tuple=True)
        block, suit, rank = _parts(actions)
        places = torch.arange(_NEAR_RANKS * SUITS, device=rows.device) ^ suit[:, None]
        places += (rows * (RANKS + 2) + rank)[:, None] * SUITS
        # `index_select` copies whole rows, and is several times quicker than indexing.
        near = cards.view(-1, _FEATURES).index_select(0, places.flatten())
        by_suit = near.view(-1, SUITS, _FEATURES)  # The card's own suit is now the first.
        by_kinship = [by_suit[:, 0], by_suit[:, 1] + by_suit[:, 2], by_suit[:, 3]]
        inputs = torch.cat(by_kinship, dim=1).view(-1, _NEAR) * (block > 0)[:, None]
        context = table.index_select(0, rows), self.of_action.index_select(0, actions)
        scores = self.score(torch.cat([inputs, *context], dim=1))
        return table.new_full(allowed.shape, MASKED).index_put_((rows, actions), scores.squeeze(1))


class CardCritic(nn.Module):
    """Sums a few units over all cards, since it is given no mask to choose cards by."""

    def __init__(self, planes: int, width: int) -> None:
        super().__init__()
        shape = (_KINSHIPS, _CRITIC_UNITS, _NEAR_RANKS, _FEATURES)
        self.near = nn.Parameter(0.15 / _GAIN * torch.randn(shape))
        self.rank = nn.Parameter(torch.zeros(RANKS, 1, _CRITIC_UNITS))
        self.value = nn.Sequential(
            _Layer(_CRITIC_UNITS + _table_size(planes), width, 0.1),
            nn.ReLU(),
            _Layer(width, 1, 0.25 / width**0.5),
        )

    def forward(self, cards: Tensor, table: Tensor) -> Tensor:
        # One matrix takes three ranks of all suits to the units of the middle four cards.
        by_kinship = self.near[_KINSHIP.to(self.near.device)]
        weights = by_kinship.permute(0, 2, 3, 1, 4).reshape(SUITS * _CRITIC_UNITS, -1)
        windows = cards.flatten(1).unfold(1, _NEAR_RANKS * SUITS * _FEATURES, SUITS * _FEATURES)
        units = windows.contiguous() @ (_GAIN * weights.T)
        units = units + _GAIN * self.rank.repeat(1, SUITS, 1).flatten(1)
        pooled = units.relu_().sum(dim=1).unflatten(1, (SUITS, -1)).sum(dim=1) / _CARDS_TO_ONE
        values: Tensor = self.value(torch.cat([pooled, table], dim=1))
        return values


def _parts(actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The block, suit and rank. `draw` is block 0 here, and the others follow it."""
    card = (actions - 1) % CARDS
    return (actions + CARDS - 1) // CARDS, card // RANKS, card % RANKS
