"""A set of deals to play or solve, and its division into pieces of work."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trigon_agents.games import Game
from trigon_env.checks import one_of, whole_number
from trigon_env.engine.state import Array
from trigon_env.envs.arguments import is_list, listed_deals
from trigon_env.envs.options import SPLITS
from trigon_env.formats.layouts import LAST_DEAL, deal_number, layout_of
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import numbered_decks


@dataclass(frozen=True, eq=False)
class Deals:
    """The deals `first` to `first + count - 1`.

    With `given` decks or `listed` deal numbers, those are places in the file or list, from 1.
    """

    first: int
    count: int
    given: Array | None = None
    listed: Array | None = None

    def __post_init__(self) -> None:
        deal_number(self.first)
        whole_number("the number of deals", self.count, 1, LAST_DEAL)
        if self.first + self.count - 1 > LAST_DEAL:
            raise ValueError(f"deal numbers end at {LAST_DEAL:,}")

    @classmethod
    def of_decks(cls, decks: Array) -> "Deals":
        return cls(1, len(decks), decks)

    @classmethod
    def chosen(
        cls, deals: int | Sequence[int] | Array, first: int = 0, split: str | None = None
    ) -> "Deals":
        """A list of deal numbers; or so many deals, which skip the split's `first` ones."""
        numbers = range(LAST_DEAL + 1) if split is None else SPLITS[one_of("split", split, SPLITS)]
        first = deal_number(first)
        if not is_list(deals):
            start = first if first >= numbers.start else numbers.start + first
            chosen = cls(start, whole_number("the number of deals", deals, 1, LAST_DEAL))
            ends = start, start + chosen.count - 1
        elif first:
            raise ValueError("give a list of deals or first, not both")
        else:
            listed = listed_deals(deals)
            chosen, ends = cls._of_list(listed), (int(listed.min()), int(listed.max()))
        if outside := [deal for deal in ends if deal not in numbers]:
            raise ValueError(
                f"deal {outside[0]:,} is outside the {split} split, which runs from "
                f"{numbers[0]:,} to {numbers[-1]:,}"
            )
        return chosen

    @classmethod
    def _of_list(cls, listed: Array) -> "Deals":
        numbers, counts = np.unique(listed, return_counts=True)
        if len(numbers) < len(listed):  # The intervals take each deal for a new one.
            raise ValueError(f"deal {numbers[counts.argmax()]:,} is listed more than once")
        if (np.diff(listed) == 1).all():
            return cls(int(listed[0]), len(listed))
        return cls(1, len(listed), listed=listed)

    @property
    def first_number(self) -> int | None:
        """None unless they are a range of deal numbers."""
        return self.first if self.given is None and self.listed is None else None

    def numbers(self) -> Array:
        if self.listed is not None:
            return self.listed
        return self.first + np.arange(self.count, dtype=np.int64)

    def decks(self) -> Array:
        if self.listed is not None:
            return np.concatenate([numbered_decks(deal, 1) for deal in self.listed.tolist()])
        return numbered_decks(self.first, self.count) if self.given is None else self.given

    def reset_options(self, rows: Array | slice = slice(None)) -> dict[str, Any]:
        if self.given is None:
            return {"deal": self.numbers()[rows]}
        return {"layout": [layout_of(deck) for deck in self.given[rows]]}

    def label(self, row: int) -> str:
        number = self.first + row if self.listed is None else self.listed[row]
        return f"{'deal' if self.given is None else 'layout'} {number}"

    def mark(self) -> str:
        """Empty for a range. It begins with a word, or a spreadsheet might read a number."""
        if self.listed is not None:
            return f"list-{hashlib.sha256(self.listed.astype('<i8').tobytes()).hexdigest()[:16]}"
        if self.given is None:
            return ""
        return f"file-{hashlib.sha256(self.given.astype(np.int8).tobytes()).hexdigest()[:16]}"

    def by_mix(self, game: Game) -> Iterator[tuple[Rules, Array, "Deals"]]:
        """Each set of rules of the game, with the places of the deals that have it, and those."""
        if not game.is_mixed:
            yield game.rules, np.arange(self.count), self
            return
        if self.given is not None:
            raise ValueError(f"in {game.name} a deal's number sets its rules, so it plays no file")
        numbers = self.numbers()
        is_test = numbers < SPLITS["test"].stop
        for of_split, mixes in ((is_test, game.mixes("test")), (~is_test, game.mixes("train"))):
            for mix, rules in enumerate(mixes):
                if len(rows := np.flatnonzero(of_split & (numbers % len(mixes) == mix))):
                    # From its own first place, so that an agent has another seed in each mix.
                    yield rules, rows, Deals(1 + int(rows[0]), len(rows), listed=numbers[rows])

    def part(self, start: int, count: int) -> "Deals":
        count = min(count, self.count - start)
        given, listed = (
            None if each is None else each[start : start + count].copy()
            for each in (self.given, self.listed)
        )
        return Deals(self.first + start, count, given, listed)

    def parts(self, size: int) -> Iterator["Deals"]:
        return (self.part(start, size) for start in range(0, self.count, size))

    def piece_size(self, largest: int) -> int:
        """It never depends on the workers, so neither do the results."""
        return min(max(self.count // 32, 8), largest)

    def pieces(self, largest: int) -> Iterator["Deals"]:
        return self.parts(self.piece_size(largest))
