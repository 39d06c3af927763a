"""What a change of rule is worth on the same deals, in points with a 95% interval."""

import numpy as np

from trigon_agents.evaluation.statistics import Difference, paired_difference
from trigon_env.engine.state import Array
from trigon_env.solver.verdicts import LOST, WON


def winnable_worth(changed: Array, base: Array, digits: int, *, never_less: bool = False) -> str:
    """Unknown deals count against the change for the least worth, and for it for the most.

    A change that is `never_less` only adds moves, so it cannot lose a deal that the base wins.
    """
    at_best = base != LOST
    least = _paired((changed == WON) | at_best & never_less, at_best)
    return _points(least, _paired(changed != LOST, base == WON), digits)


def played_worth(changed_won: Array, base_won: Array, digits: int) -> str:
    difference = _paired(changed_won, base_won)
    return _points(difference, difference, digits)


def _paired(this: Array, other: Array) -> Difference:
    return paired_difference(int(np.sum(this & ~other)), int(np.sum(other & ~this)), len(this))


def _points(least: Difference, most: Difference, digits: int) -> str:
    ends = (least["value"], most["value"], least["interval"][0], most["interval"][1])
    low, high, lowest, highest = (f"{100 * end:+.{digits}f}" for end in ends)
    return f"{low if low == high else f'{low} to {high}'} ({lowest} to {highest})"
