"""The solver's verdicts on a set of deals."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.deals import Deals
from trigon_env.engine.state import Array
from trigon_env.rules import Rules
from trigon_env.solver.batch import search_positions
from trigon_env.solver.verdicts import checked_budget, solve_decks

_LARGEST_PIECE = 1 << 17
_BUDGETS_IN_A_PIECE = 500_000_000  # Few deals use theirs up, so a piece takes about a second.


class _Piece(NamedTuple):
    deals: Deals
    positions: Array | None


def solved_pieces(
    rules: Rules,
    deals: Deals,
    budget: int,
    workers: Workers,
    journal: Journal,
    positions: Array | None = None,
) -> Iterator[tuple[Deals, Array, Array]]:
    """Each piece of the deals, with its verdicts and the most cards banked.

    With `positions`, one for each deal, the games are solved from there.
    """

    def piece_of(part: Deals) -> _Piece:
        start = part.first - deals.first
        return _Piece(part, None if positions is None else positions[start : start + part.count])

    largest = _LARGEST_PIECE if rules.trigon_like else deals_in_a_piece(budget)
    work, pieces = partial(_solve, rules, budget), map(piece_of, deals.pieces(largest))
    with progress_bar(deals.count, "solving") as bar, workers.pool() as pool:
        for piece, (verdicts, banked) in journal.map(pool, work, pieces, key_of=tuple):
            bar.update(piece.deals.count)
            yield piece.deals, verdicts, banked


def deals_in_a_piece(budget: int) -> int:
    """For the general search: few enough that an interruption loses little."""
    return min(max(_BUDGETS_IN_A_PIECE // checked_budget(budget), 1), _LARGEST_PIECE)


def _solve(rules: Rules, budget: int, piece: _Piece) -> tuple[Array, Array]:
    if piece.positions is None:
        return solve_decks(rules, piece.deals.decks(), budget)
    found = search_positions(piece.positions, budget)
    return found.verdicts, found.most_banked
