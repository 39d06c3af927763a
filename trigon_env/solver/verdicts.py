"""The solver's interface: one deal with its moves, or many deals with their verdicts alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from trigon_env.checks import whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.deal import lay_out, shuffle_deck
from trigon_env.engine.play import play
from trigon_env.engine.state import Array
from trigon_env.history import opening_position, plain_moves
from trigon_env.jit.compiler import kernel
from trigon_env.layouts import deck_of
from trigon_env.notation import parse_action
from trigon_env.rules import Rules, blank_positions, get_rules
from trigon_env.solver.batch import search_positions
from trigon_env.solver.kings import most_bankable
from trigon_env.solver.search import LOST, UNKNOWN, WON

if TYPE_CHECKING:
    from trigon_env.records import GameRecord

__all__ = ["DEFAULT_BUDGET", "LOST", "UNKNOWN", "VERDICTS", "WON", "Solution", "solve"]

DEFAULT_BUDGET = 2_000_000
VERDICTS: tuple[Literal["lost", "won", "unknown"], ...] = ("lost", "won", "unknown")

_DECKS_AT_ONCE = 1 << 15  # Few enough for the King search to hear Ctrl-C between them.


@dataclass(frozen=True)
class Solution:
    verdict: Literal["won", "lost", "unknown"]
    moves: list[str] = field(default_factory=list)  # For "won": plain moves, draws included.
    positions: int = 0  # How much of the budget was used.


def checked_budget(budget: object) -> int:
    return whole_number("budget", budget, 1, 10**15)


def solve(
    layout: "Mapping[str, Any] | GameRecord",
    game: str | Rules | None = None,
    *,
    budget: int = DEFAULT_BUDGET,
) -> Solution:
    """Solve a deal, by default of Trigon, looking at no more than `budget` positions.

    A GameRecord is solved under its own rules, from the position after its moves.
    """
    from trigon_env.records import GameRecord  # Records need the environment, which needs this.

    if isinstance(layout, GameRecord):
        return solve_position(_rules_of_record(layout, game), position_after(layout), budget)
    rules = get_rules("trigon" if game is None else game)
    return solve_position(rules, opening_position(rules, deck_of(layout)), budget)


def _rules_of_record(record: "GameRecord", game: str | Rules | None) -> Rules:
    if game is not None and get_rules(game) != record.rules:
        raise ValueError(
            f"the record is a game of {record.rules.name}, not of {get_rules(game).name}: "
            "leave out the game"
        )
    return record.rules


def position_after(record: "GameRecord") -> Array:
    positions = opening_position(record.rules, deck_of(record.layout))
    actions = [parse_action(record.rules, move) for move in record.moves]
    _play_actions(positions, np.array(actions, np.int64))
    return positions


def solve_position(rules: Rules, positions: Array, budget: int = DEFAULT_BUDGET) -> Solution:
    found = search_positions(positions[:1], checked_budget(budget), with_lines=True)
    moves = plain_moves(rules, positions, found.lines[0])
    return Solution(VERDICTS[found.verdicts[0]], moves, int(found.visited[0]))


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
def _play_actions(positions: Array, actions: Array) -> None:
    for action in actions:
        play(positions[0], action)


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
