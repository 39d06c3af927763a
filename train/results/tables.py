"""The tables of `trigon compare`, as values that any of its formats can print."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trigon_agents.evaluation import summary
from trigon_agents.evaluation.results import REFERENCE
from trigon_agents.evaluation.standings import Standings, groups_by_name
from trigon_agents.evaluation.statistics import wilson
from trigon_env.rules import GAMES, Rules
from trigon_train.results.wins import Wins

Row = dict[str, Any]  # By the keys of `printing.COLUMNS`. A key that is left out is a blank.


@dataclass(frozen=True)
class Table:
    title: str
    reference: str
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


def ranking_table(everyone: Sequence[Wins], reference: str) -> Table:
    by_name = {wins.agent: wins for wins in everyone}
    standings = _standings(everyone)
    best, tests = standings.ranking()[0], standings.against_best()
    rows = [{"rank": 1, **_row(by_name[best], standings, reference)}]
    for rank, test in zip(summary.ranks(tests), tests, strict=True):
        against_best = {"behind_best": test["difference"], "corrected_p": test["adjusted_p_value"]}
        rows.append({"rank": rank, **_row(by_name[test["name"]], standings, reference)})
        rows[-1] |= against_best
    notes = [summary.on_the_best(best, tests)] if tests else []
    for group in standings.across_seeds(groups_by_name(by_name), reference):
        row: Row = {
            "agent": f"{group['name']}, mean of {len(group['runs'])} seeds",
            "deals": standings.deals,
            "win_rate": {"value": group["win_rate"], "interval": group["interval"]},
        }
        for difference in group["differences"]:
            if difference["other"] == reference:
                row["over_reference"] = difference
        rows.append(row)
        notes.append(summary.on_seeds(group))
    model = everyone[0]
    first = None if model.layouts else model.first
    return Table(
        summary.deals_title(model.rules.name, standings.deals, first), reference, rows, notes
    )


def published_table(results: Mapping[Rules, Mapping[str, Wins]], reference: str) -> Table:
    """Each agent on all its deals, and beside the reference where that has them too."""
    rows, order = [], list(GAMES.values())
    for rules in sorted(results, key=lambda rules: [*order, rules].index(rules)):
        other = results[rules].get(reference)
        for wins in sorted(results[rules].values(), key=lambda each: each.won.mean()):
            pair = [wins]
            if other and other is not wins and other.deals.stop >= wins.deals.stop:
                pair.append(other.on(wins.deals))
            rows.append({"game": rules.name, **_row(wins, _standings(pair), pair[-1].agent)})
    return Table("Published results, on test deals from 0", reference, rows)


def chosen_reference(everyone: Sequence[Wins], name: str | None) -> str:
    """By default `heuristic`, or else the first agent."""
    names = [wins.agent for wins in everyone]
    if name is None:
        return REFERENCE if REFERENCE in names else names[0]
    meant = [each for each in names if each == name] or [
        each for each in names if each.startswith(f"{name},")
    ]
    if len(meant) != 1:
        raise ValueError(f"the reference {name} must be one of the agents: {'; '.join(names)}")
    return meant[0]


def _standings(everyone: Sequence[Wins]) -> Standings:
    standings = Standings(wins.agent for wins in everyone)
    standings.add({wins.agent: wins.won for wins in everyone})
    return standings


def _row(wins: Wins, standings: Standings, reference: str) -> Row:
    won, deals = standings.wins(wins.agent), standings.deals
    row: Row = {
        "agent": wins.agent,
        "wins": won,
        "deals": deals,
        "win_rate": {"value": won / deals, "interval": wilson(won, deals)},
    }
    if wins.agent != reference:
        row["over_reference"] = difference = standings.difference(wins.agent, reference)
        row["p"] = difference["p_value"]
    if wins.seconds is not None:
        row["cpu_seconds"] = wins.seconds
    return row
