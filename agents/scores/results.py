"""From wins to scores, and the files that keep them. docs/tasks.md defines the score."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict  # Before Python 3.12, pydantic checks only this one.

from trigon_agents.results.statistics import (
    LEVEL,
    Count,
    Positive,
    Rate,
    Rates,
    rate_across_seeds,
    wilson,
)
from trigon_agents.stored import NewerFormatError, first_fault
from trigon_env.checks import counted, one_of
from trigon_env.engine.state import Array
from trigon_env.envs.tasks import TASKS
from trigon_env.files.text_files import read_text, source_name

FORMAT_VERSION = 1
PUBLISHED = Path(__file__).parent / "published"

# What uniform random play wins of the first test deals, and what is proved winnable, by
# `trigon study tasks`. Like a task's id, these never change.
FROZEN_DEALS = 10_000
FROZEN_RATES = {
    "Patience/Trigon-v0": (0.11667, 0.1560),
    "Patience/Klondike-v0": (0.16704, 0.9093),
    "Patience/KlondikeDraw3-v0": (0.06294, 0.8194),
    "Patience/Saratoga-v0": (0.08014, 0.8572),
    "Patience/ThumbAndPouch-v0": (0.4028, 0.9981),
    "Patience/Chinaman-v0": (0.01332, 0.9795),
    "Patience/Vegas-v0": (0.00066, 0.6475),
    "Patience/Mixes-v0": (0.17136, 0.9284),
}

_RESAMPLES = 20_000
_MAX_BYTES = 50_000_000


def _checked_curve(points: list[list[float]]) -> list[list[float]]:
    if any(len(point) != 2 for point in points):
        raise ValueError("a point of a curve is [steps, win rate]")
    if not all(0 <= steps < 2**63 and 0 <= rate <= 1 for steps, rate in points):
        raise ValueError("a curve needs steps from 0 up, and win rates from 0 to 1")
    if any(later[0] <= earlier[0] for earlier, later in pairwise(points)):
        raise ValueError("the steps of a curve must rise")
    return [[round(steps), rate] for steps, rate in points]


Curve = Annotated[list[list[float]], AfterValidator(_checked_curve)]  # Empty if there is none.
Split = Literal["test", "validation"]


class TaskScore(TypedDict):
    win_rate: Rate  # The mean over the seeds, as `score` is.
    interval: Rates  # Of the win rate.
    score: float
    random: Rate
    winnable: Rate
    # These have one entry a seed.
    wins: Annotated[list[Count], Field(min_length=1)]
    scores: list[float]
    illegal_games: list[Count]
    curves: list[Curve]


class Score(TypedDict):
    format: Positive
    protocol: Literal[2]
    name: Annotated[str, Field(min_length=1)]
    split: Split
    deals: Positive
    score: float | None  # None, as is the interval, unless every task was played.
    interval: list[float] | None
    tasks: Annotated[dict[str, TaskScore], Field(min_length=1)]


class Run(NamedTuple):
    """One seed on one task."""

    wins: int
    illegal_games: int
    curve: Curve


def score_of(name: str, runs: Mapping[str, Sequence[Run]], deals: int, split: Split) -> Score:
    tasks = {task: _task_score(task, runs[task], deals) for task in TASKS if task in runs}
    overall, interval = None, None
    if len(tasks) == len(TASKS):
        overall = float(interquartile_mean([np.array(each["scores"]) for each in tasks.values()]))
        interval = _bootstrap_interval(tasks, deals)
    return {
        "format": FORMAT_VERSION,
        "protocol": 2,
        "name": name,
        "split": split,
        "deals": deals,
        "score": overall,
        "interval": interval,
        "tasks": tasks,
    }


def normalised(task: str, win_rates: ArrayLike) -> Array:
    """0 for uniform random play, and 1 for winning every winnable deal."""
    random, winnable = FROZEN_RATES[task]
    return (np.asarray(win_rates, np.float64) - random) / (winnable - random)


def interquartile_mean(of_tasks: Sequence[Array]) -> Array:
    """The mean of the middle half, along the last axis, which has one value a seed.

    Each task weighs the same, however many seeds it has.
    """
    seeds = np.array([scores.shape[-1] for scores in of_tasks])
    scores, weights = np.concatenate(of_tasks, axis=-1), np.repeat(1 / seeds / len(seeds), seeds)
    order = np.argsort(scores, axis=-1)
    weight_so_far = np.cumsum(weights[order], axis=-1).clip(0.25, 0.75)
    weight_in_middle = np.diff(weight_so_far, axis=-1, prepend=0.25)
    mean: Array = 2 * (np.take_along_axis(scores, order, -1) * weight_in_middle).sum(axis=-1)
    return mean


def _bootstrap_interval(tasks: Mapping[str, TaskScore], deals: int) -> list[float]:
    """Agarwal et al. 2021: each task's seeds are drawn again, apart from the other tasks'.

    That would show no doubt at all for one seed, so its deals are drawn again instead.
    """
    chance, resampled = np.random.default_rng(0), []
    for task, result in tasks.items():
        shape = _RESAMPLES, len(result["wins"])
        if shape[1] > 1:
            wins = chance.choice(sorted(result["wins"]), shape)
        else:
            wins = chance.binomial(deals, result["win_rate"], shape)
        resampled.append(normalised(task, wins / deals))
    ends = np.quantile(interquartile_mean(resampled), [LEVEL / 2, 1 - LEVEL / 2])
    return list(map(float, ends))


def _task_score(task: str, runs: Sequence[Run], deals: int) -> TaskScore:
    wins, (random, winnable) = [run.wins for run in runs], FROZEN_RATES[task]
    rates, mean = [each / deals for each in wins], sum(wins) / len(wins) / deals
    # Which deals were won is not kept, so the seeds count as winning the same: the widest case.
    interval = rate_across_seeds(rates, mean, deals) if len(runs) > 1 else wilson(wins[0], deals)
    return {
        "win_rate": mean,
        "interval": interval,
        "score": float(normalised(task, [mean])[0]),
        "random": random,
        "winnable": winnable,
        "wins": wins,
        "scores": normalised(task, rates).tolist(),
        "illegal_games": [run.illegal_games for run in runs],
        "curves": [run.curve for run in runs],
    }


def joined(parts: Iterable[Score]) -> dict[str, Score]:
    """Parts with one name are the tasks and seeds of one method."""
    by_name = defaultdict(list)
    for part in parts:
        by_name[part["name"]].append(part)
    return {name: _as_one(name, of_name) for name, of_name in by_name.items()}


def _as_one(name: str, parts: list[Score]) -> Score:
    if len(played_on := set(map(deals_text, parts))) > 1:
        raise ValueError(f"the parts of {name} differ: {' and '.join(sorted(played_on))}")
    runs = defaultdict[str, list[Run]](list)
    for part in parts:
        for task, result in part["tasks"].items():
            runs[task] += map(Run, result["wins"], result["illegal_games"], result["curves"])
    return score_of(name, runs, parts[0]["deals"], parts[0]["split"])


def deals_text(result: Score) -> str:
    return counted(result["deals"], f"{result['split']} deal")


def as_json(results: Sequence[Score]) -> str:
    """One result as it is, and several by their names."""
    by_name = {result["name"]: result for result in results}
    return json.dumps(results[0] if len(results) == 1 else by_name) + "\n"


def read_scores(path: str | Path) -> list[Score]:
    text, source = read_text(path, _MAX_BYTES), source_name(path)
    try:
        fields = json.loads(text)
        stored = [fields] if type(fields.get("protocol")) is int else list(fields.values())
        if max(each["format"] for each in stored or [fields]) <= FORMAT_VERSION:
            return list(map(_consistent, TypeAdapter(list[Score]).validate_python(stored)))
    except ValidationError as error:
        raise ValueError(f"{source} is damaged: {first_fault(error)}") from None
    except (AttributeError, KeyError, TypeError):
        raise ValueError(f"{source} is not from score(save=...) or trigon score --save") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {error}") from None
    raise NewerFormatError(source)


def _consistent(result: Score) -> Score:
    for task, each in result["tasks"].items():
        one_of("task", task, TASKS)
        if not len(each["wins"]) == len(each["illegal_games"]) == len(each["curves"]):
            raise ValueError(f"the lists of {task} differ in their number of seeds")
        if max(each["wins"]) > result["deals"]:
            raise ValueError(f"{task} has more wins than deals")
    return result


def published() -> dict[str, Score]:
    """The published results by name, as `score` gives them, with their learning curves."""
    results = [each for file in sorted(PUBLISHED.glob("*.json")) for each in read_scores(file)]
    return {each["name"]: each for each in sorted(results, key=lambda each: each["score"] or 0)}
