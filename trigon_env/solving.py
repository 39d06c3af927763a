"""`solve`: the verdict on one deal or game, with the plain moves that win it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from trigon_env.engine.play import play
from trigon_env.engine.state import Array
from trigon_env.formats.layouts import deck_of
from trigon_env.formats.plain_moves import opening_position, plain_moves
from trigon_env.formats.records import GameRecord
from trigon_env.jit.compiler import kernel
from trigon_env.notation import parse_action
from trigon_env.rules import Rules, get_rules
from trigon_env.solver.batch import search_positions
from trigon_env.solver.verdicts import DEFAULT_BUDGET, VERDICTS, checked_budget


@dataclass(frozen=True)
class Solution:
    verdict: Literal["won", "lost", "unknown"]
    moves: list[str] = field(default_factory=list)  # For "won": plain moves, draws included.
    positions: int = 0  # How much of the budget was used.


def solve(
    layout: Mapping[str, Any] | GameRecord,
    game: str | Rules | None = None,
    *,
    budget: int = DEFAULT_BUDGET,
) -> Solution:
    """Solve a deal, by default of Trigon, looking at no more than `budget` positions.

    A GameRecord is solved under its own rules, from the position after its moves.
    """
    if isinstance(layout, GameRecord):
        return solve_position(_rules_of_record(layout, game), position_after(layout), budget)
    rules = get_rules("trigon" if game is None else game)
    return solve_position(rules, opening_position(rules, deck_of(layout)), budget)


def _rules_of_record(record: GameRecord, game: str | Rules | None) -> Rules:
    if game is not None and get_rules(game) != record.rules:
        raise ValueError(
            f"the record is a game of {record.rules.name}, not of {get_rules(game).name}: "
            "leave out the game"
        )
    return record.rules


def position_after(record: GameRecord) -> Array:
    positions = record.first_position()
    actions = [parse_action(record.rules, move) for move in record.moves]
    _play_actions(positions, np.array(actions, np.int64))
    return positions


def solve_position(rules: Rules, positions: Array, budget: int = DEFAULT_BUDGET) -> Solution:
    found = search_positions(positions[:1], checked_budget(budget), with_lines=True)
    moves = plain_moves(rules, positions, found.lines[0])
    return Solution(VERDICTS[found.verdicts[0]], moves, int(found.visited[0]))


@kernel(entry=True)
def _play_actions(positions: Array, actions: Array) -> None:
    for action in actions:
        play(positions[0], action)
