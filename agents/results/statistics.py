"""Intervals and tests, all at 95%, and the kinds of value that they give."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import TypedDict

from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array

LEVEL = 0.05
_Z = 1.959963984540054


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
    rate, scale = successes / count, 2 * (count + _Z**2)
    centre = (2 * count * rate + _Z**2) / scale
    error = _Z / scale * math.sqrt(4 * count * rate * (1 - rate) + _Z**2)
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


def rate_across_seeds(rates: Sequence[float], mean_square: float, deals: int) -> list[float]:
    """An interval for the mean of several seeds' win rates on the same deals.

    `mean_square` is that of the share of the seeds that won a deal. Seeds that disagree average
    some of the deals' luck away, so Wilson's interval gets the number of single games that would
    vary as much. Student's interval over the seeds is added to it in squares.
    """
    mean = math.fsum(rates) / len(rates)
    of_one_game = mean * (1 - mean)
    of_the_share = max(mean_square - mean**2, of_one_game / len(rates))
    games = deals * of_one_game / of_the_share if of_the_share > 0 else deals
    return _widened(mean, wilson(mean * games, games), _students_error(rates), 0.0)


def difference_across_seeds(
    value: float, mean_square: float, deals: int, *sides: Sequence[float]
) -> list[float]:
    """As `rate_across_seeds`, for the paired difference between two sides' mean rates."""
    of_deals = _bonett_price(value * deals, mean_square * deals, deals)
    of_seeds = math.hypot(*(_students_error(rates) for rates in sides if len(rates) > 1))
    return _widened(value, of_deals, of_seeds, -1.0)


def _bonett_price(total: float, total_of_squares: float, deals: int) -> list[float]:
    """For the mean of differences from -1 to 1, with one of each end added."""
    mean, mean_square = total / (deals + 2), (total_of_squares + 2) / (deals + 2)
    error = _Z * math.sqrt((mean_square - mean**2) / (deals + 2))
    return [max(mean - error, -1.0), min(mean + error, 1.0)]


def _students_error(values: Sequence[float]) -> float:
    from scipy.special import stdtrit

    spread = np.std(values, ddof=1) / math.sqrt(len(values))
    return float(stdtrit(len(values) - 1, 1 - LEVEL / 2) * spread)


def _widened(value: float, interval: list[float], error: float, lowest: float) -> list[float]:
    below, above = (math.hypot(end - value, error) for end in interval)
    return [max(value - below, lowest), min(value + above, 1.0)]
