"""The report: who meets whom in each game's section, and the page that needs no other file."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.entrants import Entrant, entrants_of, own_game, reference_among
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.results import summary
from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import REFERENCE, Evaluation, agents_in
from trigon_env.solver.verdicts import DEFAULT_BUDGET
from trigon_train.report import charts
from trigon_train.report.losses import Losses, LossFinder, viewer_data
from trigon_train.report.names import printable
from trigon_train.report.runs import ReportedRun, runs_in, seeds_by_config

_DEALS_OF_EVERY_MIX = 100


@dataclass(frozen=True)
class Contest:
    game: Game
    runs: list[ReportedRun]
    subjects: list[Entrant]  # The runs, and the agents that stand in for one.
    everyone: list[Entrant]
    reference: Entrant


def contests(
    names: Sequence[str], against: Sequence[str], reference: str, game: str | None
) -> list[Contest]:
    """One for each game or task that a run was trained on. Any other agent plays in all of them.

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

    made_for = {each.name: None if game is not None else each.own_game() for each in known}

    def contest(played: Game) -> Contest:
        def fits(entrant: Entrant) -> bool:
            return made_for[entrant.name] in (played, None)

        playing = list(filter(fits, subjects.values()))
        trained = [runs[each.name] for each in playing if each.name in runs]
        modes = list(dict.fromkeys(run.record.settings.mode for run in trained))
        usual = standard if fits(standard) else _enter(Entrant.named(REFERENCE), known)
        everyone = _in_modes([*playing, usual, *filter(fits, rivals)], modes)
        return Contest(
            played, trained, _in_modes(playing, modes), everyone, _in_modes([usual], modes)[0]
        )

    games = list(dict.fromkeys(filter(None, made_for.values())))
    return list(map(contest, games or [own_game(known) if game is None else Game.of(game)]))


def _in_modes(entrants: Sequence[Entrant], modes: Sequence[str]) -> list[Entrant]:
    """Each of them once; but `random` in each mode of the runs, as their curves show it."""

    def versions(entrant: Entrant) -> Iterator[Entrant]:
        if entrant.source != "random" or "mode" in entrant.keywords or not modes:
            yield entrant
            return
        for mode in modes:
            name = f"{entrant.name}, {mode} mode" if len(modes) > 1 else entrant.name
            yield dataclasses.replace(
                entrant, name=name, keywords=entrant.keywords | {"mode": mode}
            )

    return list({each.name: each for entrant in entrants for each in versions(entrant)}.values())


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
    notes: list[str]  # On what the agents were tested.
    losses: list[Losses]  # Empty where none were asked for.


def section_on(
    contest: Contest,
    deals: Deals,
    losses_each: int,
    seed: int,
    solver_budget: int | None,
    workers: Workers,
) -> Section:
    """Plays the deals anew: a run's own evaluation has no other run in it, and no single games."""
    everyone, game = contest.everyone, contest.game
    comparison = Comparison(everyone, game, deals, seed, solver_budget, contest.reference)
    losers = [subject.name for subject in contest.subjects] if losses_each else []
    budget = DEFAULT_BUDGET if solver_budget is None else solver_budget
    finder = LossFinder(everyone, losers, game, losses_each, seed, budget)
    evaluation = comparison.run(workers, on_piece=finder.add)
    notes = list(_notes_on(contest, deals, evaluation))
    return Section(contest.runs, evaluation, notes, finder.losses())


def _notes_on(contest: Contest, deals: Deals, evaluation: Evaluation) -> Iterator[str]:
    game = contest.game
    if game.is_mixed:
        mixes = [rules.name for rules, _, _ in deals.part(0, _DEALS_OF_EVERY_MIX).by_mix(game)]
        yield f"A deal's number sets its rules, which are one of these: {'; '.join(mixes)}."
    for run in contest.runs:
        if not game.task and len(own := run.record.settings.training_games) > 1:
            yield f"{run.name} trained on {len(own)} games, and is tested on {game.name} alone."
    randoms = {each.name for each in contest.everyone if each.source == "random"}
    for agent in agents_in(evaluation):
        if agent["name"] in randoms and agent["mode"] not in agent["name"]:
            yield f"{agent['name']} plays {agent['mode']} mode."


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
