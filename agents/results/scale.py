"""The two ends of a task's scale, deal by deal: what random play wins, and what can be won."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigon_env.engine.state import Array

PUBLISHED = Path(__file__).parent / "published"
SHIPPED_DEALS = 10_000  # The first of the test split, and of the validation split.
RANDOM_PLAYS = 10  # Of each deal.

_WINNABLE = 16  # In a deal's byte, whose lower bits count the wins of random play.


class Scale(NamedTuple):
    random: Array  # The share of its plays that won.
    winnable: Array  # 1 where the solver proves it.


def packed(random_wins: Array, winnable: Array) -> bytes:
    return bytes((random_wins + _WINNABLE * winnable).astype(np.uint8))


def unpacked(figures: bytes) -> Scale:
    winnable, random_wins = np.divmod(np.frombuffer(figures, np.uint8), _WINNABLE)
    if winnable.max() > 1 or (random_wins > RANDOM_PLAYS * winnable).any():
        raise ValueError("its scale has figures that no deal can have")
    return Scale(random_wins / RANDOM_PLAYS, winnable.astype(float))


def scale_of(task: str, split: str, deals: int, further: bytes = b"") -> Scale:
    """Of the split's first deals, as far as the shipped ones and `further` reach."""
    return unpacked((shipped(task, split) + further)[:deals])


def key_of(task: str, split: str) -> str:
    return f"{split} {task.removeprefix('Patience/')}"


@cache
def shipped(task: str, split: str) -> bytes:
    with np.load(PUBLISHED / "scales.npz") as scales:
        return bytes(scales[key_of(task, split)])
