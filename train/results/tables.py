"""The tables of `trigon compare` and `trigon score`, as values that any format can print."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from trigon_agents.evaluation import summary
from trigon_agents.evaluation.results import REFERENCE
from trigon_agents.evaluation.standings import Standings, groups_by_name
from trigon_agents.results.statistics import wilson
from trigon_agents.scores.results import FROZEN_DEALS, Score, TaskScore, deals_text
from trigon_env.checks import counted
from trigon_env.envs.tasks import TASKS
from trigon_env.rules import GAMES, Rules
from trigon_train.results.printing import Column, Row, Table
from trigon_train.results.wins import Wins

_FROZEN_DEALS = counted(FROZEN_DEALS, "test deal")
_AGENT = Column("Agent", is_text=True)


def _rate(header: str | None, digits: int) -> Column:
    def shown(rate: Mapping[str, Any]) -> str:
        return summary.with_interval(rate["value"], rate["interval"], digits)

    return Column(header, shown, has_interval=True)


def _points(header: str) -> Column:
    return Column(header, partial(summary.points, digits=2), has_interval=True)


def _agents_table(title: str, reference: str, rows: list[Row], notes: Sequence[str] = ()) -> Table:
    columns = {
        "game": Column("Game", is_text=True),
        "rank": Column("Rank"),
        "agent": _AGENT,
        "wins": Column("Wins", "{:,}".format),
        "deals": Column("Deals", "{:,}".format),
        "win_rate": _rate("Win rate (95%)", 2),
        "over_reference": _points(f"Points over {reference}"),
        "p": Column("p", summary.p_text),
        "behind_best": _points("Points behind the best"),
        "corrected_p": Column("p, corrected", summary.p_text),
        "cpu_seconds": Column(
            "CPU seconds a game",
            partial(np.format_float_positional, precision=2, fractional=False, trim="-"),
        ),
        "reference": Column(None, is_text=True),
    }
    return Table(title, columns, [row | {"reference": reference} for row in rows], notes)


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
    return _agents_table(_title(everyone[0]), reference, rows, notes)


def pairs_table(everyone: Sequence[Wins]) -> Table:
    if len(everyone) < 2:
        raise ValueError(f"a pair needs two agents, and there is only {everyone[0].agent}")
    columns = {
        "name": _AGENT,
        "other": Column("Other", is_text=True),
        "difference": _points("Points ahead (95%)"),
        "adjusted_p_value": Column("p, corrected", summary.p_text),
    }
    return Table(_title(everyone[0]), columns, list(map(dict, _standings(everyone).pairs())))


def _title(wins: Wins) -> str:
    return summary.deals_title(wins.rules.name, len(wins.won), None if wins.layouts else wins.first)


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
    return _agents_table("Published results, on test deals from 0", reference, rows)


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


def score_tables(results: Mapping[str, Score], style: str) -> list[Table]:
    """The scores and the win rates; or for CSV, one table with a row for each agent and task."""
    if style == "csv":
        return [_every_score(results)]
    headers = {task: task.removeprefix("Patience/").removesuffix("-v0") for task in TASKS}
    one_set = {deals_text(result) for result in results.values()} == {_FROZEN_DEALS}
    scores, rates = [], []
    for name, result in results.items():
        tasks = result["tasks"]
        row: dict[str, Any] = {"agent": name, "seeds": _seeds(result)}
        row |= {"steps": steps} if (steps := max(map(_steps, tasks.values()))) else {}
        row |= {} if one_set else {"deals": deals_text(result)}
        row |= {} if result["score"] is None else {"score": result}
        scores.append(row | {task: each["score"] for task, each in tasks.items()})
        rates.append({"agent": name} | {task: _win_rate(each) for task, each in tasks.items()})
    columns = {
        "agent": _AGENT,
        "seeds": Column("Seeds"),
        "steps": Column("Steps", "{:,}".format),
        "deals": Column("Deals"),
        "score": Column("Score (95%)", _overall),
    }
    return [
        Table(
            f"Scores{f' on {_FROZEN_DEALS}' * one_set}: 0 is random play, 1 is every winnable deal",
            columns | {task: Column(headers[task], "{:z.2f}".format) for task in TASKS},
            scores,
            [note for name, result in results.items() for note in _cautions(name, result)],
        ),
        Table(
            "Win rates (95%)",
            {"agent": _AGENT} | {task: _rate(headers[task], 1) for task in TASKS},
            rates,
        ),
    ]


def _every_score(results: Mapping[str, Score]) -> Table:
    rows = []
    for name, result in results.items():
        alike = {"agent": name, "split": result["split"], "deals": result["deals"]}
        if result["score"] is not None:
            alike["overall"] = {"value": result["score"], "interval": result["interval"]}
        for task, each in result["tasks"].items():
            row = {"task": task, "seeds": len(each["wins"]), "steps": _steps(each) or None}
            rows.append(alike | row | {"win_rate": _win_rate(each), "score": each["score"]})
    keys = ("task", "split", "deals", "seeds", "steps", "win_rate", "score", "overall")
    columns = {key: Column(None, has_interval=key in ("win_rate", "overall")) for key in keys}
    return Table("", {"agent": _AGENT} | columns, rows)


def _cautions(name: str, result: Score) -> list[str]:
    notes, tasks = [], result["tasks"].values()
    if result["score"] is None:
        notes.append(f"{name} has no overall score: it played {len(tasks)} of {len(TASKS)} tasks.")
    if deals_text(result) != _FROZEN_DEALS:
        notes.append(
            f"The scores of {name} are rough, since the scale is that of {_FROZEN_DEALS}, and "
            f"it played {deals_text(result)}."
        )
    if illegal := sum(sum(each["illegal_games"]) for each in tasks):
        notes.append(f"{name} played masked actions in {counted(illegal, 'game')}.")
    return notes


def _seeds(result: Score) -> str:
    counts = [len(each["wins"]) for each in result["tasks"].values()]
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


def _steps(result: TaskScore) -> int:
    """The most that any seed trained for, as far as the curves tell."""
    return max((int(curve[-1][0]) for curve in result["curves"] if curve), default=0)


def _win_rate(result: TaskScore) -> dict[str, Any]:
    return {"value": result["win_rate"], "interval": result["interval"]}


def _overall(result: Score) -> str:
    numbers = (result["score"], *(result["interval"] or ()))
    return "{} ({} to {})".format(*(format(number, "z.3f") for number in numbers))
