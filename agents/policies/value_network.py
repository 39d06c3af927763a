"""The value network in torch, for training. `expert.value` plays with the same weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trigon_agents.expert.features import (
    KINDS,
    MOST_FACTS,
    OF_BOARD,
    OF_UNSEEN_CARD,
    ROWS,
    ROWS_WITH_RULES,
    SUBJECTS,
    descriptions_of,
)
from trigon_agents.expert.gradients import Examples, loss_and_gradients
from trigon_agents.expert.luck import NO_TURN
from trigon_agents.expert.value import SUM_SCALE
from trigon_agents.policies.policy_file import NetworkSettings
from trigon_agents.policies.tensors import Weights, copied_to_cpu, for_module
from trigon_env.engine.state import Array
from trigon_env.rules import Rules


class ValueNetwork(nn.Module):
    """The log-odds of winning from each position. One that has `mixes` is told the rules."""

    def __init__(
        self, rules: Rules, settings: NetworkSettings, mixes: Sequence[Rules] = ()
    ) -> None:
        super().__init__()
        self.rules, self.settings, self.mixes = rules, settings, mixes
        width, rows = settings.width, ROWS_WITH_RULES if mixes else ROWS
        self.table = nn.Parameter(0.05 * torch.randn(rows, width))
        self.first = nn.Linear(KINDS * width, width)
        self.second = nn.Linear(width, width)
        self.last = nn.Linear(width, 1)

    def forward(self, positions: Array) -> Tensor:
        return self._log_odds(self._sums(positions))

    def gradients(
        self, examples: Examples, luck: Tensor, share: float, small: float = 0.0
    ) -> tuple[Tensor, ...]:
        """Each parameter's, that of the weights of `luck`, and then the loss.

        The loss is the cross-entropy, with this `share` an example. On a CPU, only a sample of the
        errors under `small` goes into the gradients.
        """
        if not self.table.is_cpu:
            return self.gradients_by_torch(examples, luck, share)
        named = [*self.named_parameters(), ("luck", luck)]
        weights = {name: each.detach().numpy() for name, each in named}
        loss, gradients = loss_and_gradients(weights, examples, share, small)
        return *map(torch.from_numpy, gradients.values()), torch.tensor(loss)

    def gradients_by_torch(
        self, examples: Examples, luck: Tensor, share: float
    ) -> tuple[Tensor, ...]:
        """For any device. On a CPU the kernels give the same far sooner."""
        sums = self._sums(examples.afterstates)
        odds = self._log_odds(sums)
        turning = torch.from_numpy(examples.turning).to(luck.device)
        luck_odds = _luck_in_odds(sums, luck, turning)
        with torch.no_grad():
            chances = odds.sigmoid()
            targets = for_module(self, examples.targets) - chances * (1 - chances) * luck_odds
            loss = share * (nn.functional.softplus(odds) - targets * odds).sum()
            errors = share * (chances - targets)
        return *torch.autograd.grad(odds + luck_odds, [*self.parameters(), luck], errors), loss

    def take_over(self, weights: Weights) -> None:
        """Those of a network as wide. If it was not told the rules, they start as nothing."""
        table = torch.zeros_like(self.table)
        table[: len(weights["table"])] = weights["table"]
        self.load_state_dict({**weights, "table": table})

    def arrays(self) -> dict[str, Array]:
        """A copy of the weights, as the kernels take them."""
        return {name: each.numpy() for name, each in copied_to_cpu(self.state_dict()).items()}

    def _log_odds(self, sums: "_Sums") -> Tensor:
        hidden = self.first(SUM_SCALE * sums.of_kinds.flatten(1)).relu()
        log_odds: Tensor = self.last(self.second(hidden).relu())
        return log_odds.squeeze(1)

    def _sums(self, positions: Array) -> "_Sums":
        return _sums(descriptions_of(positions, with_rules=bool(self.mixes)), self.table)


class _Sums(NamedTuple):
    of_kinds: Tensor
    cards: Tensor  # Each subject's share.
    subjects: Tensor  # How many of each kind.


def _sums(descriptions: Array, table: Tensor) -> _Sums:
    subjects, facts, rows = (
        torch.from_numpy(np.ascontiguousarray(descriptions[field])).to(table.device)
        for field in ("subjects", "facts", "rows")
    )
    numbers = torch.arange(max(SUBJECTS, MOST_FACTS), device=table.device)
    ends = subjects.cumsum(dim=1)[:, :, None]
    is_of_kind = (ends - subjects[:, :, None] <= numbers[:SUBJECTS]) & (numbers[:SUBJECTS] < ends)
    used = numbers[:MOST_FACTS] < (is_of_kind * facts[:, :, None]).sum(dim=1)[:, :, None]
    totals = nn.functional.embedding_bag(
        (rows * used).flatten(0, 1).long(),
        table,
        mode="sum",
        per_sample_weights=used.flatten(0, 1).to(table.dtype),
    ).unflatten(0, (-1, SUBJECTS))
    context = totals[:, :1]
    cards = (totals + context).relu()
    of_cards = is_of_kind[:, OF_BOARD + 1 :].to(table.dtype) @ cards
    return _Sums(torch.cat([context, of_cards], dim=1), cards, subjects)


def _luck_in_odds(sums: _Sums, weights: Tensor, turning: Tensor) -> Tensor:
    subjects = sums.subjects[:, :OF_UNSEEN_CARD].sum(dim=1, keepdim=True) + turning
    turned = sums.cards.take_along_dim(subjects[:, :, None], dim=1)
    mean = sums.of_kinds[:, OF_UNSEEN_CARD:] / sums.subjects[:, OF_UNSEEN_CARD:, None].clamp(min=1)
    return (((turned - mean) * weights).sum(dim=2) * (turning != NO_TURN)).sum(dim=1)
