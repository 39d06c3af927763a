"""`expert` beside `heuristic` under rules of every kind, and in Vegas."""

import contextlib
import random
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.outcomes import Outcomes, play_deals
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.statistics import (
    LEVEL,
    Difference,
    holm,
    mean_and_interval,
    paired_difference,
    wilson,
)
from trigon_agents.evaluation.summary import p_text, points, with_interval
from trigon_agents.evaluation.workers import Workers
from trigon_agents.loading import load
from trigon_env.engine.state import Array
from trigon_env.rules import Rules

VEGAS = [Rules(build="colour", draw=cards, passes=cards, returns=True) for cards in (1, 3)]

_STAKE, _FOR_A_CARD = 52, 5  # Dollars.
_LARGEST_PIECE = 250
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
    """The two agents on the same deals."""

    expert: Outcomes
    heuristic: Outcomes

    def lead(self) -> Difference:
        ours, theirs = self.expert.won, self.heuristic.won
        return paired_difference(int(sum(ours & ~theirs)), int(sum(theirs & ~ours)), len(ours))


def sample_of_mixes(count: int, seed: int) -> list[Rules]:
    chance, mixes = random.Random(seed), dict[Rules, None]()
    while len(mixes) < count:
        with contextlib.suppress(ValueError):  # Some rules do not go together.
            mixes[Rules(**{rule: chance.choice(among) for rule, among in _CHOICES.items()})] = None
    return list(mixes)


def play_matches(
    mixes: list[Rules], deals: Deals, budget: int, workers: Workers
) -> dict[Rules, Match]:
    matches = {}
    with workers.crew() as crew, progress_bar(len(mixes) * deals.count, "playing") as bar:
        for rules in mixes:
            pieces = []
            for piece in crew.map(partial(_play, rules, budget), deals.parts(_LARGEST_PIECE)):
                pieces.append(piece)
                bar.update(len(piece.expert.won))
            matches[rules] = Match(*map(_joined, zip(*pieces, strict=True)))
    return matches


def mixes_table(matches: Mapping[Rules, Match]) -> str:
    leads = [match.lead() for match in matches.values()]
    corrected = holm(np.array([lead["p_value"] for lead in leads]))
    rows = [
        [rules.name, *(_win_rate(each.won) for each in match), points(lead, 1), p_text(p_value)]
        for (rules, match), lead, p_value in zip(matches.items(), leads, corrected, strict=True)
    ]
    headers = ["Mix", "expert (95%)", "heuristic (95%)", "Points ahead", "p, corrected"]
    significant = np.array([lead["value"] for lead in leads])[corrected < LEVEL]
    return (
        f"{tabulate(rows, headers, 'github', disable_numparse=True)}\n\n"
        f"After Holm's correction, expert is significantly ahead on {sum(significant > 0)} of "
        f"{len(matches)} mixes, and behind on {sum(significant < 0)}."
    )


def vegas_table(matches: Mapping[Rules, Match]) -> str:
    rows = [
        [rules.name, agent, _win_rate(outcomes.won), _dollars(outcomes.banked)]
        for rules, match in matches.items()
        for agent, outcomes in match._asdict().items()
    ]
    headers = ["Game", "Agent", "Wins (95%)", "Dollars a deal (95%)"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _play(rules: Rules, budget: int, deals: Deals) -> Match:
    return Match(
        play_deals(load("expert", rules, budget=budget), "expert", rules, deals),
        play_deals(load("heuristic", rules), "heuristic", rules, deals),
    )


def _joined(pieces: Iterable[Outcomes]) -> Outcomes:
    return Outcomes(*map(np.concatenate, zip(*pieces, strict=True)))


def _win_rate(won: Array) -> str:
    return with_interval(won.mean(), wilson(won.sum(), len(won)), 1)


def _dollars(banked: Array) -> str:
    mean, (low, high) = mean_and_interval((_FOR_A_CARD * banked - _STAKE).tolist())
    return f"{mean:+.2f} ({low:+.2f} to {high:+.2f})"
