"""A game as plain moves: every draw, and every move that the environment made."""

from collections.abc import Iterable

from trigon_env.engine.deal import lay_out
from trigon_env.engine.endings import is_over
from trigon_env.engine.legal import can_draw, legal_cards, waste_top
from trigon_env.engine.modes import environments_move, play_in_mode
from trigon_env.engine.play import play
from trigon_env.engine.state import (
    DRAW,
    FULL,
    IDLE_PASSES,
    NO_MOVE,
    ONWARD,
    STOCK,
    Array,
    block_and_card,
)
from trigon_env.jit.compiler import kernel
from trigon_env.notation import action_names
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
    if action == DRAW:
        if not can_draw(position):
            return -1
    else:
        block, card = block_and_card(action)
        while not legal_cards(position, block, waste_top(position)) >> card & 1:
            if draws > 2 * STOCK or not can_draw(position):
                return -1
            play(position, DRAW)
            draws += 1
    play_in_mode(position, mode, action)
    return draws
