"""The optimiser Muon (Jordan and others, 2024), which steps equally far in every direction.

Torch has one only from 2.9, and it works in bfloat16, which most CPUs do slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ADAM_SIZE = 0.2  # The root mean square of a usual step of Adam, so that rates mean the same.
_QUINTIC = 3.4445, -4.7750, 2.0315  # Five rounds take each singular value near to 1.


class Muon(torch.optim.Optimizer):
    """For matrices that have no more rows than columns."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            mean = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            mean.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(matrix.grad.lerp(mean, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(direction, alpha=group["lr"] * _ADAM_SIZE * matrix.shape[1] ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = linear * matrix + (cubic * square + quintic * square @ square) @ matrix
    return matrix
