"""Who meets whom in a report, from the names that the user gives."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trigon_agents.evaluation.entrants import Entrant, entrants_of, reference_among
from trigon_env.rules import Rules, get_rules
from trigon_train.report.names import printable
from trigon_train.report.runs import ReportedRun, runs_in


@dataclass(frozen=True)
class Lineup:
    rules: Rules
    runs: list[ReportedRun]
    subjects: list[Entrant]  # The runs, and the agents that stand in for one.
    everyone: list[Entrant]
    reference: Entrant


def lineups(
    names: Sequence[str], against: Sequence[str], reference: str, game: str | None
) -> list[Lineup]:
    """One for each game that a run was trained on. Any other agent plays in all of them."""
    known: list[Entrant] = []
    subjects: dict[str, Entrant] = {}
    runs: dict[str, ReportedRun] = {}
    for given, run in _subjects(names):
        entrant = _enter(given, known)
        subjects[entrant.name] = entrant
        if run:
            runs[entrant.name] = dataclasses.replace(run, entrant=entrant)
    standard = _enter(reference_among(known, reference), known)
    rivals = [standard, *(_enter(rival, known) for rival in entrants_of(against))]

    def rules_of(entrant: Entrant) -> Rules | None:
        return get_rules(entrant.policy.game) if entrant.policy and game is None else None

    def lineup(rules: Rules) -> Lineup:
        playing = [each for each in subjects.values() if rules_of(each) in (rules, None)]
        trained = [runs[each.name] for each in playing if each.name in runs]
        everyone = {each.name: each for each in [*playing, *rivals]}
        return Lineup(rules, trained, playing, list(everyone.values()), standard)

    games = dict.fromkeys(filter(None, map(rules_of, known)))
    return list(map(lineup, games or [get_rules("trigon" if game is None else game)]))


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
