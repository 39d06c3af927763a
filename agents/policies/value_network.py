"""The value network in torch, for training. `expert.value` plays with the same weights."""

from collections.abc import Sequence
from typing import Any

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
from trigon_agents.expert.value import SUM_SCALE, add_table_gradient, sum_all_subjects
from trigon_agents.policies.policy_file import NetworkSettings
from trigon_agents.policies.tensors import copied_to_cpu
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
        sum_subjects = _SumsByKernel.apply if self.table.is_cpu else sums_by_torch
        descriptions = descriptions_of(positions, with_rules=bool(self.mixes))
        return self.log_odds(sum_subjects(descriptions, self.table))

    def arrays(self) -> dict[str, Array]:
        """A copy of the weights, as the kernels take them."""
        return {name: each.numpy() for name, each in copied_to_cpu(self.state_dict()).items()}

    def log_odds(self, sums: Tensor) -> Tensor:
        log_odds: Tensor = self.last(self.second(self.first(SUM_SCALE * sums).relu()).relu())
        return log_odds.squeeze(1)


def sums_by_torch(descriptions: Array, table: Tensor) -> Tensor:
    """For any device. On a CPU the kernels give the same, ten times sooner."""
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


class _SumsByKernel(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, descriptions: Array, table: Tensor) -> Tensor:
        ctx.descriptions, ctx.table = descriptions, table.detach().numpy()
        sums = torch.empty(len(descriptions), KINDS * table.shape[1])
        sum_all_subjects(descriptions, ctx.table, sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, *of_sums: Tensor) -> tuple[None, Tensor]:
        of_table = torch.zeros(ctx.table.shape)
        add_table_gradient(
            ctx.descriptions, ctx.table, of_sums[0].contiguous().numpy(), of_table.numpy()
        )
        return None, of_table
