"""The study that sets `expert` beside `heuristic` on a sample of all mixes of rules."""

import contextlib
import math
import random
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.loop import play_deals
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.workers import Pool, Workers
from trigon_agents.loading import load
from trigon_agents.results.deals import Deals
from trigon_agents.results.statistics import LEVEL, Difference, holm, paired_difference
from trigon_agents.results.tables import p_text
from trigon_env.checks import counted
from trigon_env.engine.state import Array
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import LOST, solve_decks

# Trigon with limited passes: few deals are won, and `heuristic` is near the best possible.
NEAR_TRIGON = [
    Rules(passes=passes, fill_from_right=left) for left in (False, True) for passes in (1, 2, 3, 5)
]
# Two errors of a paired lead are then a tenth of the wins, if no more deals than that differ.
ENOUGH_WINS = 400

_FIRST_DEALS = 500
_MOST_GROWTH = 10  # From one round to the next, since a few wins say little of their rate.
_LARGEST_PIECE = 20_000
_SOLVER_BUDGET = 300
_CHOICES: dict[str, tuple[Any, ...]] = {
    "build": ("suit", "colour", "other_suit", "any"),
    "spaces": ("king", "any"),
    "draw": (1, 2, 3, 4, 5),
    "passes": (1, 2, 3, 5, 10, None, None),
    "visibility": ("hidden", "hidden", "open", "known"),
    "fill_from_right": (False, True),
    "returns": (False, True),
}


class Match(NamedTuple):
    """Whether each agent won each of the same deals."""

    expert: Array
    heuristic: Array

    def lead(self) -> Difference:
        ours, theirs = self
        return paired_difference(int(np.sum(ours > theirs)), int(np.sum(theirs > ours)), len(ours))


def sample_of_mixes(count: int, seed: int) -> list[Rules]:
    """Those near Trigon come after the `count` that are drawn."""
    chance, mixes = random.Random(seed), dict[Rules, None]()
    while len(mixes) < count:
        with contextlib.suppress(ValueError):  # Some rules do not go together.
            mixes[Rules(**{rule: chance.choice(among) for rule, among in _CHOICES.items()})] = None
    return list(mixes | dict.fromkeys(NEAR_TRIGON))


def play_matches(
    mixes: list[Rules], most: Deals, budget: int, workers: Workers
) -> dict[Rules, Match]:
    """Each on the first of these deals, until `heuristic` has won enough."""
    matches = {}
    with workers.pool() as pool, progress_bar(len(mixes), "playing", True, "mixes") as bar:
        for rules in mixes:
            matches[rules] = _match(rules, most, budget, pool)
            bar.update(1)
    return matches


def mixes_table(matches: Mapping[Rules, Match]) -> str:
    leads = [match.lead() for match in matches.values()]
    corrected = holm(np.array([lead["p_value"] for lead in leads]))
    rows = [
        [
            rules.name,
            *(f"{count:,}" for count in (len(match.expert), *map(np.sum, match))),
            _as_share_of(match.heuristic.mean(), lead),
            p_text(p_value),
        ]
        for (rules, match), lead, p_value in zip(matches.items(), leads, corrected, strict=True)
    ]
    headers = ["Mix", "Deals", "expert", "heuristic", "More wins (95%)", "p, corrected"]
    significant = np.array([lead["value"] for lead in leads])[corrected < LEVEL]
    in_doubt = sum(
        lead["interval"][0] <= -match.heuristic.mean() / 10
        for match, lead in zip(matches.values(), leads, strict=True)
    )
    return (
        f"{tabulate(rows, headers, 'github', disable_numparse=True)}\n\n"
        f"After Holm's correction, expert is significantly ahead on {sum(significant > 0)} of "
        f"{counted(len(matches), 'mix', 'mixes')}, and behind on {sum(significant < 0)}. "
        f"In {in_doubt}, the interval does not rule out a loss of a tenth of heuristic's wins."
    )


def _as_share_of(rate: float, lead: Difference) -> str:
    if not rate:
        return ""
    value, low, high = (f"{100 * each / rate:+,.0f}" for each in (lead["value"], *lead["interval"]))
    return f"{value}% ({low} to {high})"


def _match(rules: Rules, most: Deals, budget: int, pool: Pool) -> Match:
    won, count = np.zeros((2, 0), bool), _FIRST_DEALS
    while (played := won.shape[1]) < most.count and won[1].sum() < ENOUGH_WINS:
        pieces = most.part(played, count - played).pieces(_LARGEST_PIECE)
        won = np.hstack([won, *pool.map(partial(_play, rules, budget), pieces)])
        growth = min(ENOUGH_WINS / max(won[1].sum(), 1), _MOST_GROWTH)
        count = _FIRST_DEALS * math.ceil(count * growth / _FIRST_DEALS)
    return Match(*won)


def _play(rules: Rules, budget: int, deals: Deals) -> Array:
    """Where wins are rare, the solver proves most deals lost sooner than they are played."""
    worth_playing = solve_decks(rules, deals.decks(), _SOLVER_BUDGET)[0] != LOST
    agents = {"expert": load("expert", rules, budget=budget), "heuristic": load("heuristic", rules)}
    return np.array(
        [play_deals(agent, name, rules, deals, worth_playing).won for name, agent in agents.items()]
    )
