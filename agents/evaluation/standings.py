"""What the agents' wins on the same deals show: a ranking, paired tests, and means over seeds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from trigon_agents.evaluation import statistics
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.results import (
    FORMAT_VERSION,
    AcrossSeeds,
    AgainstBest,
    AgentResult,
    Ceiling,
    Evaluation,
    Played,
    SeedsDifference,
    ceiling,
)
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

    def against_best(self) -> list[AgainstBest]:
        """Holm's correction counts every pair, since these same deals chose the best."""
        best, *others = self.ranking()
        only = self._both_won.diagonal()[:, None] - self._both_won
        pairs, adjusted = np.triu_indices(len(only), 1), np.zeros(only.shape)
        adjusted[pairs] = statistics.holm(statistics.mcnemar(only[pairs], only.T[pairs]))
        of_best = (adjusted + adjusted.T)[self._places[best]].tolist()
        return [
            {
                "name": name,
                "difference": self.difference(best, name),
                "adjusted_p_value": of_best[self._places[name]],
                "significant": of_best[self._places[name]] < statistics.LEVEL,
            }
            for name in others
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
        self, rules: Rules, deals: Deals, modes: Mapping[str, str], reference: str
    ) -> None:
        self._rules, self._deals, self._modes, self._reference = rules, deals, modes, reference
        self._standings = Standings(modes)
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._first_illegal: dict[str, str] = {}
        self._verdicts = np.zeros(3, np.int64)
        self._most_banked = 0

    def add(self, played: Played) -> None:
        self._verdicts += np.bincount(played.verdicts, minlength=3)
        self._most_banked += int(played.most_banked.sum())
        self._standings.add({name: games.won for name, games in played.outcomes.items()})
        for name, games in played.outcomes.items():
            parts = games._asdict() | {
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
        return {
            "format": FORMAT_VERSION,
            "game": self._rules.name,
            "deals": self._deals.count,
            "first": self._deals.first if self._deals.given is None else None,
            "seed": seed,
            "agents": [self._result(name, solver) for name in names],
            "reference": self._result(self._reference, solver),
            "ranking": ranking,
            "best": ranking[0],
            "against_best": self._standings.against_best(),
            "solver": solver,
            "across_seeds": self._standings.across_seeds(seed_groups, self._reference),
        }

    def _result(self, name: str, solver: Ceiling | None) -> AgentResult:
        sums, deals = self._sums[name], self._deals.count
        wins, reference = sums["won"], self._reference
        return {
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
            "difference": (
                None if name == reference else self._standings.difference(name, reference)
            ),
        }


def groups_by_name(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in the number after `seed` are seeds of one method."""
    groups = defaultdict(list)
    for name in names:
        groups[without_seed(name)].append(name)
    return {pattern: runs for pattern, runs in groups.items() if len(runs) > 1}


def without_seed(name: str) -> str:
    return _SEED_NUMBER.sub(r"\1*", name)
