"""What the agents' wins on the same deals show: a ranking, paired tests, and means over seeds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from trigon_agents.evaluation.results import (
    FORMAT_VERSION,
    AcrossSeeds,
    AgainstBest,
    AgentResult,
    Ceiling,
    Evaluation,
    Pair,
    Played,
    SeedsDifference,
    ceiling,
)
from trigon_agents.results import statistics
from trigon_agents.results.deals import Deals
from trigon_env.engine.state import Array
from trigon_env.rules import Rules

_SEED_NUMBER = re.compile(r"(?<![a-z])(seed[-_= ]?)[0-9]+", re.IGNORECASE)


class Standings:
    """Keeps for each two agents the number of deals that both won, from which all else follows."""

    def __init__(self, names: Iterable[str]) -> None:
        self._places = {name: place for place, name in enumerate(names)}
        self._both_won = np.zeros((len(self._places),) * 2, np.int64)
        self.deals = 0

    def add(self, won: Mapping[str, Array]) -> None:
        table = np.array([won[name] for name in self._places], np.float64)
        self._both_won += (table @ table.T).astype(np.int64)
        self.deals += table.shape[1]

    def wins(self, name: str) -> int:
        return self._both(name, name)

    def difference(self, name: str, other: str) -> statistics.Difference:
        both = self._both(name, other)
        return statistics.paired_difference(
            self.wins(name) - both, self.wins(other) - both, self.deals
        )

    def ranking(self) -> list[str]:
        """Agents that tie go by name, so the order in which they were given changes nothing."""
        return sorted(self._places, key=lambda name: (-self.wins(name), name))

    def tied(self) -> list[str]:
        """The agents with the most wins, if there are several."""
        ranking = self.ranking()
        leaders = [name for name in ranking if self.wins(name) == self.wins(ranking[0])]
        return leaders if len(leaders) > 1 else []

    def pairs(self) -> list[Pair]:
        """Each pair once, the higher in the ranking first, with Holm's correction for them all."""
        names = list(combinations(self.ranking(), 2))
        differences = [self.difference(*pair) for pair in names]
        adjusted = statistics.holm(np.array([each["p_value"] for each in differences])).tolist()
        return [
            {
                "name": name,
                "other": other,
                "difference": difference,
                "adjusted_p_value": p_value,
                "significant": p_value < statistics.LEVEL,
            }
            for (name, other), difference, p_value in zip(names, differences, adjusted, strict=True)
        ]

    def against_best(self) -> list[AgainstBest]:
        """The correction counts every pair, since these same deals chose the best."""
        return [
            {
                "name": pair["other"],
                "difference": pair["difference"],
                "adjusted_p_value": pair["adjusted_p_value"],
                "significant": pair["significant"],
            }
            for pair in self.pairs()[: len(self._places) - 1]
        ]

    def across_seeds(self, groups: Mapping[str, list[str]], reference: str) -> list[AcrossSeeds]:
        results: list[AcrossSeeds] = []
        for place, (name, runs) in enumerate(groups.items()):
            rivals = [] if reference in runs else [(reference, [reference])]
            rivals += list(groups.items())[place + 1 :]
            mean_square = self._mean_square(self._weights(runs))
            rates = self._rates(runs)
            results.append(
                {
                    "name": name,
                    "runs": runs,
                    "win_rate": math.fsum(rates) / len(rates),
                    "interval": statistics.rate_across_seeds(rates, mean_square, self.deals),
                    "differences": [self._seeds_difference(runs, *rival) for rival in rivals],
                }
            )
        return results

    def _seeds_difference(self, runs: list[str], other: str, others: list[str]) -> SeedsDifference:
        sides = self._rates(runs), self._rates(others)
        value = float(np.mean(sides[0]) - np.mean(sides[1]))
        mean_square = self._mean_square(self._weights(runs) - self._weights(others))
        interval = statistics.difference_across_seeds(value, mean_square, self.deals, *sides)
        return {"other": other, "value": value, "interval": interval}

    def _both(self, name: str, other: str) -> int:
        return int(self._both_won[self._places[name], self._places[other]])

    def _rates(self, names: Sequence[str]) -> list[float]:
        return [self.wins(name) / self.deals for name in names]

    def _weights(self, names: Sequence[str]) -> Array:
        return np.array([(name in names) / len(names) for name in self._places])

    def _mean_square(self, weights: Array) -> float:
        """Over the deals, of the weighted sum of the agents' wins."""
        return float(weights @ self._both_won @ weights) / self.deals


class Tally:
    """Keeps only sums, so memory does not grow with the deals."""

    def __init__(
        self,
        rules: Rules,
        deals: Deals,
        modes: Mapping[str, str],
        reference: str,
        judge: str | None,
    ) -> None:
        self._rules, self._deals, self._modes, self._reference = rules, deals, modes, reference
        self._judge, self._standings = judge, Standings(modes)
        self._given_up = {name: np.zeros(2) for name in modes}  # The sum, and that of squares.
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._first_illegal: dict[str, str] = {}
        self._verdicts = np.zeros(3, np.int64)
        self._most_banked = 0

    def add(self, played: Played) -> None:
        self._verdicts += np.bincount(played.verdicts, minlength=3)
        self._most_banked += int(played.most_banked.sum())
        self._standings.add({name: games.won for name, games in played.outcomes.items()})
        for name, games in played.outcomes.items():
            notes = played.notes[name]
            self._given_up[name] += notes.given_up.sum(), np.square(notes.given_up).sum()
            parts = games._asdict() | {
                "forfeited": notes.forfeited,
                "moves": games.moves[games.won],
                "steps": games.steps[games.won],
            }
            self._sums[name].update({key: int(values.sum()) for key, values in parts.items()})
            if games.illegal.any():
                self._first_illegal.setdefault(
                    name, played.deals.label(int(games.illegal.argmax()))
                )

    def evaluation(
        self, names: list[str], seed_groups: Mapping[str, list[str]], seed: int, budget: int
    ) -> Evaluation:
        solver = ceiling(self._verdicts, self._most_banked, self._rules, budget) if budget else None
        ranking = self._standings.ranking()
        evaluation: Evaluation = {
            "format": FORMAT_VERSION,
            "game": self._rules.name,
            "deals": self._deals.count,
            "first": self._deals.first_number,
            "seed": seed,
            "agents": [self._result(name, solver) for name in names],
            "reference": self._result(self._reference, solver),
            "ranking": ranking,
            "best": ranking[0],
            "tied": self._standings.tied(),
            "against_best": self._standings.against_best(),
            "pairs": self._standings.pairs(),
            "solver": solver,
            "across_seeds": self._standings.across_seeds(seed_groups, self._reference),
        }
        if self._deals.listed is not None:
            evaluation["listed"] = self._deals.listed.tolist()
        if self._judge:
            evaluation["judge"] = self._judge
        return evaluation

    def _result(self, name: str, solver: Ceiling | None) -> AgentResult:
        sums, deals = self._sums[name], self._deals.count
        wins, reference = sums["won"], self._reference
        result: AgentResult = {
            "name": name,
            "mode": self._modes[name],
            "wins": wins,
            "win_rate": wins / deals,
            "interval": statistics.wilson(wins, deals),
            "share_of_winnable": (
                [wins / (solver["won"] + solver["unknown"]), wins / solver["won"]]
                if solver and solver["won"]
                else None
            ),
            "mean_banked": sums["banked"] / deals,
            "moves_per_win": sums["moves"] / wins if wins else None,
            "steps_per_win": sums["steps"] / wins if wins else None,
            "illegal_games": sums["illegal"],
            "first_illegal": self._first_illegal.get(name),
            "cut_off_games": sums["cut_off"],
            "forfeited_games": sums["forfeited"],
            "difference": (
                None if name == reference else self._standings.difference(name, reference)
            ),
        }
        if self._judge:
            total, squares = self._given_up[name].tolist()
            result["chance_given_up"] = total / deals
            result["chance_given_up_interval"] = statistics.interval_from_sums(
                total, squares, deals
            )
        return result


def groups_by_name(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in the number after `seed` are seeds of one method."""
    groups = defaultdict(list)
    for name in names:
        groups[without_seed(name)].append(name)
    return {pattern: runs for pattern, runs in groups.items() if len(runs) > 1}


def without_seed(name: str) -> str:
    return _SEED_NUMBER.sub(r"\1*", name)
