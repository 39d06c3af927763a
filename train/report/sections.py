"""All that a report says about the runs of one game."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.results import REFERENCE, Evaluation
from trigon_agents.parallel.workers import Workers
from trigon_train.report.losses import Loss, LossFinder
from trigon_train.report.names import printable
from trigon_train.report.runs import ReportedRun


@dataclass(frozen=True)
class Section:
    runs: Sequence[ReportedRun]
    evaluation: Evaluation
    losses: list[Loss] | None  # None where none were asked for.


def section_on(
    runs: Sequence[ReportedRun],
    rivals: Sequence[str],
    deals: Deals,
    losses_per_run: int,
    seed: int,
    workers: Workers,
) -> Section:
    """Plays the deals anew: a run's own evaluation has no other run in it, and no single games."""
    rules = runs[0].record.settings.rules
    entrants = [run.entrant for run in runs] + [
        dataclasses.replace(Entrant.named(name), name=printable(name))
        for name in dict.fromkeys([REFERENCE, *rivals])
    ]
    finder = LossFinder(
        entrants, [run.name for run in runs], rules, losses_per_run, seed, 2_000_000
    )
    evaluation = Comparison(entrants, rules, deals, seed).run(workers, on_piece=finder.add)
    return Section(runs, evaluation, finder.losses() if losses_per_run else None)
