"""Any decisions-mode agent, playing in full mode."""

import numpy as np

from trigon_agents.answers import BadAnswerError, checked_actions
from trigon_agents.protocol import Agent, checked_batch, within_masks
from trigon_env.engine.decisions import automatic_move, draws_for_player, safe_move
from trigon_env.engine.legal import waste_top
from trigon_env.engine.state import DECISIONS, DRAW, NO_MOVE, OBSERVATION_SIZE, Array, Position
from trigon_env.episode import show_position
from trigon_env.jit.compiler import kernel
from trigon_env.rules import Rules


class InFullMode:
    """Makes the draws and the automatic moves, and asks `agent` about the real choices.

    The agent must choose alike whenever it is shown the same position, or the draws never end.
    """

    mode = "full"

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self._agent, self._rules = agent, rules

    def act(self, observations: Array, masks: Array) -> Array:
        positions, allowed = checked_batch(observations, masks, self._rules)
        actions = np.empty(len(positions), np.int64)
        shown = np.empty((len(positions), OBSERVATION_SIZE), np.uint8)
        choices = np.zeros(allowed.shape, np.int8)
        _sort_out_choices(positions, actions, shown, choices)
        if len(asked := np.flatnonzero(choices.any(axis=1))):
            answer = self._agent.act(shown[asked], choices[asked])
            try:  # Unchecked, a wrong answer would pass for a draw.
                actions[asked] = checked_actions(answer, choices[asked], only_legal=True)
            except BadAnswerError as error:
                error.row = int(asked[error.row])
                raise
        return within_masks(actions, allowed)


@kernel(inline=True)
def _safe_move_at_hand(position: Position) -> int:
    """One that needs no draw first, so that an imitator never sees a safe move passed by."""
    known_stock, position.known_stock = position.known_stock, waste_top(position)
    move = safe_move(position)
    position.known_stock = known_stock
    return move


@kernel(entry=True)
def _sort_out_choices(positions: Array, actions: Array, shown: Array, choices: Array) -> None:
    for row in range(len(positions)):
        position = positions[row]
        actions[row] = DRAW
        move = _safe_move_at_hand(position)
        if move == NO_MOVE:
            if draws_for_player(position, DECISIONS) and position.unseen_stock:
                continue
            move = automatic_move(position)
        if move != NO_MOVE:
            actions[row] = move
            continue
        if position.rules.stock_is_reserve:
            position.waste_size = 0  # So that the choice stands while the draws are made.
        show_position(position, DECISIONS, shown[row], choices[row])
