"""Scores with their errors, from deals and from seeds. docs/tasks.md gives the method."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trigon_agents.results.record import Record
from trigon_agents.results.scale import Scale
from trigon_agents.results.statistics import Seeds, Z, error_of_seeds
from trigon_env.engine.state import Array


class Estimate(NamedTuple):
    """A method's score on one task."""

    value: float
    by_deal: Array  # What each deal adds to its error, through the wins and through the scale.
    unpaired: float  # The variance from wins of which only the count is known.
    one_deal: float  # What one more win would add.
    seeds: Seeds


def shares_won(seeds: Sequence[Record], scale: Scale) -> tuple[Array, float]:
    """The share of the seeds that won each deal of the scale, and the variance that it leaves out.

    Where only a count was kept, every winnable deal gets the same share of it. Such seeds count as
    winning the same deals, which is the widest case.
    """
    deals, total, spread = len(scale.winnable), np.zeros(len(scale.winnable)), 0.0
    for seed in seeds:
        if seed.bits is not None:
            total += seed.won[:deals]
        elif len(seed.deals) == deals and seed.rate < (winnable := scale.winnable.mean()):
            total += scale.winnable * seed.rate / winnable
            spread += math.sqrt(seed.rate * (1 - seed.rate / winnable) / deals)
        else:
            total += seed.rate
            spread += math.sqrt(seed.rate * (1 - seed.rate) / min(deals, len(seed.deals)))
    return total / len(seeds), (spread / len(seeds)) ** 2


def rates_of(seeds: Sequence[Record], deals: int) -> Array:
    return np.array([seed.rate if seed.bits is None else seed.won[:deals].mean() for seed in seeds])


def mean_square(seeds: Sequence[Record], shares: Array) -> float:
    """As for `Seeds.of_wins`."""
    is_known = all(seed.bits is not None for seed in seeds)
    return float(np.mean(shares**2 if is_known else shares))


def estimate(seeds: Sequence[Record], scale: Scale) -> Estimate | None:
    """None if random play wins as many of these deals as can be won."""
    deals, random = len(scale.random), scale.random.mean()
    if (span := scale.winnable.mean() - random) < 1e-12:
        return None
    shares, unpaired = shares_won(seeds, scale)
    value = float((shares.mean() - random) / span)
    # The delta method, for a ratio of two means over the same deals.
    residuals = shares - scale.random - value * (scale.winnable - scale.random)
    of_wins = Seeds.of_wins(rates_of(seeds, deals), mean_square(seeds, shares), deals)
    of_scores = Seeds((of_wins.values - random) / span, of_wins.noise / span**2)
    one_deal = 1 / (span * deals)
    return Estimate(value, residuals * one_deal, unpaired / span**2, one_deal, of_scores)


def mean_with_error(
    plus: Sequence[Estimate], minus: Sequence[Estimate] = ()
) -> tuple[float, list[float]]:
    """The mean over some tasks and its interval; or the difference from another method's."""
    tasks, signed = len(plus), [(1, plus), (-1, minus)]
    value = math.fsum(sign * each.value for sign, side in signed for each in side) / tasks
    # A deal number gives the same cards in every task, so its parts are added first.
    by_deal = sum(sign * each.by_deal for sign, side in signed for each in side)
    variance = np.sum(np.square(by_deal)) + sum(each.unpaired for each in (*plus, *minus))
    variance += sum(each.one_deal**2 for each in plus)  # A few deals may all go alike by luck.
    of_seeds = error_of_seeds([*_summed(plus), *_summed(minus)])
    error = math.hypot(Z * math.sqrt(variance), of_seeds) / tasks
    return value, [value - error, value + error]


def _summed(tasks: Iterable[Estimate]) -> list[Seeds]:
    """The nth seeds of the tasks go together, since they may be one policy."""
    by_count = defaultdict(list)
    for task in tasks:
        by_count[len(task.seeds.values)].append(task.seeds)
    return [
        Seeds(np.sum([each.values for each in alike], axis=0), sum(each.noise for each in alike))
        for alike in by_count.values()
    ]
