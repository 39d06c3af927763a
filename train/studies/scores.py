"""The two ends of each task's scale, and a simulation of the score's interval and test."""

from collections.abc import Mapping
from itertools import product
from typing import BinaryIO, NamedTuple

import numpy as np
from scipy.special import expit, ndtri
from tabulate import tabulate

from trigon_agents.evaluation.scoring import Scorer
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.results.estimates import Estimate, estimate, mean_with_error
from trigon_agents.results.record import Record
from trigon_agents.results.scale import SHIPPED_DEALS, Scale, key_of, scale_of, unpacked
from trigon_agents.results.scores import SCORED_SPLITS
from trigon_env.checks import counted
from trigon_env.engine.state import Array
from trigon_env.envs.tasks import TASKS

SPREADS = {"little": 0.01, "much": 0.3}  # Of the seeds' skills, in logits.

_SKILLS = ndtri((np.arange(201) + 0.5) / 201)  # A normal spread, as equal shares.


def measure_scales(deals: int, workers: Workers) -> dict[tuple[str, str], bytes]:
    """By task and split."""
    scorers = {split: Scorer(deals, split, 0, workers, progress=True) for split in SCORED_SPLITS}
    return {
        (task, split): scorer.measure_scale(Game(task), scorer.deals)
        for task, (split, scorer) in product(TASKS, scorers.items())
    }


def scales_table(scales: Mapping[tuple[str, str], bytes]) -> str:
    rows = [[*key, *(f"{end.mean():.3%}" for end in unpacked(scales[key]))] for key in scales]
    headers = [f"Task, {counted(len(next(iter(scales.values()))), 'deal')}", "Split"]
    return tabulate(rows, [*headers, "Random", "Winnable"], "github", disable_numparse=True)


def save_scales(file: BinaryIO, scales: Mapping[tuple[str, str], bytes]) -> None:
    arrays = {key_of(*key): np.frombuffer(scales[key], np.uint8) for key in scales}
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


class Shares(NamedTuple):
    """Of the trials."""

    covered: float  # The score's interval holds the truth.
    false_alarms: float  # Two results of one method differ significantly.
    false_alarms_in_a_task: float


def simulate(seeds: int, spread: float, deals: int, trials: int, seed: int = 0) -> Shares:
    """Draws deals from the shipped test deals, and seeds of a method whose true score is known.

    A seed wins a winnable deal by a chance that rises with its skill, and with the deal's ease for
    random play and for this method. Half the variance of a skill is common to all tasks. One seed
    cannot show how seeds differ, so its truth is its own score, and it meets itself in the test.
    """
    chance, hits = np.random.default_rng(seed), np.zeros(3)
    random, winnable = np.swapaxes([scale_of(task, "test", SHIPPED_DEALS) for task in TASKS], 0, 1)
    ease = 4 * random + 1.5 * chance.normal(size=SHIPPED_DEALS)
    skills = spread * _SKILLS
    rates = np.array([(winnable * expit(ease + skill)).mean(axis=1) for skill in skills]).T
    scores = (rates - random.mean(axis=1)[:, None]) / (winnable - random).mean(axis=1)[:, None]

    def drawn_skills() -> Array:
        common, own = chance.normal(size=seeds), chance.normal(size=(len(TASKS), seeds))
        return spread * (common + own) / np.sqrt(2)  # type: ignore[no-any-return]

    def played(of_seeds: Array, rows: Array) -> list[Estimate]:
        odds = winnable[:, None, rows] * expit(ease[:, None, rows] + of_seeds[..., None])
        estimates = (
            estimate(
                [Record.of(Game(task), 0, each) for each in won],
                Scale(random[place, rows], winnable[place, rows]),
            )
            for place, (task, won) in enumerate(
                zip(TASKS, chance.random(odds.shape) < odds, strict=True)
            )
        )
        return list(filter(None, estimates))

    for _ in range(trials):
        rows, own = chance.integers(SHIPPED_DEALS, size=deals), drawn_skills()
        one, other = played(own, rows), played(own if seeds == 1 else drawn_skills(), rows)
        truth = scores.mean()
        if seeds == 1:
            truth = np.mean([np.interp(own[at, 0], skills, row) for at, row in enumerate(scores)])
        alarms = [_misses(0, [a], [b]) for a, b in zip(one, other, strict=True)]
        hits += np.array([not _misses(truth, one, []), _misses(0, one, other), np.mean(alarms)])
    return Shares(*(hits / trials))


def coverage_table(trials: int, deals: int, seed: int) -> str:
    rows = [
        [seeds, how, *(f"{share:.1%}" for share in simulate(seeds, spread, deals, trials, seed))]
        for seeds, (how, spread) in product((1, 3, 10), SPREADS.items())
    ]
    headers = ["Seeds", "They differ", "Covered", "False alarms", "In a task"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _misses(truth: float, plus: list[Estimate], minus: list[Estimate]) -> bool:
    low, high = mean_with_error(plus, minus)[1]
    return not low <= truth <= high
