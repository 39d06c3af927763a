"""An actor and a critic that see each card among its neighbours, with one set of weights for all.

A card's neighbours have its rank or the next one up or down. They are told apart by their suit:
the card's own, the other of its colour, or either of the other colour. That covers every way to
build, so neither network needs to know the game.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from trigon_agents.policies.network import MASKED
from trigon_env.engine.card_sets import CARDS, RANKS, SUITS
from trigon_env.observations.planes import COLUMN_NUMBER, COUNTS, PLANES

# A column's number hardly matters in play, and only slows learning.
_CARD_PLANES = [plane for plane in range(PLANES) if plane not in (COLUMN_NUMBER, COUNTS)]
_FEATURES = len(_CARD_PLANES)
_TABLE = _FEATURES + RANKS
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
    """For each rank, the cards of that rank and of the two next to it; and the table's sums."""
    planes = planes.float()
    cards = planes.new_zeros(len(planes), RANKS + 2, SUITS, _FEATURES)  # Blank at both ends.
    for feature, plane in enumerate(_CARD_PLANES):
        cards[:, 1:-1, :, feature] = planes[:, plane].mT
    sums = planes.sum(dim=(2, 3))[:, _CARD_PLANES] / _CARDS_TO_ONE
    of_rank = SUITS * _FEATURES
    windows = cards.flatten(1).unfold(1, _NEAR_RANKS * of_rank, of_rank).contiguous()
    return windows, torch.cat([sums, planes[:, COUNTS, 0]], dim=1)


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

    def __init__(self, actions: int, width: int) -> None:
        super().__init__()
        block, _, rank = _parts(torch.arange(actions))
        of_action = torch.cat([2 * one_hot(block), one_hot(rank)], dim=1).float()
        self.register_buffer("of_action", of_action, persistent=False)
        inputs = _NEAR + _TABLE + of_action.shape[1]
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
        places += (rows * RANKS + rank)[:, None] * (_NEAR_RANKS * SUITS)
        # `index_select` copies whole rows, and is several times quicker than indexing.
        near = cards.view(-1, _FEATURES).index_select(0, places.flatten())
        by_suit = near.view(-1, SUITS, _FEATURES)  # The card's own suit is now the first.
        by_kinship = [by_suit[:, 0], by_suit[:, 1] + by_suit[:, 2], by_suit[:, 3]]
        inputs = torch.cat(by_kinship, dim=1).view(len(rows), _NEAR) * (block > 0)[:, None]
        context = table.index_select(0, rows), self.of_action.index_select(0, actions)
        scores = self.score(torch.cat([inputs, *context], dim=1))
        return table.new_full(allowed.shape, MASKED).index_put_((rows, actions), scores.squeeze(1))


class CardCritic(nn.Module):
    """Sums a few units over all cards, since it is given no mask to choose cards by."""

    def __init__(self, width: int) -> None:
        super().__init__()
        shape = (_KINSHIPS, _CRITIC_UNITS, _NEAR_RANKS, _FEATURES)
        self.near = nn.Parameter(0.15 / _GAIN * torch.randn(shape))
        self.rank = nn.Parameter(torch.zeros(RANKS, 1, _CRITIC_UNITS))
        self.value = nn.Sequential(
            _Layer(_CRITIC_UNITS + _TABLE, width, 0.1),
            nn.ReLU(),
            _Layer(width, 1, 0.25 / width**0.5),
        )

    def forward(self, cards: Tensor, table: Tensor) -> Tensor:
        # One matrix takes three ranks of all suits to the units of the middle four cards.
        weights = self.near[_KINSHIP].permute(0, 2, 3, 1, 4).reshape(SUITS * _CRITIC_UNITS, -1)
        units = cards @ (_GAIN * weights.T)
        units = units + _GAIN * self.rank.repeat(1, SUITS, 1).flatten(1)
        pooled = units.relu_().sum(dim=1).unflatten(1, (SUITS, -1)).sum(dim=1) / _CARDS_TO_ONE
        values: Tensor = self.value(torch.cat([pooled, table], dim=1))
        return values


def _parts(actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The block, suit and rank. `draw` is block 0 here, and the others follow it."""
    card = (actions - 1) % CARDS
    return (actions + CARDS - 1) // CARDS, card // RANKS, card % RANKS
