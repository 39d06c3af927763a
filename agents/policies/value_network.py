"""The value network in torch, for training. `expert.value` plays with the same weights."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from trigon_agents.expert.features import (
    KINDS,
    MOST_FACTS,
    OF_BOARD,
    ROWS,
    ROWS_WITH_RULES,
    SUBJECTS,
    descriptions_of,
)
from trigon_agents.expert.value import SUM_SCALE, loss_and_gradients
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
        sums = _sums(descriptions_of(positions, with_rules=bool(self.mixes)), self.table)
        log_odds: Tensor = self.last(self.second(self.first(SUM_SCALE * sums).relu()).relu())
        return log_odds.squeeze(1)

    def gradients(
        self, positions: Array, targets: Array, share: float, small: float = 0.0
    ) -> tuple[Tensor, ...]:
        """Each parameter's, and then the loss: the cross-entropy, with this `share` a position.

        On a CPU, only a sample of the errors under `small` goes into the gradients.
        """
        if not self.table.is_cpu:
            return self.gradients_by_torch(positions, targets, share)
        weights = {name: each.detach().numpy() for name, each in self.named_parameters()}
        loss, gradients = loss_and_gradients(weights, positions, targets, share, small)
        return *map(torch.from_numpy, gradients.values()), torch.tensor(loss)

    def gradients_by_torch(
        self, positions: Array, targets: Array, share: float
    ) -> tuple[Tensor, ...]:
        """For any device. On a CPU the kernels give the same far sooner."""
        loss = share * nn.functional.binary_cross_entropy_with_logits(
            self(positions), for_module(self, targets), reduction="sum"
        )
        return *torch.autograd.grad(loss, list(self.parameters())), loss.detach()

    def take_over(self, weights: Weights) -> None:
        """Those of a network as wide. If it was not told the rules, they start as nothing."""
        table = torch.zeros_like(self.table)
        table[: len(weights["table"])] = weights["table"]
        self.load_state_dict({**weights, "table": table})

    def arrays(self) -> dict[str, Array]:
        """A copy of the weights, as the kernels take them."""
        return {name: each.numpy() for name, each in copied_to_cpu(self.state_dict()).items()}


def _sums(descriptions: Array, table: Tensor) -> Tensor:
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
    of_cards = is_of_kind[:, OF_BOARD + 1 :].to(table.dtype) @ (totals + context).relu()
    return torch.cat([context, of_cards], dim=1).flatten(1)
