"""The verdicts on many deals or positions at once."""

from typing import Literal

import numpy as np

from trigon_env.checks import whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.deal import lay_out, shuffle_deck
from trigon_env.engine.state import Array
from trigon_env.jit.compiler import kernel
from trigon_env.rules import Rules, blank_positions
from trigon_env.solver.batch import search_positions
from trigon_env.solver.kings import most_bankable
from trigon_env.solver.search import LOST, UNKNOWN, WON

__all__ = ["DEFAULT_BUDGET", "LOST", "UNKNOWN", "VERDICTS", "WON"]

DEFAULT_BUDGET = 2_000_000
VERDICTS: tuple[Literal["lost", "won", "unknown"], ...] = ("lost", "won", "unknown")

_DECKS_AT_ONCE = 1 << 15  # Few enough for the King search to hear Ctrl-C between them.


def checked_budget(budget: object) -> int:
    return whole_number("budget", budget, 1, 10**15)


def solve_positions(rules: Rules, positions: Array, budget: int = DEFAULT_BUDGET) -> Array:
    """LOST, WON or UNKNOWN for each position, which may be from any point of a game."""
    return search_positions(positions, checked_budget(budget)).verdicts


def winning_lines(
    rules: Rules, positions: Array, budget: int = DEFAULT_BUDGET
) -> tuple[Array, list[list[int]]]:
    """Each position's verdict, and the actions that win it, if any are found.

    No action is a draw: one that names a stock card stands for the draws that reach it too.
    """
    found = search_positions(positions, checked_budget(budget), with_lines=True)
    return found.verdicts, found.lines


def numbered_decks(first: int, count: int) -> Array:
    decks = np.empty((count, CARDS), np.int8)
    _shuffle_decks(decks, first)
    return decks


def solve_decks(rules: Rules, decks: Array, budget: int = DEFAULT_BUDGET) -> tuple[Array, Array]:
    """For checked decks: each verdict, as an index of VERDICTS, and the most cards banked.

    Trigon-like games need no budget, and only for them is the number of cards exact.
    """
    verdicts, banked = np.empty((2, len(decks)), np.int8)
    for start in range(0, len(decks), _DECKS_AT_ONCE):
        rows = slice(start, start + _DECKS_AT_ONCE)
        if rules.trigon_like:
            _solve_by_kings(blank_positions(rules), decks[rows], verdicts[rows], banked[rows])
        else:
            found = search_positions(opening_positions(rules, decks[rows]), budget)
            verdicts[rows], banked[rows] = found.verdicts, found.most_banked
    return verdicts, banked


def opening_positions(rules: Rules, decks: Array) -> Array:
    positions = blank_positions(rules, len(decks))
    positions["deck"] = decks
    _lay_out(positions)
    return positions


@kernel(entry=True)
def _shuffle_decks(decks: Array, first: int) -> None:
    for row in range(len(decks)):
        shuffle_deck(decks[row], first + row)


@kernel(entry=True)
def _solve_by_kings(positions: Array, decks: Array, verdicts: Array, banked: Array) -> None:
    for row in range(len(decks)):
        banked[row] = most_bankable(positions[0].rules, decks[row])
        verdicts[row] = WON if banked[row] == CARDS else LOST


@kernel(entry=True)
def _lay_out(positions: Array) -> None:
    for position in positions:
        lay_out(position)
