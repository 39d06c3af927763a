"""The published Klondike figures, measured again on one set of deals."""

from functools import partial
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.census import deals_in_a_piece
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.results import ceiling
from trigon_agents.evaluation.summary import with_interval
from trigon_agents.evaluation.workers import Workers
from trigon_env.engine.state import Array
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import LOST, UNKNOWN, VERDICTS, WON, solve_decks
from trigon_train.studies.worth import winnable_worth


class Variant(NamedTuple):
    draw: int
    returns: bool

    @property
    def rules(self) -> Rules:
        return Rules(build="colour", draw=self.draw, returns=self.returns)

    def allows_all_of(self, other: "Variant") -> bool:
        """With unlimited passes, a draw of one reaches every card that any other draw does."""
        return self.draw in (1, other.draw) and self.returns >= other.returns


# Percent winnable: Blake and Gent, arXiv 1906.12314. In the order that settles most deals soonest.
PUBLISHED = {
    Variant(3, False): 81.524,
    Variant(1, False): 90.204,
    Variant(1, True): 90.480,
    Variant(3, True): 81.945,
}


def measure_literature(
    deals: Deals, budget: int, workers: Workers, journal: Journal
) -> dict[Variant, Array]:
    pieces, solved = deals.pieces(deals_in_a_piece(budget)), []
    with progress_bar(deals.count, "solving") as bar, workers.crew() as crew:
        for piece, verdicts in journal.map(crew, partial(_solve_all, budget), pieces):
            bar.update(piece.count)
            solved.append(verdicts)
    return dict(zip(PUBLISHED, map(np.concatenate, zip(*solved, strict=True)), strict=True))


def literature_table(verdicts: dict[Variant, Array], budget: int) -> str:
    rows = []
    for variant in sorted(verdicts):
        counts = np.bincount(verdicts[variant], minlength=len(VERDICTS))
        found = ceiling(counts, 0, variant.rules, budget)
        row = [variant.rules.name, *(f"{counts[verdict]:,}" for verdict in (WON, LOST, UNKNOWN))]
        row += [with_interval(found["win_rate"], found["interval"]), f"{PUBLISHED[variant]:.3f}%"]
        if variant.returns:
            without = variant._replace(returns=False)
            row.append(winnable_worth(verdicts[variant], verdicts[without], 2, never_less=True))
            row.append(f"{PUBLISHED[variant] - PUBLISHED[without]:+.3f}")
        rows.append(row)
    headers = [
        f"Game, {counts.sum():,} deals",
        *("Won", "Lost", "Unknown", "Winnable", "Blake and Gent"),
        *("Points for returns", "Theirs"),
    ]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _solve_all(budget: int, deals: Deals) -> tuple[Array, ...]:
    """A win counts for each variant that allows more, and a loss for each that allows less."""
    decks = deals.decks()
    verdicts = {variant: np.full(deals.count, UNKNOWN, np.int8) for variant in PUBLISHED}
    for variant, own in verdicts.items():
        unsolved = own == UNKNOWN
        own[unsolved] = solve_decks(variant.rules, decks[unsolved], budget)[0]
        for other, theirs in verdicts.items():
            if other.allows_all_of(variant):
                theirs[own == WON] = WON
            if variant.allows_all_of(other):
                theirs[own == LOST] = LOST
    return tuple(verdicts.values())
