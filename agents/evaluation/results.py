"""What `eval --json` prints and run folders keep, and the wins that `eval --save` keeps."""

import base64
import hashlib
import json
from collections import defaultdict
from typing import Annotated, NamedTuple, NotRequired

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool
from typing_extensions import TypedDict  # Before Python 3.12, pydantic checks only this one.

from trigon_agents.evaluation.outcomes import Outcomes
from trigon_agents.results.deals import Deals
from trigon_agents.results.statistics import (
    Cards,
    Count,
    Difference,
    Lead,
    Leads,
    Length,
    Lengths,
    Positive,
    Rate,
    Rates,
    wilson,
)
from trigon_env.engine.state import Array
from trigon_env.formats.layouts import LAST_DEAL
from trigon_env.rules import Rules
from trigon_env.solver.search import LOST, UNKNOWN, WON

FORMAT_VERSION = 2  # Version 1 lacks the keys that are not required, and always has the solver.
SAVED_FORMAT = 1
REFERENCE = "heuristic"


class Notes(NamedTuple):
    """On an agent's games, beside their outcomes."""

    forfeited: Array
    given_up: Array  # The chance of winning that it gave up in each, as the judge has it.
    transcript: bytes  # JSON Lines.
    seconds: float  # Of CPU time.


class Played(NamedTuple):
    """Some deals of an evaluation. With no solver, one that no agent won is unknown."""

    deals: Deals
    outcomes: dict[str, Outcomes]
    verdicts: Array
    most_banked: Array
    notes: dict[str, Notes]


class AgentResult(TypedDict):
    name: str
    mode: str
    wins: Count
    win_rate: Rate
    interval: Rates
    share_of_winnable: Rates | None  # Lowest and highest; equal when no deal is unknown.
    mean_banked: Cards
    moves_per_win: Length | None
    steps_per_win: Length | None
    illegal_games: Count
    first_illegal: str | None
    cut_off_games: Count
    forfeited_games: NotRequired[Count]
    chance_given_up: NotRequired[Length]  # In a game, summed over its choices. Only with a judge.
    chance_given_up_interval: NotRequired[Lengths]
    difference: Difference | None  # From the reference, which has none.


class AgainstBest(TypedDict):
    name: str
    difference: Difference  # The best agent's rate less this one's, with no correction.
    adjusted_p_value: Rate
    significant: StrictBool  # After the correction.


class Pair(AgainstBest):
    other: str  # Ranked below `name`, whose lead the difference is.


class Ceiling(TypedDict):
    won: Count
    lost: Count
    unknown: Count
    win_rate: Rates  # With no unknown deal won, and with all.
    interval: Rates
    mean_banked: Cards | None
    budget: Count


class SeedsDifference(TypedDict):
    other: str
    value: Lead
    interval: Leads


class AcrossSeeds(TypedDict):
    name: NotRequired[str]
    runs: Annotated[list[str], Field(min_length=2)]
    win_rate: Rate
    interval: Rates
    differences: NotRequired[list[SeedsDifference]]  # From the reference and from later groups.


class Evaluation(TypedDict):
    format: Positive
    game: str
    deals: Positive
    first: Count | None  # None for deals from a file or a list.
    listed: NotRequired[list[Count]]  # The numbers in that list.
    seed: Count
    agents: list[AgentResult]
    reference: AgentResult
    ranking: NotRequired[list[str]]  # Most wins first.
    best: NotRequired[str]  # The first of the ranking, even in a tie.
    tied: NotRequired[list[str]]  # Those with the most wins, if there are several.
    against_best: NotRequired[list[AgainstBest]]
    pairs: NotRequired[list[Pair]]
    judge: NotRequired[str]
    solver: Ceiling | None
    across_seeds: list[AcrossSeeds]


def ceiling(verdicts: Array, banked: int, rules: Rules, budget: int) -> Ceiling:
    """From the count of each verdict, and the sum of the most cards banked."""
    won, unknown, deals = int(verdicts[WON]), int(verdicts[UNKNOWN]), int(verdicts.sum())
    return {
        "won": won,
        "lost": int(verdicts[LOST]),
        "unknown": unknown,
        "win_rate": [won / deals, (won + unknown) / deals],
        "interval": [wilson(won, deals)[0], wilson(won + unknown, deals)[1]],
        "mean_banked": banked / deals if rules.trigon_like else None,
        "budget": budget,
    }


def layouts_mark(deals: Deals) -> str:
    """Empty for a range of deals. It begins with a word, or a spreadsheet might read a number."""
    if deals.listed is not None:
        return f"list-{hashlib.sha256(deals.listed.astype('<i8').tobytes()).hexdigest()[:16]}"
    if deals.given is None:
        return ""
    return f"file-{hashlib.sha256(deals.given.astype(np.int8).tobytes()).hexdigest()[:16]}"


class SavedAgent(BaseModel):
    model_config = ConfigDict(strict=True)

    name: str = Field(min_length=1)
    wins: int
    cpu_seconds: float = Field(ge=0, allow_inf_nan=False)
    won: str  # Base64 of one bit a deal, the first deal in the highest bit.


class SavedWins(BaseModel):
    model_config = ConfigDict(strict=True)

    format: int = Field(ge=1)
    game: str
    layouts: str
    first: int = Field(ge=0, le=LAST_DEAL)
    deals: int = Field(ge=1)
    seed: int
    agents: list[SavedAgent] = Field(min_length=1)


class WinsRecorder:
    def __init__(self, rules: Rules, deals: Deals, seed: int) -> None:
        self._rules, self._deals, self._seed = rules, deals, seed
        self._won: dict[str, list[Array]] = defaultdict(list)
        self._seconds: dict[str, float] = defaultdict(float)

    def add(self, played: Played) -> None:
        for name, outcomes in played.outcomes.items():
            self._won[name].append(outcomes.won)
            self._seconds[name] += played.notes[name].seconds

    def as_json(self) -> str:
        saved = SavedWins(
            format=SAVED_FORMAT,
            game=self._rules.name,
            layouts=layouts_mark(self._deals),
            first=self._deals.first,
            deals=self._deals.count,
            seed=self._seed,
            agents=list(map(self._agent, self._won)),
        )
        return json.dumps(saved.model_dump(), indent=2) + "\n"

    def _agent(self, name: str) -> SavedAgent:
        won = np.concatenate(self._won[name])
        return SavedAgent(
            name=name,
            wins=int(won.sum()),
            cpu_seconds=round(self._seconds[name], 4),
            won=base64.b64encode(np.packbits(won).tobytes()).decode(),
        )
