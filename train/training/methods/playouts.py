"""A policy gradient over all alternatives of a choice, played out on the same reshuffled deals.

Comparing moves on one deal cancels the luck of the deal, which is most of PPO's noise.
"""

import numpy as np
from torch import Tensor

from trigon_agents.baselines.advice import HEURISTIC, advised_actions, play_out
from trigon_agents.policies.network import PolicyNetwork
from trigon_env.engine.knowledge import reshuffle
from trigon_env.engine.state import POSITION, POSITION_SIZE, Array
from trigon_env.engine.streams import random_bits
from trigon_env.engine.useful import MAX_MOVES
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.observations.compact import positions_from
from trigon_train.training.methods.supervised import Choices, Supervised
from trigon_train.training.settings import PlayoutsStage

# Playouts go to the moves that the network is unsure of; the others get an occasional check.
_ALWAYS_TRIED = 0.05
_CHECK = 0.01
_RESHUFFLES_IN_A_CALL = 2048  # Ctrl-C is heard only between calls.


class Playouts(Supervised):
    def __init__(self, stage: PlayoutsStage, network: PolicyNetwork, mode: str) -> None:
        super().__init__(stage, network, mode)
        self._settings = stage

    def loss(self, log_chances: Tensor, labels: Tensor) -> Tensor:
        return log_chances.softmax(dim=1) * (self._settings.entropy * log_chances - labels)

    def label(self, choices: Choices, seed: int) -> tuple[Array, Array]:
        luck = np.random.default_rng(seed).random(choices.masks.shape, np.float32)
        tried = choices.masks & (luck < choices.chances / _ALWAYS_TRIED + _CHECK)
        positions = positions_from(choices.observations, self.model.rules)
        advised, settings = advised_actions(positions, HEURISTIC), self._settings
        if settings.caution:
            rows = np.arange(len(tried))
            tried[rows, advised] = choices.masks[rows, advised]
        values = np.zeros(tried.shape, np.float32)
        reshuffles, caution = settings.reshuffles, settings.caution
        size = _RESHUFFLES_IN_A_CALL // reshuffles
        for first in range(0, len(tried), size):
            last = min(first + size, len(tried))
            _value_moves(positions, first, last, tried, advised, reshuffles, caution, seed, values)
        return tried, values


@kernel(entry=True, allocates=True)
def _value_moves(
    positions: Array,
    first: int,
    last: int,
    masks: Array,
    advised: Array,
    reshuffles: int,
    caution: float,
    seed: int,
    values: Array,
) -> None:
    """Each move's mean result, less `caution` times its mean distance from the advised move's."""
    trial, room = np.empty(1, POSITION), np.empty(MAX_MOVES, np.int64)
    moves, results = np.empty(masks.shape[1], np.int64), np.zeros(masks.shape[1])
    for row in range(first, last):
        charge = caution * masks[row, advised[row]]  # Useful mode may not offer that move.
        position, count = positions[row], 0
        for action in range(masks.shape[1]):
            if masks[row, action]:
                moves[count] = action
                count += 1
        for deal in range(reshuffles if count > 1 else 0):
            reshuffle(position, random_bits(seed, row * reshuffles + deal))
            for move in moves[:count]:
                copy_bytes(trial[0], position, POSITION_SIZE)
                results[move] = play_out(trial[0], move, room)
            for move in moves[:count]:
                risk = abs(results[move] - results[advised[row]])
                values[row, move] += (results[move] - charge * risk) / reshuffles
