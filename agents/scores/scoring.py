"""Playing the tasks for a score."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from trigon_agents.evaluation.entrants import Entrant, own_game, task_entrants
from trigon_agents.evaluation.players import play_tasks
from trigon_agents.evaluation.workers import Workers
from trigon_agents.loading import LABEL, split_name
from trigon_agents.results.deals import Deals
from trigon_agents.scores.results import (
    FROZEN_DEALS,
    Curve,
    Run,
    Score,
    Split,
    as_json,
    published,
    score_of,
)
from trigon_agents.stored import first_fault
from trigon_env.checks import brief, counted, one_of, seed_number
from trigon_env.envs.options import games_from
from trigon_env.envs.tasks import TASK_KEYWORDS, TASKS
from trigon_env.files.atomic import atomic_file

SPLITS: tuple[Split, ...] = ("test", "validation")  # In training, Mixes-v0 has other mixes.


class Entry(NamedTuple):
    """One seed for one task."""

    task: str
    entrant: Entrant
    curve: Curve


def score(
    policies: Any,
    deals: int = FROZEN_DEALS,
    split: Split = "test",
    *,
    name: str | None = None,
    curves: Mapping[str, Sequence[Any]] | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    save: str | os.PathLike[str] | None = None,
    chart: str | os.PathLike[str] | None = None,
) -> Score:
    """Play the tasks, and score each from 0 for random play to 1 for every winnable deal.

    `policies` is a `policy(observations, masks)`, an agent or an agent's name, or a list of them
    with one for each seed; or a dict that gives such for each task to be played. `curves` gives a
    task one list of `[steps, win_rate]` for each seed. `save` writes the result for `trigon
    score`, and `chart` draws its curves beside the published ones as a PNG.
    """
    entries = _with_curves(entries_of(policies), curves or {})
    name = name_of(policies) if name is None else name
    with (  # Opened first, so that a wrong path costs no games.
        atomic_file(os.fspath(save)) if save else nullcontext() as saved,
        atomic_file(os.fspath(chart)) if chart else nullcontext() as picture,
    ):
        result = play_entries(name, entries, deals, split, seed, Workers(workers, cluster))
        if saved:
            saved.write(as_json([result]).encode())
        if picture:
            from trigon_agents.scores.chart import curves_chart  # Matplotlib is slow to import.

            curves_chart(beside_published([result])).savefig(picture, format="png", dpi=110)
    return result


def entries_of(policies: Any, tasks: Sequence[str] = TASKS) -> list[Entry]:
    """`tasks` are for policies that are not given by task."""
    if isinstance(policies, Mapping):
        if not policies:
            raise ValueError("give a policy for at least one task")
        return [
            Entry(task, entrant, [])
            for task, given in policies.items()
            for entrant in task_entrants(given, one_of("task", task, TASKS))
        ]
    if isinstance(policies, list | tuple) and policies:
        return [entry for each in policies for entry in entries_of(each, tasks)]
    entries = [
        Entry(task, entrant, [])
        for task in tasks
        for entrant in task_entrants(policies, task, any_game=True)
    ]
    if playable := list(filter(_is_playable, entries)):
        return playable
    entrant = entries[0].entrant
    raise ValueError(
        f"{entrant.name} plays only {own_game([entrant]).name}, which is the game of none of the "
        "tasks asked for: use trigon eval"
    )


def _is_playable(entry: Entry) -> bool:
    """A network that was trained on one game plays only the task of that game."""
    if entry.entrant.policy is None or entry.entrant.policy.mixes:
        return True
    return games_from(TASK_KEYWORDS[entry.task]["game"], "test") == own_game([entry.entrant])


def name_of(policies: Any) -> str:
    if isinstance(policies, str | os.PathLike):
        return str(split_name(policies)[1].get(LABEL) or os.fspath(policies))
    return "policy"


def _with_curves(entries: list[Entry], curves: Mapping[str, Sequence[Any]]) -> list[Entry]:
    if not isinstance(curves, Mapping):
        raise TypeError(f"curves is a dict from a task to its curves, not {brief(curves)}")
    checked = {}
    for task, of_seeds in curves.items():
        seeds = sum(entry.task == task for entry in entries)
        if len(of_seeds) != seeds:
            raise ValueError(
                f"{task} has {counted(seeds, 'policy', 'policies')}, so it needs a list of "
                f"{counted(seeds, 'curve')}, not of {len(of_seeds)}"
            )
        try:
            checked[task] = iter(TypeAdapter(list[Curve]).validate_python(of_seeds))
        except ValidationError as error:
            raise ValueError(f"the curves of {task}: {first_fault(error)}") from None
    return [
        entry._replace(curve=next(checked[entry.task])) if entry.task in checked else entry
        for entry in entries
    ]


def play_entries(
    name: str,
    entries: Sequence[Entry],
    count: int,
    split: Split,
    seed: int,
    workers: Workers,
    progress: bool = False,
) -> Score:
    if not isinstance(name, str) or not name:
        raise TypeError(f"the name of a result must be text, not {brief(name)}")
    deals = Deals.chosen(count, split=one_of("split for a score", split, SPLITS))
    jobs, runs = [(entry.task, entry.entrant) for entry in entries], defaultdict(list)
    played = play_tasks(jobs, deals, workers, seed_number(seed), progress)
    for entry, games in zip(entries, played, strict=True):
        wins, illegal = (int(np.sum(each)) for each in (games.won, games.illegal))
        runs[entry.task].append(Run(wins, illegal, entry.curve))
    return score_of(name, runs, int(deals.count), split)


def beside_published(own: Sequence[Score]) -> dict[str, Score]:
    """By label. A result that only repeats a published one is shown once."""
    shown = {result["name"]: result for result in own}
    for name, result in published().items():
        if shown.setdefault(name, result) != result:
            shown[f"{name} (published)"] = result
    return shown
