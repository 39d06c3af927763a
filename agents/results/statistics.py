"""Intervals and tests, all at 95%, and the kinds of value that they give."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import TypedDict

from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array

LEVEL = 0.05
Z = 1.959963984540054


def _two_ends(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("it must hold two numbers, the lower one first")
    return ends


# With the limits that pydantic holds a stored result to.
Count = Annotated[int, Field(strict=True, ge=0)]
Positive = Annotated[int, Field(strict=True, ge=1)]
Rate = Annotated[float, Field(strict=True, ge=0, le=1)]
Lead = Annotated[float, Field(strict=True, ge=-1, le=1)]
Cards = Annotated[float, Field(strict=True, ge=0, le=CARDS)]
Length = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Rates = Annotated[list[Rate], AfterValidator(_two_ends)]
Lengths = Annotated[list[Length], AfterValidator(_two_ends)]
Leads = Annotated[list[Lead], AfterValidator(_two_ends)]


class Difference(TypedDict):
    """A paired difference in win rate."""

    value: Lead
    interval: Leads
    p_value: Rate
    significant: StrictBool
    only_this_won: Count
    only_other_won: Count


def wilson(successes: float, count: float) -> list[float]:
    """SciPy has this only in `scipy.stats`, whose import takes longer than a small evaluation."""
    rate, scale = successes / count, 2 * (count + Z**2)
    centre = (2 * count * rate + Z**2) / scale
    error = Z / scale * math.sqrt(4 * count * rate * (1 - rate) + Z**2)
    return [centre - error if rate > 0 else 0.0, centre + error if rate < 1 else 1.0]


def mcnemar(only_this_won: Any, only_other_won: Any) -> Any:
    """The exact two-sided p-value, of two counts or two arrays of counts."""
    from scipy.special import betainc

    fewer = np.minimum(only_this_won, only_other_won)
    more = np.maximum(only_this_won, only_other_won)
    tail = betainc(np.maximum(more, 1), fewer + 1, 0.5)  # A fair coin's chance of so few.
    return np.where(more - fewer > 1, 2 * tail, 1.0)


def holm(p_values: Array) -> Array:
    """Each p-value, raised so that the chance of any false finding among them is that value."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def paired_difference(only_this_won: int, only_other_won: int, deals: int) -> Difference:
    """McNemar's exact test, with Bonett and Price's adjusted Wald interval."""
    p_value = float(mcnemar(only_this_won, only_other_won))
    lead = only_this_won - only_other_won
    return {
        "value": lead / deals,
        "interval": _bonett_price(lead, only_this_won + only_other_won, deals),
        "p_value": p_value,
        "significant": p_value < LEVEL,
        "only_this_won": only_this_won,
        "only_other_won": only_other_won,
    }


def mean_and_interval(values: Sequence[float]) -> tuple[float, list[float]]:
    """Student's interval for the mean of two values or more."""
    mean, error = math.fsum(values) / len(values), _students_error(values)
    return mean, [mean - error, mean + error]


def interval_from_sums(total: float, total_of_squares: float, count: int) -> list[float]:
    """Student's, for the mean of values that are never negative and seldom over 1."""
    from scipy.special import stdtrit

    mean = total / count
    if count == 1:
        return [0.0, max(mean, 1.0)]
    spread = math.sqrt(max(total_of_squares / count - mean**2, 0) / (count - 1))
    error = float(stdtrit(count - 1, 1 - LEVEL / 2)) * spread
    return [max(mean - error, 0.0), mean + error]


class Seeds(NamedTuple):
    """One side's seeds, all on the same deals."""

    values: Array  # One for each.
    noise: float  # The part of the variance of their mean that the deals' own error counts already.

    @classmethod
    def of_wins(cls, rates: ArrayLike, mean_square: float, deals: int) -> "Seeds":
        """`mean_square` is that of the share of the seeds that won a deal."""
        rates = np.asarray(rates, float)
        disagreement = rates.mean() - mean_square - rates.var()
        return cls(rates, max(disagreement, 0) / max(len(rates) - 1, 1) / deals)


def error_of_seeds(sides: Iterable[Seeds]) -> float:
    """What to add in squares to the error of the deals: Student's, with Welch's degrees of freedom.

    Seeds and deals are crossed, so seeds spread even if they are equally good. That part is left
    out. A single seed adds nothing, and neither do its copies.
    """
    from scipy.special import stdtrit

    several = [side for side in sides if len(side.values) > 1]
    spreads = np.array([side.values.var(ddof=1) / len(side.values) for side in several])
    if (variance := spreads.sum() - sum(side.noise for side in several)) <= 1e-24:
        return 0.0
    freedom = spreads.sum() ** 2 / np.sum(spreads**2 / [len(side.values) - 1 for side in several])
    return float(stdtrit(freedom, 1 - LEVEL / 2)) * math.sqrt(variance)


def rate_across_seeds(rates: Sequence[float], mean_square: float, deals: int) -> list[float]:
    """An interval for the mean of one or more seeds' win rates on the same deals.

    Seeds that disagree average some of the deals' luck away, so Wilson's interval gets the number
    of single games that would vary as much. `mean_square` is as for `Seeds.of_wins`.
    """
    mean = math.fsum(rates) / len(rates)
    of_one_game = mean * (1 - mean)
    of_the_share = max(mean_square - mean**2, of_one_game / len(rates))
    games = deals * of_one_game / of_the_share if of_the_share > 0 else deals
    of_seeds = error_of_seeds([Seeds.of_wins(rates, mean_square, deals)])
    return _widened(mean, wilson(mean * games, games), of_seeds, 0.0)


def difference_across_seeds(
    value: float, mean_square: float, deals: int, *sides: Seeds
) -> list[float]:
    """As `rate_across_seeds`, for the paired difference between two sides' mean rates."""
    of_deals = _bonett_price(value * deals, mean_square * deals, deals)
    return _widened(value, of_deals, error_of_seeds(sides), -1.0)


def _bonett_price(total: float, total_of_squares: float, deals: int) -> list[float]:
    """For the mean of differences from -1 to 1, with one of each end added."""
    mean, mean_square = total / (deals + 2), (total_of_squares + 2) / (deals + 2)
    error = Z * math.sqrt((mean_square - mean**2) / (deals + 2))
    return [max(mean - error, -1.0), min(mean + error, 1.0)]


def _students_error(values: Sequence[float]) -> float:
    from scipy.special import stdtrit

    spread = np.std(values, ddof=1) / math.sqrt(len(values))
    return float(stdtrit(len(values) - 1, 1 - LEVEL / 2) * spread)


def _widened(value: float, interval: list[float], error: float, lowest: float) -> list[float]:
    below, above = (math.hypot(end - value, error) for end in interval)
    return [max(value - below, lowest), min(value + above, 1.0)]
