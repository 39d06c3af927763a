"""Intervals and tests, all at 95%."""

import math
from collections.abc import Sequence

from typing_extensions import TypedDict

LEVEL = 0.05
_Z = 1.959963984540054


class Difference(TypedDict):
    """A paired difference in win rate."""

    value: float
    interval: list[float]
    p_value: float
    significant: bool
    only_this_won: int
    only_other_won: int


def wilson(successes: int, count: int) -> list[float]:
    from scipy import stats  # Slow to import, and most commands never need it.

    low, high = stats.binomtest(successes, count).proportion_ci(1 - LEVEL, "wilson")
    return [float(low), float(high)]


def paired_difference(only_this_won: int, only_other_won: int, deals: int) -> Difference:
    """McNemar's exact test, with Bonett and Price's adjusted Wald interval."""
    from scipy import stats

    differing = only_this_won + only_other_won
    p_value = float(stats.binomtest(only_this_won, differing).pvalue) if differing else 1.0
    this, other = (only_this_won + 1) / (deals + 2), (only_other_won + 1) / (deals + 2)
    error = _Z * math.sqrt((this + other - (this - other) ** 2) / (deals + 2))
    return {
        "value": (only_this_won - only_other_won) / deals,
        "interval": [max(this - other - error, -1.0), min(this - other + error, 1.0)],
        "p_value": p_value,
        "significant": p_value < LEVEL,
        "only_this_won": only_this_won,
        "only_other_won": only_other_won,
    }


def mean_and_interval(values: Sequence[float]) -> tuple[float, list[float]]:
    """Student's interval for the mean of two values or more."""
    from scipy import stats

    mean = math.fsum(values) / len(values)
    error = float(stats.t.ppf(1 - LEVEL / 2, len(values) - 1) * stats.sem(values))
    return mean, [mean - error, mean + error]
