"""Labels from playing out every alternative of a choice on the same reshuffled deals.

Comparing moves on one deal cancels the luck of the deal, which is most of PPO's noise.
"""

import numpy as np

from trigon_agents.advice import play_out
from trigon_agents.learned.network import PolicyNetwork
from trigon_agents.search import worth
from trigon_agents.useful_moves import MAX_MOVES, useful_masks
from trigon_env.engine.compiler import kernel
from trigon_env.engine.intrinsics import copy_bytes
from trigon_env.engine.knowledge import reshuffle
from trigon_env.engine.state import POSITION, POSITION_SIZE, Array
from trigon_env.engine.streams import random_bits
from trigon_env.observation import positions_from
from trigon_train.methods.supervised import Supervised
from trigon_train.settings import PlayoutsStage


class Playouts(Supervised):
    def __init__(self, stage: PlayoutsStage, network: PolicyNetwork, mode: str) -> None:
        super().__init__(stage, network, mode)
        self._reshuffles = stage.reshuffles

    def labels(self, observations: Array, masks: Array, deals: Array, seed: int) -> Array:
        positions = positions_from(observations, self.model.rules)
        if self.model.settings.useful_moves_only:
            masks = useful_masks(positions, masks)
        weights = np.zeros(masks.shape, np.float32)
        _leads_over_worst(positions, masks, self._reshuffles, seed, weights)
        return weights


@kernel(entry=True, allocates=True)
def _leads_over_worst(
    positions: Array, masks: Array, reshuffles: int, seed: int, weights: Array
) -> None:
    trial, room = np.empty(1, POSITION), np.empty(MAX_MOVES, np.int64)
    moves, totals = np.empty(masks.shape[1], np.int64), np.empty(masks.shape[1])
    for row in range(len(positions)):
        count = 0
        for action in range(masks.shape[1]):
            if masks[row, action]:
                moves[count], totals[count] = action, 0.0
                count += 1
        for deal in range(reshuffles if count > 1 else 0):
            reshuffle(positions[row], random_bits(seed, row * reshuffles + deal))
            for index in range(count):
                copy_bytes(trial[0], positions[row], POSITION_SIZE)
                play_out(trial[0], moves[index], room)
                totals[index] += worth(trial[0])
        worst = totals[0]
        for index in range(count):
            worst = min(worst, totals[index])
        for index in range(count):
            weights[row, moves[index]] = (totals[index] - worst) / reshuffles
