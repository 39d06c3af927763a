"""Two aids for PPO that use the hidden cards. Neither reaches the policy's input."""

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import COLUMNS, OBSERVATION_SIZE, Array, deck_index
from trigon_env.jit.compiler import kernel
from trigon_env.solver.verdicts import DEFAULT_BUDGET, LOST, solve_positions
from trigon_train.sb3.vec_env import TrigonVecEnv

IN_UNSEEN_STOCK = COLUMNS


class Hindsight(VecEnvWrapper):
    """Appends where each hidden card lies, and may shape the reward by the solver's verdict.

    The shaping is a potential (Ng, Harada and Russell): 1 while the deal can still be won. It
    sums to a constant over a game, so it cannot be farmed, and it charges a blunder at once.
    """

    def __init__(self, adapter: TrigonVecEnv, shaping: bool, gamma: float) -> None:
        super().__init__(adapter, spaces.Box(0, 255, (OBSERVATION_SIZE + CARDS,), np.uint8))
        self._games, self._shaping, self._gamma = adapter.games, shaping, gamma
        self._winnable = np.zeros(self.num_envs, np.float32)
        self._spaces = np.zeros(self.num_envs, np.int8)

    def reset(self) -> Array:
        self.venv.reset()
        return self.current()

    def current(self) -> Array:
        self._update_verdicts(np.ones(self.num_envs, np.bool_))
        return self._with_hidden_cards(self._games.in_play.observations())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = self.venv.step_wait()
        before = self._winnable.copy()
        # Only a move into a space can lose a Trigon-like game.
        self._update_verdicts(ended | (self._spaces != 0))
        after = np.where(ended, np.float32(0), self._winnable)
        for row in np.flatnonzero(ended):
            last = infos[row]["terminal_observation"]
            infos[row]["terminal_observation"] = np.append(last, np.zeros(CARDS, np.uint8))
            if infos[row]["TimeLimit.truncated"]:
                after[row] = before[row]
        rewards = rewards + self._gamma * after - before
        return self._with_hidden_cards(np.asarray(observations)), rewards, ended, infos

    def _update_verdicts(self, rows: Array) -> None:
        if self._shaping:
            positions = self._games.in_play.true_positions
            verdicts = solve_positions(self._games.rules, positions[rows], DEFAULT_BUDGET)
            self._winnable[rows] = verdicts != LOST
            self._spaces = positions["spaces"].copy()

    def _with_hidden_cards(self, observations: Array) -> Array:
        places = np.zeros((self.num_envs, CARDS), np.uint8)
        _locate_hidden(self._games.in_play.true_positions, places)
        return np.hstack([observations, places])


@kernel(entry=True)
def _locate_hidden(positions: Array, places: Array) -> None:
    """A face-down card gets its depth, from 1 for the next to be turned."""
    for row in range(len(positions)):
        position = positions[row]
        for column in range(COLUMNS):
            for index in range(position.face_down[column]):
                card = position.deck[deck_index(column, index)]
                places[row, card] = position.face_down[column] - index
        for index in range(CARDS - position.unseen_stock, CARDS):
            places[row, position.deck[index]] = IN_UNSEEN_STOCK
