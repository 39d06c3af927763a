"""What each rule is worth: the solver and the baselines on the same deals under many rules."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.comparison import BASELINES, Comparison
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.results import REFERENCE, Evaluation, Played
from trigon_agents.evaluation.statistics import Difference, paired_difference
from trigon_agents.evaluation.summary import with_interval
from trigon_agents.parallel.workers import Workers
from trigon_env.engine.state import Array
from trigon_env.rules import GAMES, Rules, get_rules
from trigon_env.solver.search import LOST, WON

BASE = "klondike"
CHANGES = (
    "build=suit",
    "build=other_suit",
    "build=any",
    "spaces=any",
    "draw=2",
    "draw=3",
    "passes=3",
    "passes=1",
    "visibility=open",
)
NAMES = (*GAMES, *(f"{BASE},{change}" for change in CHANGES))


class Measured(NamedTuple):
    evaluation: Evaluation
    verdicts: Array
    reference_won: Array


def measure_rules(deals: int, budget: int, workers: Workers) -> dict[str, Measured]:
    by_rules = {
        rules: _measure(rules, Deals(0, deals), budget, workers)
        for rules in dict.fromkeys(map(get_rules, NAMES))
    }
    return {name: by_rules[get_rules(name)] for name in NAMES}


def rules_table(measured: Mapping[str, Measured]) -> str:
    rows = []
    for name, each in measured.items():
        solver = each.evaluation["solver"]
        row = [name, with_interval(solver["win_rate"], solver["interval"], 1), solver["unknown"]]
        for agent in each.evaluation["agents"]:
            row.append(with_interval([agent["win_rate"]] * 2, agent["interval"], 1))
        rows.append(row if name in GAMES else [*row, *_worth(each, measured[BASE])])
    headers = [
        f"Game, {len(measured[BASE].verdicts):,} deals",
        "Winnable",
        "Unknown",
        *BASELINES,
        f"Winnable, points over {BASE}",
        f"{REFERENCE}, points over {BASE}",
    ]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _measure(rules: Rules, deals: Deals, budget: int, workers: Workers) -> Measured:
    verdicts, won = [], []

    def keep(played: Played) -> None:
        verdicts.append(played.verdicts)
        won.append(played.outcomes[REFERENCE].won)

    comparison = Comparison([*map(Entrant.named, BASELINES)], rules, deals, solver_budget=budget)
    evaluation = comparison.run(workers, on_piece=keep)
    return Measured(evaluation, np.concatenate(verdicts), np.concatenate(won))


def _worth(changed: Measured, base: Measured) -> list[str]:
    """Unknown deals count against the change for the least worth, and for it for the most."""
    least = _paired(changed.verdicts == WON, base.verdicts != LOST)
    most = _paired(changed.verdicts != LOST, base.verdicts == WON)
    played = _paired(changed.reference_won, base.reference_won)
    return [_points(least, most), _points(played, played)]


def _paired(this: Array, other: Array) -> Difference:
    return paired_difference(int(np.sum(this & ~other)), int(np.sum(other & ~this)), len(this))


def _points(least: Difference, most: Difference) -> str:
    ends = (least["value"], most["value"], least["interval"][0], most["interval"][1])
    low, high, lowest, highest = (f"{100 * end:+.1f}" for end in ends)
    return f"{low if low == high else f'{low} to {high}'} ({lowest} to {highest})"
