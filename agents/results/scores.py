"""A result on the tasks as a score, and the difference between two. docs/tasks.md defines them."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, BaseModel, Field, ValidationError
from typing_extensions import TypedDict  # Before Python 3.12, pydantic checks only this one.

from trigon_agents.games import Game
from trigon_agents.names import BUILT_IN
from trigon_agents.results import estimates
from trigon_agents.results.record import Record, Result, Track
from trigon_agents.results.scale import SHIPPED_DEALS, Scale, scale_of
from trigon_agents.results.statistics import Count, rate_across_seeds
from trigon_agents.stored import NewerFormatError, first_fault
from trigon_env.checks import brief, counted, one_of
from trigon_env.envs.options import SPLITS
from trigon_env.envs.tasks import TASKS

FORMAT_VERSION = 2
UNNAMED = "policy"
MAX_DEALS, MAX_SEEDS = 10**7, 10**4

Split = Literal["test", "validation"]
SCORED_SPLITS: tuple[Split, ...] = ("test", "validation")


def _checked_curve(points: list[list[float]]) -> list[list[float]]:
    if any(len(point) != 2 for point in points):
        raise ValueError("a point of a curve is [steps, win rate]")
    if not all(0 <= steps < 2**63 and 0 <= rate <= 1 for steps, rate in points):
        raise ValueError("a curve needs steps from 0 up, and win rates from 0 to 1")
    if any(later[0] <= earlier[0] for earlier, later in pairwise(points)):
        raise ValueError("the steps of a curve must rise")
    return [[round(steps), rate] for steps, rate in points]


Curve = Annotated[list[list[float]], AfterValidator(_checked_curve)]  # Empty if there is none.


class TaskScore(TypedDict):
    win_rate: float  # The mean over the seeds, as `score` is.
    interval: list[float]  # Of the win rate.
    score: float | None  # None if random play wins as many of the deals as can be won.
    score_interval: list[float] | None
    random: float
    winnable: float
    # These have one entry a seed.
    wins: list[int]
    scores: list[float] | None
    illegal_games: list[int]
    curves: list[Curve]
    won: list[str | None]  # Base64 of `Record.bits`.
    scale: NotRequired[str]  # Base64 of the figures of the deals that are not shipped.


class Score(TypedDict):
    format: int
    name: str
    named: bool
    track: Track
    steps: int | None
    uses: str | None
    split: Split
    deals: int
    score: float | None  # None, as is the interval, unless every task has one.
    interval: list[float] | None
    tasks: dict[str, TaskScore]


class Lead(TypedDict):
    value: float | None
    interval: list[float] | None
    significant: bool


class ScoreDifference(Lead):
    deals: int  # Those that both have.
    paired: bool  # False if one is of format 1. The interval is then wider.
    tasks: dict[str, Lead]


def score_of(result: Result) -> Score:
    split, deals = split_and_deals(result)
    tasks: dict[str, TaskScore] = {}
    scored = []
    for task, seeds in _by_task(result).items():
        scale = scale_of(task, split, deals, result.scales.get(task, b""))
        scored.append(estimate := estimates.estimate(seeds, scale))
        tasks[task] = _task_score(seeds, scale, estimate)
        if further := result.scales.get(task, b"")[: max(deals - SHIPPED_DEALS, 0)]:
            tasks[task]["scale"] = base64.b64encode(further).decode()
    overall = _lead(scored if len(scored) == len(TASKS) else [None])
    return {
        "format": FORMAT_VERSION,
        "name": result.name,
        "named": result.named,
        "track": result.track,
        "steps": result.steps,
        "uses": result.uses,
        "split": split,
        "deals": deals,
        "score": overall["value"],
        "interval": overall["interval"],
        "tasks": tasks,
    }


def difference(result: Mapping[str, Any], other: Mapping[str, Any]) -> ScoreDifference:
    """How far one result of `score` is above another, deal by deal, on the deals that both have.

    The interval counts the deals and the seeds of both. The overall `value` is None unless both
    played every task; `tasks` has those that they share, each tested on its own.
    """
    for each in (result, other):
        if not isinstance(each, Mapping):
            raise TypeError(f"difference takes two results of score, not {brief(each)}")
    return lead_over(result_of(result, "the first result"), result_of(other, "the second result"))


def lead_over(result: Result, other: Result) -> ScoreDifference:
    (split, deals), (others_split, others_deals) = map(split_and_deals, (result, other))
    if split != others_split:
        raise ValueError(
            f"{result.name} played {split} deals and {other.name} {others_split} deals, so they "
            "share none"
        )
    ours, theirs = _by_task(result), _by_task(other)
    if not (tasks := [task for task in ours if task in theirs]):
        raise ValueError(f"{result.name} and {other.name} share no task")
    deals, pairs = min(deals, others_deals), []
    for task in tasks:
        further = max(result.scales.get(task, b""), other.scales.get(task, b""))
        scale = scale_of(task, split, deals, further)
        pairs.append([estimates.estimate(side[task], scale) for side in (ours, theirs)])
    overall = _lead(*zip(*pairs, strict=True)) if len(tasks) == len(TASKS) else _lead([None])
    return {
        **overall,
        "deals": deals,
        "paired": all(record.bits is not None for record in (*result.records, *other.records)),
        "tasks": {task: _lead([a], [b]) for task, (a, b) in zip(tasks, pairs, strict=True)},
    }


def split_and_deals(result: Result) -> tuple[Split, int]:
    """Raises ValueError unless it is of tasks, all on the same first deals of a split."""
    for record in result.records:
        if not record.game.task:
            raise ValueError(
                f"{result.source} is of {record.game.name}, and a score is of tasks: use trigon "
                "compare, or give trigon eval a task's id as the game"
            )
    if len(played := {record.deals_text for record in result.records}) > 1:
        raise ValueError(f"the parts of {result.name} differ: {' and '.join(sorted(played))}")
    record = result.records[0]
    for split in SCORED_SPLITS:
        if (record.deals.start, record.layouts) == (SPLITS[split].start, ""):
            return split, len(record.deals)
    raise ValueError(
        f"{result.source} is of {record.deals_text}, and a score is of the first test or "
        "validation deals"
    )


def deals_text(score: Score) -> str:
    return counted(score["deals"], f"{score['split']} deal")


def _by_task(result: Result) -> dict[str, list[Record]]:
    games = result.by_game()
    return {task: games[Game(task)] for task in TASKS if Game(task) in games}


def _lead(*sides: Sequence[Any]) -> Lead:
    if any(each is None for each in sides[0]):
        return {"value": None, "interval": None, "significant": False}
    value, (low, high) = estimates.mean_with_error(*sides)
    return {"value": value, "interval": [low, high], "significant": low > 0 or high < 0}


def _task_score(
    seeds: list[Record], scale: Scale, estimate: estimates.Estimate | None
) -> TaskScore:
    rates, deals, lead = [seed.rate for seed in seeds], len(seeds[0].deals), _lead([estimate])
    mean_square = estimates.mean_square(seeds, estimates.shares_won(seeds, scale)[0])
    return {
        "win_rate": sum(seed.wins for seed in seeds) / len(seeds) / deals,
        "interval": rate_across_seeds(rates, mean_square, deals),
        "score": lead["value"],
        "score_interval": lead["interval"],
        "random": float(scale.random.mean()),
        "winnable": float(scale.winnable.mean()),
        "wins": [seed.wins for seed in seeds],
        "scores": estimate.seeds.values.tolist() if estimate else None,
        "illegal_games": [seed.illegal_games for seed in seeds],
        "curves": [seed.curve for seed in seeds],
        "won": [seed.encoded() for seed in seeds],
    }


class _StoredTask(BaseModel):
    wins: list[Count] = Field(min_length=1, max_length=MAX_SEEDS)
    illegal_games: list[Count]
    curves: list[Curve]
    won: list[str | None]
    scale: str = ""


class _StoredScore(BaseModel):
    """All else in a score follows from these, and is worked out anew."""

    name: str = Field(min_length=1)
    named: bool
    track: Track
    steps: Annotated[Count, Field(lt=2**63)] | None
    uses: str | None
    split: Split
    deals: int = Field(strict=True, ge=1, le=MAX_DEALS)
    tasks: dict[str, _StoredTask] = Field(min_length=1)


def result_of(stored: Mapping[str, Any], source: str) -> Result:
    """The one reader of scores, of any format up to the present one."""
    try:
        if stored["format"] <= FORMAT_VERSION:
            present = _migrated(stored) if stored["format"] == 1 else stored
            return _checked(_StoredScore.model_validate(present), source)
    except ValidationError as error:
        raise ValueError(f"{source} is damaged: {first_fault(error)}") from None
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{source} is damaged, or is not from score: {error!r}") from None
    except ValueError as error:
        raise ValueError(f"{source} is damaged: {error}") from None
    raise NewerFormatError(source)


def _migrated(old: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 kept counts alone. It stated no track, nor whether the user gave the name."""
    tasks = {
        task: each | {"won": [None] * len(each["wins"])} for task, each in old["tasks"].items()
    }
    named = old["name"] != UNNAMED and old["name"].partition(",")[0] not in BUILT_IN
    return {**old, "named": named, "track": "open", "steps": None, "uses": None, "tasks": tasks}


def _checked(stored: _StoredScore, source: str) -> Result:
    deals, records, scales = SPLITS[stored.split][: stored.deals], [], {}
    for task, each in stored.tasks.items():
        game = Game(one_of("task", task, TASKS))
        lists = each.wins, each.won, each.illegal_games, each.curves
        if not len(each.wins) == len(each.won) == len(each.illegal_games) == len(each.curves):
            raise ValueError(f"the lists of {task} differ in their number of seeds")
        for wins, won, illegal, curve in zip(*lists, strict=True):
            record = Record.decoded(game, deals, wins, won)
            records.append(replace(record, illegal_games=illegal, curve=curve))
        if each.scale:
            scales[task] = base64.b64decode(each.scale, validate=True)
            scale_of(task, stored.split, stored.deals, scales[task])
    about = stored.name, records, stored.named, stored.track, stored.steps, stored.uses
    return Result(*about, scales, source)
