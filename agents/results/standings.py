"""What the agents' wins on the same deals show: a ranking, paired tests, and means over seeds."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, islice

import numpy as np

from trigon_agents.results import statistics
from trigon_agents.results.evaluations import AcrossSeeds, Pair, SeedsDifference
from trigon_env.engine.state import Array

_SEED_NUMBER = re.compile(r"(?<![a-z])(seed[-_= ]?)[0-9]+", re.IGNORECASE)


class Standings:
    """Keeps for each two agents the number of deals that both won, from which all else follows."""

    def __init__(self, names: Iterable[str]) -> None:
        self._places = {name: place for place, name in enumerate(names)}
        self._both_won = np.zeros((len(self._places),) * 2, np.int64)
        self._adjusted: Array | None = None
        self.deals = 0

    def add(self, won: Mapping[str, Array]) -> None:
        table = np.array([won[name] for name in self._places], np.float64)
        self._both_won += (table @ table.T).astype(np.int64)
        self.deals, self._adjusted = self.deals + table.shape[1], None

    def wins(self, name: str) -> int:
        return self._both(name, name)

    def ranking(self) -> list[str]:
        """Agents that tie go by name, so the order in which they were given changes nothing."""
        return sorted(self._places, key=lambda name: (-self.wins(name), name))

    def tied(self) -> list[str]:
        """The agents with the most wins, if there are several."""
        ranking = self.ranking()
        leaders = [name for name in ranking if self.wins(name) == self.wins(ranking[0])]
        return leaders if len(leaders) > 1 else []

    def pairs(self, most: int | None = None) -> list[Pair]:
        """Each pair once, the higher in the ranking first, with Holm's correction for them all."""
        return [
            {
                "name": name,
                "other": other,
                "difference": self.difference(name, other),
                "adjusted_p_value": (p_value := self.adjusted_p_value(name, other)),
                "significant": p_value < statistics.LEVEL,
            }
            for name, other in islice(combinations(self.ranking(), 2), most)
        ]

    def difference(self, name: str, other: str) -> statistics.Difference:
        """It is significant only if it is so after the correction."""
        both = self._both(name, other)
        difference = statistics.paired_difference(
            self.wins(name) - both, self.wins(other) - both, self.deals
        )
        difference["significant"] = self.adjusted_p_value(name, other) < statistics.LEVEL
        return difference

    def adjusted_p_value(self, name: str, other: str) -> float:
        if self._adjusted is None:
            pairs = np.triu_indices(len(self._places), 1)
            only_row_won = self._both_won.diagonal()[:, None] - self._both_won
            self._adjusted = np.ones(only_row_won.shape)
            self._adjusted[pairs] = self._adjusted.T[pairs] = statistics.holm(
                statistics.mcnemar(only_row_won[pairs], only_row_won.T[pairs])
            )
        return float(self._adjusted[self._places[name], self._places[other]])

    def across_seeds(
        self, groups: Mapping[str, list[str]], reference: str | None
    ) -> list[AcrossSeeds]:
        results: list[AcrossSeeds] = []
        for place, (name, runs) in enumerate(groups.items()):
            rivals = [] if reference is None or reference in runs else [(reference, [reference])]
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
        sides = [
            statistics.Seeds.of_wins(
                self._rates(side), self._mean_square(self._weights(side)), self.deals
            )
            for side in (runs, others)
        ]
        value = float(sides[0].values.mean() - sides[1].values.mean())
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


def groups_by_name(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in the number after `seed` are seeds of one method."""
    groups = defaultdict(list)
    for name in names:
        groups[without_seed(name)].append(name)
    return {pattern: runs for pattern, runs in groups.items() if len(runs) > 1}


def without_seed(name: str) -> str:
    return _SEED_NUMBER.sub(r"\1*", name)
