"""The record of each deal's outcome, of which every table, score and test is a view."""

import base64
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from trigon_agents.games import Game
from trigon_agents.results.deals import Deals
from trigon_env.engine.state import Array

Track = Literal["sample", "planning", "open"]
TRACKS: tuple[Track, ...] = ("sample", "planning", "open")  # Each allows more than the last.


class Outcomes(NamedTuple):
    """Of one agent's games, with one value a deal in each array."""

    won: Array
    banked: Array
    moves: Array  # Plain moves: draws, and those that the environment made, included.
    steps: Array
    illegal: Array  # The agent played a masked action at least once, or forfeited.
    cut_off: Array
    forfeited: Array
    given_up: Array  # The chance of winning that it gave up, as a judge has it.
    seconds: Array  # Its share of its batch's CPU time.

    @classmethod
    def blank(cls, deals: int) -> "Outcomes":
        kinds = (bool, np.int16, np.int32, np.int32, bool, bool, bool, np.float64, np.float32)
        return cls(*(np.zeros(deals, kind) for kind in kinds))


class Played(NamedTuple):
    """Some deals of an evaluation. With no solver, one that no agent won is unknown."""

    deals: Deals
    outcomes: dict[str, Outcomes]
    verdicts: Array
    most_banked: Array


@dataclass(frozen=True)
class Record:
    """What is kept of the outcomes of one agent, or of one seed of a method, in one game."""

    game: Game
    deals: range  # With `layouts`, their places in that file or list.
    wins: int
    bits: bytes | None  # One a deal, the highest first. Scores of format 1 kept only the count.
    layouts: str = ""  # As `Deals.mark` gives it.
    illegal_games: int = 0
    seconds: float | None = field(default=None, compare=False)  # Of CPU time, for one game.
    curve: list[list[float]] = field(default_factory=list)  # Points of [steps, win rate].

    @classmethod
    def of(cls, game: Game, first: int, won: Array, layouts: str = "") -> "Record":
        deals = range(first, first + len(won))
        return cls(game, deals, int(np.sum(won)), np.packbits(won).tobytes(), layouts)

    @classmethod
    def decoded(cls, game: Game, deals: range, wins: int, text: str | None) -> "Record":
        bits = None if text is None else base64.b64decode(text, validate=True)
        record = cls(game, deals, wins, bits)
        if wins > len(deals):
            raise ValueError(f"{game.name} has more wins than deals")
        if bits is not None and (len(bits) != -(-len(deals) // 8) or record.won.sum() != wins):
            raise ValueError(f"the bits of {game.name} do not match its numbers of deals and wins")
        return record

    def encoded(self) -> str | None:
        return None if self.bits is None else base64.b64encode(self.bits).decode()

    @property
    def won(self) -> Array:
        assert self.bits is not None
        return np.unpackbits(np.frombuffer(self.bits, np.uint8), count=len(self.deals)).view(bool)

    @property
    def rate(self) -> float:
        return self.wins / len(self.deals)

    @property
    def deals_text(self) -> str:
        return f"{'layouts' if self.layouts else 'deals'} {self.deals[0]:,} to {self.deals[-1]:,}"

    def on(self, deals: range) -> "Record":
        """Of deals that it has."""
        if deals == self.deals:
            return self
        won = self.won[deals.start - self.deals.start : deals.stop - self.deals.start]
        return replace(self, deals=deals, wins=int(won.sum()), bits=np.packbits(won).tobytes())


@dataclass(frozen=True)
class Result:
    """The records of one method: for each game that it played, one a seed."""

    name: str
    records: list[Record]
    named: bool = False  # By the user, who thereby joins it to others of that name.
    track: Track = "open"
    steps: int | None = None  # The most that a seed trained for on a task.
    uses: str | None = None  # What it used, in a line.
    scales: dict[str, bytes] = field(default_factory=dict)  # By task, for deals not shipped.
    source: str = field(default="", compare=False)  # For messages, and to tell names apart.

    def by_game(self) -> dict[Game, list[Record]]:
        games: dict[Game, list[Record]] = {}
        for record in self.records:
            games.setdefault(record.game, []).append(record)
        return games

    def on(self, deals: range) -> "Result":
        for record in self.records:
            if deals != record.deals:
                self.require_each_deal()
            if deals[0] not in record.deals or deals[-1] not in record.deals:
                raise ValueError(
                    f"{self.source} has {self.name} on {record.deals_text}, not on all of "
                    f"{deals[0]:,} to {deals[-1]:,}: choose deals that it has"
                )
        return replace(self, records=[record.on(deals) for record in self.records])

    def require_each_deal(self) -> None:
        if any(record.bits is None for record in self.records):
            raise ValueError(
                f"{self.source} is of format 1, and holds only counts of wins: to pair or choose "
                f"its deals, score {self.name} again"
            )
