"""What the agents' wins on the same deals show: a ranking, paired tests, and means over seeds."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from trigon_agents.evaluation import statistics
from trigon_agents.evaluation.results import AcrossSeeds, AgainstBest, SeedsDifference
from trigon_env.engine.state import Array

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


def groups_by_name(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in the number after `seed` are seeds of one method."""
    groups = defaultdict(list)
    for name in names:
        groups[without_seed(name)].append(name)
    return {pattern: runs for pattern, runs in groups.items() if len(runs) > 1}


def without_seed(name: str) -> str:
    return _SEED_NUMBER.sub(r"\1*", name)
