"""Tensors on their way to a device, and on their way to a file."""

import zlib
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from trigon_env.engine.state import Array

Weights = Mapping[str, Tensor]

MASKED = -1e8  # The logit of an action that is not allowed.


def for_module(module: nn.Module, array: Array) -> Tensor:
    """The array as a tensor on the module's device."""
    return torch.from_numpy(array).to(next(module.parameters()).device)


def copied_to_cpu(weights: Weights) -> dict[str, Tensor]:
    """As safetensors wants them: none shares memory with another."""
    return {
        name: each.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, each in weights.items()
    }


def prefixed(part: str, weights: Weights) -> dict[str, Tensor]:
    return {f"{part}/{name}": each for name, each in weights.items()}


def part_of(weights: Weights, part: str) -> dict[str, Tensor]:
    """The reverse of `prefixed`."""
    start = f"{part}/"
    return {
        name.removeprefix(start): each for name, each in weights.items() if name.startswith(start)
    }


def checksum(weights: Weights) -> int:
    total = 0
    for name in sorted(weights):
        as_bytes = weights[name].reshape(-1).view(torch.uint8).numpy().tobytes()
        total = zlib.crc32(name.encode() + as_bytes, total)
    return total
