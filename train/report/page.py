"""The report: who meets whom in each game's section, and the page that needs no other file."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.entrants import Entrant, entrants_of, reference_among
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.results import summary
from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import REFERENCE, Evaluation
from trigon_env.rules import Rules, get_rules
from trigon_env.solver.verdicts import DEFAULT_BUDGET
from trigon_train.report import charts
from trigon_train.report.losses import Loss, LossFinder, viewer_data
from trigon_train.report.names import printable
from trigon_train.report.runs import ReportedRun, runs_in, seeds_by_config


@dataclass(frozen=True)
class Contest:
    rules: Rules
    runs: list[ReportedRun]
    subjects: list[Entrant]  # The runs, and the agents that stand in for one.
    everyone: list[Entrant]
    reference: Entrant


def contests(
    names: Sequence[str], against: Sequence[str], reference: str, game: str | None
) -> list[Contest]:
    """One for each game that a run was trained on. Any other agent plays in all of them.

    Where the reference is a run of another game, `heuristic` takes its place.
    """
    known: list[Entrant] = []
    subjects: dict[str, Entrant] = {}
    runs: dict[str, ReportedRun] = {}
    for given, run in _subjects(names):
        entrant = _enter(given, known)
        subjects[entrant.name] = entrant
        if run:
            runs[entrant.name] = dataclasses.replace(run, entrant=entrant)
    standard = _enter(reference_among(known, reference), known)
    rivals = [_enter(rival, known) for rival in entrants_of(against)]

    def rules_of(entrant: Entrant) -> Rules | None:
        return get_rules(entrant.policy.game) if entrant.policy and game is None else None

    def contest(rules: Rules) -> Contest:
        playing = [each for each in subjects.values() if rules_of(each) in (rules, None)]
        trained = [runs[each.name] for each in playing if each.name in runs]
        fits = rules_of(standard) in (rules, None)
        own_standard = standard if fits else _enter(Entrant.named(REFERENCE), known)
        others = [own_standard, *(each for each in rivals if rules_of(each) in (rules, None))]
        everyone = {each.name: each for each in [*playing, *others]}
        return Contest(rules, trained, playing, list(everyone.values()), own_standard)

    games = dict.fromkeys(filter(None, map(rules_of, known)))
    return list(map(contest, games or [get_rules("trigon" if game is None else game)]))


def _subjects(names: Sequence[str]) -> Iterator[tuple[Entrant, ReportedRun | None]]:
    for name in names:
        if runs := runs_in(name):
            yield from ((run.entrant, run) for run in runs)
        else:
            yield from ((entrant, None) for entrant in entrants_of(name))


def _enter(entrant: Entrant, known: list[Entrant]) -> Entrant:
    """An agent plays once, under its first name, however often and however it is named."""
    for each in known:
        if (each.source, each.keywords) == (entrant.source, entrant.keywords):
            return each
    name, taken = printable(entrant.name), {each.name for each in known}
    if name == entrant.name and name in taken:
        raise ValueError(f"two different agents are called {name}")
    while name in taken:  # The two differ only in what cannot be printed.
        name += "/"
    known.append(dataclasses.replace(entrant, name=name))
    return known[-1]


@dataclass(frozen=True)
class Section:
    runs: list[ReportedRun]
    evaluation: Evaluation
    losses: list[Loss] | None  # None where none were asked for.


def section_on(
    contest: Contest,
    deals: Deals,
    losses_each: int,
    seed: int,
    solver_budget: int | None,
    workers: Workers,
) -> Section:
    """Plays the deals anew: a run's own evaluation has no other run in it, and no single games."""
    everyone, rules = contest.everyone, contest.rules
    comparison = Comparison(everyone, Game.of(rules), deals, seed, solver_budget, contest.reference)
    if not losses_each:
        return Section(contest.runs, comparison.run(workers), None)
    losers = [subject.name for subject in contest.subjects]
    budget = DEFAULT_BUDGET if solver_budget is None else solver_budget
    finder = LossFinder(everyone, losers, rules, losses_each, seed, budget)
    evaluation = comparison.run(workers, on_piece=finder.add)
    return Section(contest.runs, evaluation, finder.losses())


def page_html(sections: Sequence[Section]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "viewer_data": viewer_data,
        "seeds_by_config": seeds_by_config,
        "name_first": _name_first,
    }
    return templates.get_template("page.html").render(
        sections=sections, summary=summary, charts=charts, version=version("trigon-env")
    )


def _name_first(cells: Sequence[str]) -> list[str]:
    """A row of the ranking, begun like those of the page's other tables."""
    rank, name, *rest = cells
    return [name, rank, *rest]
