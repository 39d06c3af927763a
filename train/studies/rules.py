"""Which deals can be won: by rule, and beside the published Klondike figures."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from tabulate import tabulate

from trigon_agents.evaluation.census import deals_in_a_piece
from trigon_agents.evaluation.comparison import BASELINES, Comparison
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import REFERENCE, Ceiling, Evaluation, ceiling
from trigon_agents.results.record import Played
from trigon_agents.results.statistics import Difference, paired_difference
from trigon_agents.results.tables import with_interval
from trigon_env.checks import counted
from trigon_env.engine.state import Array
from trigon_env.rules import GAMES, Rules, get_rules
from trigon_env.solver.verdicts import LOST, UNKNOWN, VERDICTS, WON, solve_decks

BASE = "klondike"
CHANGES = (
    "build=suit",
    "build=other_suit",
    "build=any",
    "spaces=any",
    "draw=2",
    "draw=3",
    "passes=3",
    "passes=1",
    "visibility=open",
    "returns=true",
)
NAMES = (*GAMES, *(f"{BASE},{change}" for change in CHANGES))

_MARKS = {"random": ("x", "#555555"), "greedy": ("s", "#e69f00"), "heuristic": ("o", "#0b4f8a")}


class Measured(NamedTuple):
    evaluation: Evaluation
    solver: Ceiling
    verdicts: Array
    reference_won: Array


def measure_rules(deals: int, budget: int, workers: Workers) -> dict[str, Measured]:
    by_rules = {
        rules: _measure(rules, Deals(0, deals), budget, workers)
        for rules in dict.fromkeys(map(get_rules, NAMES))
    }
    return {name: by_rules[get_rules(name)] for name in NAMES}


def rules_table(measured: Mapping[str, Measured]) -> str:
    rows = []
    for name, each in measured.items():
        solver = each.solver
        row = [name, with_interval(solver["win_rate"], solver["interval"], 1), solver["unknown"]]
        for agent in each.evaluation["agents"]:
            row.append(with_interval(agent["win_rate"], agent["interval"], 1))
        rows.append(row if name in GAMES else [*row, *_worth(each, measured[BASE])])
    headers = [
        f"Game, {counted(len(measured[BASE].verdicts), 'deal')}",
        "Winnable",
        "Unknown",
        *BASELINES,
        f"Winnable, points over {BASE}",
        f"{REFERENCE}, points over {BASE}",
    ]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _measure(rules: Rules, deals: Deals, budget: int, workers: Workers) -> Measured:
    verdicts, won = [], []

    def keep(played: Played) -> None:
        verdicts.append(played.verdicts)
        won.append(played.outcomes[REFERENCE].won)

    comparison = Comparison(
        [*map(Entrant.named, BASELINES)], Game.of(rules), deals, solver_budget=budget
    )
    evaluation = comparison.run(workers, on_piece=keep)
    assert evaluation["solver"] is not None
    return Measured(evaluation, evaluation["solver"], np.concatenate(verdicts), np.concatenate(won))


def _worth(changed: Measured, base: Measured) -> list[str]:
    return [
        _winnable_worth(changed.verdicts, base.verdicts, 1),
        _played_worth(changed.reference_won, base.reference_won, 1),
    ]


def rules_chart(measured: Mapping[str, Measured]) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    # A gap sets the changed rules apart from the named games.
    heights = [-row - 0.8 * (name not in GAMES) for row, name in enumerate(measured)]
    evaluations = [each.evaluation for each in measured.values()]
    proved, at_most = zip(*(each.solver["win_rate"] for each in measured.values()), strict=True)
    axes.barh(heights, at_most, color="#e3e3e3", label="unknown")
    axes.barh(heights, proved, color="#a9d3ee", label="winnable")
    for place, agent in enumerate(evaluations[0]["agents"]):
        marker, colour = _MARKS[agent["name"]]
        rates = [each["agents"][place]["win_rate"] for each in evaluations]
        axes.scatter(rates, heights, 26, colour, marker=marker, label=agent["name"], zorder=3)
    axes.set_yticks(heights, [name.replace(",", ", ") for name in measured])
    axes.set(xlim=(0, 1), xlabel=f"share of {counted(len(measured[BASE].verdicts), 'deal')}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.02)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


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
    with progress_bar(deals.count, "solving") as bar, workers.pool() as pool:
        for piece, verdicts in journal.map(pool, partial(_solve_all, budget), pieces):
            bar.update(piece.count)
            solved.append(verdicts)
    return dict(zip(PUBLISHED, map(np.concatenate, zip(*solved, strict=True)), strict=True))


def literature_table(verdicts: dict[Variant, Array], budget: int) -> str:
    rows = []
    for variant in sorted(verdicts):
        counts = np.bincount(verdicts[variant], minlength=len(VERDICTS))
        found = ceiling(counts, None, budget)
        row = [variant.rules.name, *(f"{counts[verdict]:,}" for verdict in (WON, LOST, UNKNOWN))]
        row += [with_interval(found["win_rate"], found["interval"]), f"{PUBLISHED[variant]:.3f}%"]
        if variant.returns:
            without = variant._replace(returns=False)
            row.append(_winnable_worth(verdicts[variant], verdicts[without], 2, never_less=True))
            row.append(f"{PUBLISHED[variant] - PUBLISHED[without]:+.3f}")
        rows.append(row)
    headers = [
        f"Game, {counted(counts.sum(), 'deal')}",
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


def _winnable_worth(changed: Array, base: Array, digits: int, *, never_less: bool = False) -> str:
    """Unknown deals count against the change for the least worth, and for it for the most.

    A change that is `never_less` only adds moves, so it cannot lose a deal that the base wins.
    """
    at_best = base != LOST
    least = _paired((changed == WON) | at_best & never_less, at_best)
    return _points(least, _paired(changed != LOST, base == WON), digits)


def _played_worth(changed_won: Array, base_won: Array, digits: int) -> str:
    difference = _paired(changed_won, base_won)
    return _points(difference, difference, digits)


def _paired(this: Array, other: Array) -> Difference:
    return paired_difference(int(np.sum(this & ~other)), int(np.sum(other & ~this)), len(this))


def _points(least: Difference, most: Difference, digits: int) -> str:
    ends = (least["value"], most["value"], least["interval"][0], most["interval"][1])
    low, high, lowest, highest = (f"{100 * end:+.{digits}f}" for end in ends)
    return f"{low if low == high else f'{low} to {high}'} ({lowest} to {highest})"
