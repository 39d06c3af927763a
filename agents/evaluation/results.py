"""Adding up played deals into the result that `eval --json` prints and run folders keep."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict  # Before Python 3.12, pydantic checks only this one.

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.outcomes import Outcomes
from trigon_agents.evaluation.statistics import (
    Difference,
    mean_and_interval,
    paired_difference,
    wilson,
)
from trigon_env.engine.state import Array
from trigon_env.rules import Rules
from trigon_env.solver.search import LOST, UNKNOWN, WON

FORMAT_VERSION = 1
REFERENCE = "heuristic"


class Played(NamedTuple):
    deals: Deals
    outcomes: dict[str, Outcomes]
    verdicts: Array
    most_banked: Array


class AgentResult(TypedDict):
    name: str
    mode: str
    wins: int
    win_rate: float
    interval: list[float]
    share_of_winnable: list[float] | None  # Lowest and highest; equal when no deal is unknown.
    mean_banked: float
    moves_per_win: float | None
    steps_per_win: float | None
    illegal_games: int
    first_illegal: str | None
    cut_off_games: int
    difference: Difference | None  # From the reference, which has none.


class Ceiling(TypedDict):
    won: int
    lost: int
    unknown: int
    win_rate: list[float]  # With no unknown deal won, and with all.
    interval: list[float]
    mean_banked: float | None
    budget: int


class AcrossSeeds(TypedDict):
    runs: list[str]
    win_rate: float
    interval: list[float]


class Evaluation(TypedDict):
    format: int
    game: str
    deals: int
    first: int | None  # None for deals from a file.
    seed: int
    agents: list[AgentResult]
    reference: AgentResult
    solver: Ceiling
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


class Tally:
    """Keeps only sums, so memory does not grow with the deals."""

    def __init__(
        self, rules: Rules, deals: Deals, entrants: Mapping[str, Entrant], modes: Mapping[str, str]
    ) -> None:
        self._rules, self._deals, self._entrants, self._modes = rules, deals, entrants, modes
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._first_illegal: dict[str, str] = {}
        self._verdicts = np.zeros(3, np.int64)
        self._most_banked = 0

    def add(self, played: Played) -> None:
        self._verdicts += np.bincount(played.verdicts, minlength=3)
        self._most_banked += int(played.most_banked.sum())
        reference_won = played.outcomes[REFERENCE].won
        for name, games in played.outcomes.items():
            parts = games._asdict() | {
                "moves": games.moves[games.won],
                "steps": games.steps[games.won],
                "ahead": games.won & ~reference_won,
                "behind": reference_won & ~games.won,
            }
            self._sums[name].update({key: int(values.sum()) for key, values in parts.items()})
            if games.illegal.any():
                self._first_illegal.setdefault(
                    name, played.deals.label(int(games.illegal.argmax()))
                )

    def evaluation(self, names: list[str], seed: int, budget: int) -> Evaluation:
        solver = ceiling(self._verdicts, self._most_banked, self._rules, budget)
        return {
            "format": FORMAT_VERSION,
            "game": self._rules.name,
            "deals": self._deals.count,
            "first": self._deals.first if self._deals.given is None else None,
            "seed": seed,
            "agents": [self._result(name, solver) for name in names],
            "reference": self._result(REFERENCE, solver),
            "solver": solver,
            "across_seeds": self._across_seeds(),
        }

    def _result(self, name: str, solver: Ceiling) -> AgentResult:
        sums, deals = self._sums[name], self._deals.count
        wins, winnable = sums["won"], solver["won"]
        return {
            "name": name,
            "mode": self._modes[name],
            "wins": wins,
            "win_rate": wins / deals,
            "interval": wilson(wins, deals),
            "share_of_winnable": (
                [wins / (winnable + solver["unknown"]), wins / winnable] if winnable else None
            ),
            "mean_banked": sums["banked"] / deals,
            "moves_per_win": sums["moves"] / wins if wins else None,
            "steps_per_win": sums["steps"] / wins if wins else None,
            "illegal_games": sums["illegal"],
            "first_illegal": self._first_illegal.get(name),
            "cut_off_games": sums["cut_off"],
            "difference": (
                None
                if name == REFERENCE
                else paired_difference(sums["ahead"], sums["behind"], deals)
            ),
        }

    def _across_seeds(self) -> list[AcrossSeeds]:
        by_config: dict[str, dict[int, str]] = defaultdict(dict)
        for name, entrant in self._entrants.items():
            if entrant.policy:
                by_config[entrant.policy.config].setdefault(entrant.policy.seed, name)
        groups: list[AcrossSeeds] = []
        for by_seed in by_config.values():
            if len(runs := list(by_seed.values())) > 1:
                rates = [self._sums[name]["won"] / self._deals.count for name in runs]
                mean, (low, high) = mean_and_interval(rates)
                interval = [max(low, 0.0), min(high, 1.0)]
                groups.append({"runs": runs, "win_rate": mean, "interval": interval})
        return groups
