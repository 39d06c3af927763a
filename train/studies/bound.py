"""Bounds on the best possible win rate of Trigon with the cards hidden."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.outcomes import play_deals
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.statistics import mean_and_interval, paired_difference, wilson
from trigon_agents.evaluation.summary import points, with_interval
from trigon_agents.evaluation.workers import Workers
from trigon_env.engine.state import Array
from trigon_env.rules import GAMES
from trigon_train.studies.endgames import FACE_DOWN, endgames
from trigon_train.studies.lineup import lineup_wins

_LARGEST_PIECE = 4096
_ORDERS_TRIED = 4000  # Of an endgame's 40,320; both players are scored on the same ones.


def bounds_table(agent: str, deals: Deals, sizes: Sequence[int], workers: Workers) -> str:
    """The agent is the lower bound, and each further blind choice tightens the upper one."""
    entrant = Entrant.named(agent)
    entrant.load(GAMES["trigon"], 0)
    totals = np.zeros((len(sizes) + 2, 3), np.int64)
    work = partial(_count_wins, entrant, sizes)
    with progress_bar(deals.count, "bounding") as bar:
        for count, sums in workers.map(work, deals.pieces(_LARGEST_PIECE)):
            totals += sums
            bar.update(count)
    names = [*(f"upper, {_blind(choices)}" for choices in range(len(sizes) + 1)), f"lower, {agent}"]
    rows = [
        [
            name,
            f"{wins:,}",
            with_interval(wins / deals.count, wilson(wins, deals.count)),
            points(paired_difference(ahead, behind, deals.count)),
        ]
        for name, (wins, ahead, behind) in zip(names, totals.tolist(), strict=True)
    ]
    rows[-1][-1] = ""
    headers = ["Bound", f"Wins of {deals.count:,}", "Win rate (95%)", "Points over the lower"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def endgames_table(count: int, sizes: Sequence[int]) -> str:
    """The line-up player beside exact values. It must never be significantly below them."""
    exact, estimates = [], []
    for number, (decks, best_won) in enumerate(islice(endgames(), count)):
        orders = np.random.default_rng(number).choice(len(decks), _ORDERS_TRIED, replace=False)
        exact.append(best_won[orders].mean())
        estimates.append([won.mean() for won in _upper_wins(decks[orders], number, sizes)])
    rows = []
    for choices, shares in enumerate(np.transpose(estimates)):
        excess, interval = mean_and_interval((100 * (shares - exact)).tolist())
        over = f"{excess:+.2f} ({interval[0]:+.2f} to {interval[1]:+.2f})"
        rows.append([f"line-up, {_blind(choices)}", f"{shares.mean():.2%}", over])
    rows.append(["best blind play, exact", f"{np.mean(exact):.2%}", ""])
    headers = [f"{count} endgames, {FACE_DOWN} cards face down", "Won", "Points over exact (95%)"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _count_wins(entrant: Entrant, sizes: Sequence[int], deals: Deals) -> tuple[int, Array]:
    """For each player: its wins, those that the agent lacks, and the reverse."""
    rules = GAMES["trigon"]
    lower = play_deals(entrant.load(rules, deals.first), entrant.name, rules, deals).won
    won = np.array([*_upper_wins(deals.decks(), deals.first, sizes), lower])
    return deals.count, np.sum([won, won & ~lower, lower & ~won], axis=2).T


def _upper_wins(decks: Array, seed: int, sizes: Sequence[int]) -> list[Array]:
    seeds = np.random.default_rng(seed).integers(2**63, size=len(decks))
    return [lineup_wins(decks, seeds, sizes[:choices]) for choices in range(len(sizes) + 1)]


def _blind(choices: int) -> str:
    return f"{choices} blind choice{'s' * (choices != 1)}"
