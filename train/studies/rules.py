"""What each rule is worth: the solver and the baselines on the same deals under many rules."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.comparison import BASELINES, Comparison
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.results import REFERENCE, Ceiling, Evaluation, Played
from trigon_agents.evaluation.summary import with_interval
from trigon_agents.evaluation.workers import Workers
from trigon_env.engine.state import Array
from trigon_env.rules import GAMES, Rules, get_rules
from trigon_train.studies.worth import played_worth, winnable_worth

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
    "returns=true",
)
NAMES = (*GAMES, *(f"{BASE},{change}" for change in CHANGES))


class Measured(NamedTuple):
    evaluation: Evaluation
    solver: Ceiling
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
        solver = each.solver
        row = [name, with_interval(solver["win_rate"], solver["interval"], 1), solver["unknown"]]
        for agent in each.evaluation["agents"]:
            row.append(with_interval(agent["win_rate"], agent["interval"], 1))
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
    assert evaluation["solver"] is not None
    return Measured(evaluation, evaluation["solver"], np.concatenate(verdicts), np.concatenate(won))


def _worth(changed: Measured, base: Measured) -> list[str]:
    return [
        winnable_worth(changed.verdicts, base.verdicts, 1),
        played_worth(changed.reference_won, base.reference_won, 1),
    ]
