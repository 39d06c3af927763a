"""All that a report says about one game."""

from dataclasses import dataclass

from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.results import Evaluation
from trigon_agents.evaluation.workers import Workers
from trigon_env.solver.verdicts import DEFAULT_BUDGET
from trigon_train.report.lineups import Lineup
from trigon_train.report.losses import Loss, LossFinder
from trigon_train.report.runs import ReportedRun


@dataclass(frozen=True)
class Section:
    runs: list[ReportedRun]
    evaluation: Evaluation
    losses: list[Loss] | None  # None where none were asked for.


def section_on(
    lineup: Lineup,
    deals: Deals,
    losses_each: int,
    seed: int,
    solver_budget: int | None,
    workers: Workers,
) -> Section:
    """Plays the deals anew: a run's own evaluation has no other run in it, and no single games."""
    everyone, rules = lineup.everyone, lineup.rules
    comparison = Comparison(everyone, rules, deals, seed, solver_budget, lineup.reference)
    if not losses_each:
        return Section(lineup.runs, comparison.run(workers), None)
    losers = [subject.name for subject in lineup.subjects]
    budget = DEFAULT_BUDGET if solver_budget is None else solver_budget
    finder = LossFinder(everyone, losers, rules, losses_each, seed, budget)
    evaluation = comparison.run(workers, on_piece=finder.add)
    return Section(lineup.runs, evaluation, finder.losses())
