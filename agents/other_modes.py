"""An agent of another mode, making every move itself."""

import numpy as np

from trigon_agents.answers import BadAnswerError, answer_of, checked_actions
from trigon_agents.protocol import Agent, checked_batch, within_masks
from trigon_env.engine.decisions import automatic_move, draws_for_player, safe_move
from trigon_env.engine.legal import waste_top
from trigon_env.engine.modes import write_mask_of
from trigon_env.engine.state import (
    DECISIONS,
    DRAW,
    IDLE_PASSES,
    NO_MOVE,
    OBSERVATION_SIZE,
    ONWARD,
    USEFUL,
    Array,
    Position,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.observations.compact import observation_views, positions_from
from trigon_env.rules import Rules


class InOtherMode:
    """Makes the draws and the automatic moves, and asks `agent` about the real choices.

    A choice stands while the draws that reach its card are made. An agent that was asked again
    after each of them might always want a card further on.
    """

    def __init__(self, agent: Agent, rules: Rules, mode: str = "full") -> None:
        """With `mode="onward"` it plays in that mode, whose moves are some of full mode's."""
        self._agent, self._rules, self.mode = agent, rules, mode
        self._agents_mode = USEFUL if agent.mode == "useful" else DECISIONS
        self._drawing_for: dict[tuple[int, bytes], int] = {}
        self._idle_passes_made: dict[tuple[int, bytes], int] = {}

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        positions, allowed = checked_batch(observations, masks, self._rules)
        if self._agent.mode == "onward":
            return within_masks(self._onward_actions(observations, games), allowed)
        if self._rules.passes is None:
            positions["redeals"] = 0  # Only onward mode counts idle passes.
        actions = np.empty(len(positions), np.int64)
        shown = np.empty((len(positions), OBSERVATION_SIZE), np.uint8)
        choices = np.zeros(allowed.shape, np.int8)
        _sort_out_choices(positions, self._agents_mode, actions, shown, choices)

        rows = np.flatnonzero(choices.any(axis=1))
        tables = _tables(shown[rows], np.zeros_like(rows) if games is None else games[rows])
        actions[rows] = [self._drawing_for.get(table, NO_MOVE) for table in tables]
        asked = rows[(actions[rows] == NO_MOVE) | (choices[rows, actions[rows]] == 0)]
        if len(asked):
            numbers = None if games is None else games[asked]
            answer = answer_of(self._agent, shown[asked], choices[asked], numbers)
            try:  # Unchecked, a wrong answer would pass for a draw.
                actions[asked] = checked_actions(answer, choices[asked], only_legal=True)
            except BadAnswerError as error:
                error.row = int(asked[error.row])
                raise
        waiting = np.flatnonzero(~allowed[rows, actions[rows]])
        self._drawing_for = {tables[index]: int(actions[rows[index]]) for index in waiting}
        return within_masks(actions, allowed)

    def _onward_actions(self, observations: Array, games: Array | None) -> Array:
        """Counts the idle passes, which full mode does not, so that the agent's games still end."""
        shown = np.array(observations, np.uint8)
        views = observation_views(shown)
        tables = _tables(shown.copy(), np.zeros(len(shown), int) if games is None else games)
        made = np.array([self._idle_passes_made.get(table, 0) for table in tables], int)
        if self._rules.passes is None:
            views.redeals[...] = np.maximum(IDLE_PASSES - made, 0)
        choices = np.zeros((len(shown), self._rules.action_count), np.int8)
        _write_onward_masks(positions_from(shown, self._rules), choices)
        answer = answer_of(self._agent, shown.copy(), choices.copy(), games)
        actions: Array = checked_actions(answer, choices, only_legal=True)
        made += (actions == DRAW) & (views.waste_size == views.stock_size)
        self._idle_passes_made = dict(zip(tables, made.tolist(), strict=True))
        return actions


def _tables(observations: Array, games: Array) -> list[tuple[int, bytes]]:
    """For each row, what stays the same while a known stock is drawn. Changes `observations`."""
    observation_views(observations).waste_size[...] = 0
    return list(zip(games.tolist(), map(bytes, observations), strict=True))


@kernel(entry=True)
def _write_onward_masks(positions: Array, masks: Array) -> None:
    for row in range(len(positions)):
        if not write_mask_of(positions[row], ONWARD, masks[row]):
            masks[row, DRAW] = 1


@kernel(inline=True)
def _safe_move_at_hand(position: Position) -> int:
    """One that needs no draw first, so that an imitator never sees a safe move passed by."""
    known_stock, position.known_stock = position.known_stock, waste_top(position)
    move = safe_move(position)
    position.known_stock = known_stock
    return move


@kernel(entry=True)
def _sort_out_choices(
    positions: Array, mode: int, actions: Array, shown: Array, choices: Array
) -> None:
    for row in range(len(positions)):
        position = positions[row]
        actions[row] = DRAW
        move = _safe_move_at_hand(position)
        if move == NO_MOVE:
            if draws_for_player(position, mode) and position.unseen_stock:
                continue
            move = automatic_move(position)
        if move != NO_MOVE:
            actions[row] = move
            continue
        if position.rules.stock_is_reserve:
            position.waste_size = 0  # Every card is at hand, wherever the waste ends.
        copy_bytes(shown[row], position, OBSERVATION_SIZE)
        write_mask_of(position, mode, choices[row])
