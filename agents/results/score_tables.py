"""The tables of scores, and of the differences between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from trigon_agents.results.record import Result
from trigon_agents.results.scale import SHIPPED_DEALS
from trigon_agents.results.scores import Score, TaskScore, deals_text, lead_over, score_of
from trigon_agents.results.tables import Column, Row, Table, rate_column
from trigon_env.checks import counted
from trigon_env.envs.tasks import TASKS

_AGENT = Column("Agent", is_text=True)
_HEADERS = {task: task.removeprefix("Patience/").removesuffix("-v0") for task in TASKS}


def beside_published(own: Sequence[Result], published: Sequence[Result]) -> list[Result]:
    """The published ones that are to be shown too. One that a result only repeats is left out."""
    names = {result.name: result for result in own}
    return [
        replace(result, name=f"{result.name} (published)") if result.name in names else result
        for result in published
        if result.name not in names or names[result.name].records != result.records
    ]


def score_tables(own: Sequence[Result], published: Sequence[Result], style: str) -> list[Table]:
    """The scores and the win rates; or for CSV, one table with a row for each agent and task."""
    others = sorted(
        map(score_of, beside_published(own, published)), key=lambda x: -(x["score"] or 0)
    )
    scores = [*map(score_of, own), *others]
    if style == "csv":
        return [_every_score(scores)]
    played_on = set(map(deals_text, scores))
    rows, rates = [], []
    for score in scores:
        tasks = score["tasks"]
        row: Row = {"agent": score["name"], "track": score["track"], "seeds": _seeds(score)}
        row |= {"steps": _steps(score), "deals": deals_text(score) if len(played_on) > 1 else None}
        rows.append(row | {"score": _overall(score)} | {t: tasks[t]["score"] for t in tasks})
        rates.append({"agent": score["name"]} | {t: _win_rate(each) for t, each in tasks.items()})
    columns = {
        "agent": _AGENT,
        "track": Column("Track", is_text=True),
        "seeds": Column("Seeds"),
        "steps": Column("Steps", "{:,}".format),
        "deals": Column("Deals"),
        "score": Column("Score (95%)", _with_interval),
        **{task: Column(header, "{:z.2f}".format) for task, header in _HEADERS.items()},
    }
    notes = [note for score in scores for note in _notes(score)]
    notes += [note for result in own for note in _standing(result, published)]
    where = f" on {played_on.pop()}" if len(played_on) == 1 else ""
    by_task = {task: rate_column(header, 1) for task, header in _HEADERS.items()}
    return [
        Table(f"Scores{where}: 0 is random play, 1 is every winnable deal", columns, rows, notes),
        Table("Win rates (95%)", {"agent": _AGENT} | by_task, rates),
    ]


def differences_table(pairs: Sequence[tuple[Result, Result]]) -> Table:
    """Of results that have an overall score."""
    columns = {
        "agent": _AGENT,
        "other": Column("Against", is_text=True),
        "difference": Column("Score ahead (95%)", _with_interval, has_interval=True),
        "significant": Column("Significant", {True: "yes", False: "no"}.__getitem__),
    }
    rows = [
        {"agent": one.name, "other": other.name, "difference": lead, **lead}
        for one, other in pairs
        if (lead := lead_over(one, other))["value"] is not None
    ]
    return Table("The mean score over the tasks, with deals and seeds counted", columns, rows)


def _standing(result: Result, published: Sequence[Result]) -> list[str]:
    """Among the published rows: overall, or without an overall score, on each task."""
    first, shown = result.records[0].deals[0], beside_published([result], published)
    rivals = [each for each in shown if each.records[0].deals[0] == first]
    leads = {rival.name: lead_over(result, rival) for rival in rivals}
    if any(lead["value"] is not None for lead in leads.values()):
        return [_sentence(result.name, leads)]
    return [
        _sentence(f"On {game.name}, {result.name}", on_task)
        for game in result.by_game()
        if (on_task := {name: lead["tasks"][game.name] for name, lead in leads.items()})
        and all(lead["value"] is not None for lead in on_task.values())
    ]


def _sentence(subject: str, leads: Mapping[str, Any]) -> str:
    sides: dict[str, list[str]] = {
        "significantly above": [],
        "significantly below": [],
        "not told apart from": [],
    }
    for name, lead in leads.items():
        side = int(lead["value"] < 0) if lead["significant"] else 2
        list(sides.values())[side].append(name)
    parts = [f"{words} {' and '.join(names)}" for words, names in sides.items() if names]
    return f"{subject} is {'; '.join(parts)}."


def _notes(score: Score) -> list[str]:
    name, tasks, notes = score["name"], score["tasks"], []
    if score["uses"]:
        notes.append(f"{name} uses {score['uses'].rstrip('.')}.")
    if len(tasks) < len(TASKS):
        notes.append(f"{name} has no overall score: it played {len(tasks)} of {len(TASKS)} tasks.")
    if flat := [task for task in tasks if tasks[task]["score"] is None]:
        notes.append(
            f"{name} needs more deals for a score in {' and '.join(flat)}: random play wins all "
            "of these that can be won."
        )
    if any(None in each["won"] for each in tasks.values()):
        notes.append(f"{name} kept only counts of wins, so its intervals and tests are wide.")
    if score["deals"] > SHIPPED_DEALS and not all("scale" in each for each in tasks.values()):
        notes.append(f"{name} is scaled on its first {SHIPPED_DEALS:,} deals.")
    if illegal := sum(sum(each["illegal_games"]) for each in tasks.values()):
        notes.append(f"{name} played masked actions in {counted(illegal, 'game')}.")
    return notes


def _every_score(scores: Sequence[Score]) -> Table:
    rows = []
    for score in scores:
        alike = {"agent": score["name"], "split": score["split"], "deals": score["deals"]}
        alike |= {"steps": _steps(score), "overall": _overall(score), "track": score["track"]}
        for task, each in score["tasks"].items():
            row = {"task": task, "seeds": len(each["wins"]), "score": each["score"]}
            rows.append(alike | row | {"win_rate": _win_rate(each)})
    keys = ("task", "split", "deals", "seeds", "steps", "win_rate", "score", "overall", "track")
    columns = {key: Column(None, has_interval=key in ("win_rate", "overall")) for key in keys}
    return Table("", {"agent": _AGENT} | columns, rows)


def _seeds(score: Score) -> str:
    counts = [len(each["wins"]) for each in score["tasks"].values()]
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


def _steps(score: Score) -> int | None:
    """As stated, or else as far as the curves tell."""
    curves = (curve for task in score["tasks"].values() for curve in task["curves"] if curve)
    return score["steps"] or max((int(curve[-1][0]) for curve in curves), default=None)


def _win_rate(task: TaskScore) -> Row:
    return {"value": task["win_rate"], "interval": task["interval"]}


def _overall(score: Score) -> Row | None:
    return {"value": score["score"], "interval": score["interval"]} if score["interval"] else None


def _with_interval(cell: Row) -> str:
    return "{:z.3f} ({:z.3f} to {:z.3f})".format(cell["value"], *cell["interval"])
