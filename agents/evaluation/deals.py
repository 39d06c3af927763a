"""A set of deals to play or solve, and its division into pieces of work."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from trigon_env.checks import whole_number
from trigon_env.engine.state import Array
from trigon_env.formats.layouts import LAST_DEAL, deal_number, layout_of
from trigon_env.solver.verdicts import numbered_decks


@dataclass(frozen=True, eq=False)
class Deals:
    """The deals `first` to `first + count - 1`; with `given` decks, their places in a file."""

    first: int
    count: int
    given: Array | None = None

    def __post_init__(self) -> None:
        deal_number(self.first)
        whole_number("the number of deals", self.count, 1, LAST_DEAL)
        if self.first + self.count - 1 > LAST_DEAL:
            raise ValueError(f"deal numbers end at {LAST_DEAL:,}")

    @classmethod
    def of_decks(cls, decks: Array) -> "Deals":
        return cls(1, len(decks), decks)

    def numbers(self) -> Array:
        return self.first + np.arange(self.count, dtype=np.int64)

    def decks(self) -> Array:
        return numbered_decks(self.first, self.count) if self.given is None else self.given

    def reset_options(self, rows: Array | slice = slice(None)) -> dict[str, Any]:
        if self.given is None:
            return {"deal": self.numbers()[rows]}
        return {"layout": [layout_of(deck) for deck in self.given[rows]]}

    def label(self, row: int) -> str:
        return f"{'deal' if self.given is None else 'layout'} {self.first + row}"

    def part(self, start: int, count: int) -> "Deals":
        count = min(count, self.count - start)
        given = None if self.given is None else self.given[start : start + count].copy()
        return Deals(self.first + start, count, given)

    def parts(self, size: int) -> Iterator["Deals"]:
        return (self.part(start, size) for start in range(0, self.count, size))

    def piece_size(self, largest: int) -> int:
        """It never depends on the workers, so neither do the results."""
        return min(max(self.count // 32, 8), largest)

    def pieces(self, largest: int) -> Iterator["Deals"]:
        return self.parts(self.piece_size(largest))
