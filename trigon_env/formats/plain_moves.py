"""A game as plain moves: every draw, and every move that the environment made."""

from collections.abc import Iterable

import numpy as np

from trigon_env.engine.deal import lay_out
from trigon_env.engine.endings import cannot_end_game, is_over
from trigon_env.engine.legal import can_draw, legal_cards, waste_top
from trigon_env.engine.modes import environments_move, play_in_mode
from trigon_env.engine.play import play
from trigon_env.engine.state import (
    DRAW,
    FULL,
    IDLE_PASSES,
    NO_MOVE,
    OBSERVATION_SIZE,
    ONWARD,
    STOCK,
    Array,
    Position,
    block_and_card,
)
from trigon_env.jit.compiler import kernel
from trigon_env.notation import action_names, parse_action
from trigon_env.rules import Rules, blank_positions


def opening_position(rules: Rules, deck: Array) -> Array:
    positions = blank_positions(rules)
    positions["deck"] = deck
    _lay_out(positions)
    return positions


def plain_moves(rules: Rules, start: Array, actions: Iterable[int], mode: int = FULL) -> list[str]:
    """Replay a mode's actions from a position, spelling out the draws that reach a stock card."""
    positions, names = start.copy(), action_names(rules)
    moves: list[str] = []

    def make(action: int) -> None:
        draws = _play_plainly(positions, mode, action)
        if draws < 0:
            raise ValueError(f"the moves so far are damaged: {names[action]} is not legal")
        moves.extend(["draw"] * draws + [names[action]])

    def make_automatic_moves() -> None:
        while mode != FULL and (action := _environments_move(positions, mode)) != NO_MOVE:
            make(action)

    if mode == ONWARD and rules.passes is None:
        positions["redeals"] = IDLE_PASSES
    elif mode != FULL and rules.passes is None:
        while positions["unseen_stock"][0]:
            make(DRAW)
    make_automatic_moves()
    for action in actions:
        if mode != FULL and _is_over(positions):
            break  # The draw that ends a deal with no choice is no move.
        make(action)
        make_automatic_moves()
    return moves


class PlainGame:
    """Goes on from a position by plain moves, and ends where full mode does."""

    def __init__(self, rules: Rules, start: Array, *, is_dealt: bool) -> None:
        self._rules, self._positions = rules, start.copy()
        if rules.passes is None:
            self._positions["redeals"] = 0
        self._over = not is_dealt and _is_over(start)  # A deal always gets a first move.

    def observation(self) -> Array:
        return self._positions.view(np.uint8)[:OBSERVATION_SIZE].copy()

    def make(self, move: str) -> str:
        """Returns the move as it is usually written."""
        action = parse_action(self._rules, move)
        name = action_names(self._rules)[action]
        if self._over:
            raise ValueError(f"{name} comes after the end of the game")
        is_legal, self._over = _play_if_legal(self._positions, action)
        if not is_legal:
            raise ValueError(f"{name} is not legal in this position")
        return name


@kernel(entry=True)
def _play_if_legal(positions: Array, action: int) -> tuple[bool, bool]:
    """Returns whether it was legal, and whether the game is then over."""
    position = positions[0]
    if not _is_legal(position, action):
        return False, False
    is_idle = cannot_end_game(position, action)
    play(position, action)
    return True, not is_idle and is_over(position)


@kernel()
def _is_legal(position: Position, action: int) -> bool:
    if action == DRAW:
        return can_draw(position)
    block, card = block_and_card(action)
    return legal_cards(position, block, waste_top(position)) >> card & 1 != 0


@kernel(entry=True)
def _lay_out(positions: Array) -> None:
    lay_out(positions[0])


@kernel(entry=True)
def _is_over(positions: Array) -> bool:
    return is_over(positions[0])


@kernel(entry=True)
def _environments_move(positions: Array, mode: int) -> int:
    return environments_move(positions[0], mode)


@kernel(entry=True)
def _play_plainly(positions: Array, mode: int, action: int) -> int:
    """Returns the draws made before the move, or -1 if no draws make it legal."""
    position, draws = positions[0], 0
    while not _is_legal(position, action):
        if draws > 2 * STOCK or not can_draw(position):
            return -1
        play(position, DRAW)
        draws += 1
    play_in_mode(position, mode, action)
    return draws
