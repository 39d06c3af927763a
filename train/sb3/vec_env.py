"""The vector environment as a Stable-Baselines3 VecEnv."""

import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from trigon_env import Positions, Rules, TrigonVectorEnv
from trigon_env.engine.state import Array
from trigon_env.envs.arguments import checked_seed, own_options, require_one_a_game

Info = dict[str, Any]

_NUMBERS = ("deal", "foundation", "is_success", "illegal")


class TrigonVecEnv(VecEnv):
    """Takes the keywords of `gym.make_vec`, but for `autoreset_mode`. MaskablePPO runs on it."""

    def __init__(self, num_envs: int, game: str | Rules = "trigon", **keywords: Any) -> None:
        self.games = games = TrigonVectorEnv(
            num_envs, game, autoreset_mode=AutoresetMode.SAME_STEP, **keywords
        )
        super().__init__(games.num_envs, games.single_observation_space, games.single_action_space)
        self.metadata = games.metadata
        self.actions: Array | None = None
        self._next_seed: int | None = None

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """One seed for all games: with SB3's `seed + i`, neighbouring seeds would share deals."""
        if seed is None:  # From NumPy's global generator, as SB3 draws it.
            seed = int(np.random.randint(0, np.iinfo(np.uint32).max, dtype=np.uint32))
        self._next_seed = checked_seed(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> Array:
        observations, info = self.games.reset(seed=self._next_seed, options=self._merged_options())
        self._next_seed = None
        self._reset_options()
        self.reset_infos = _rows(info, slice(None))
        return observations

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.games.step(self.actions)
        ended = terminated | truncated
        infos = _rows(info, slice(None))
        for each in infos:
            each["TimeLimit.truncated"] = False
        if len(rows := np.flatnonzero(ended)):
            finals = _rows(info["final_info"], rows)
            for row, final, fresh in zip(rows.tolist(), finals, _rows(info, rows), strict=True):
                final["TimeLimit.truncated"] = not terminated[row]
                final["terminal_observation"] = info["final_obs"][row]
                infos[row], self.reset_infos[row] = final, fresh
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        return self.games.action_masks()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks" or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [self.games.each_game.get(attr_name, row) for row in self._games_at(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        rows = self._games_at(indices)
        self.games.each_game.set(attr_name, rows, [value] * len(rows))

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if indices is None and method_name in ("action_masks", "render"):
            return list(getattr(self.games, method_name)(*arguments, **keywords))
        if indices is None and method_name == "set_deals":
            self.games.set_deals(*arguments, **keywords)
            return [None] * self.num_envs
        return [method(*arguments, **keywords) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False] * len(self._games_at(indices))

    def get_images(self) -> Sequence[Array | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(
                f"images need render_mode 'rgb_array', not {self.render_mode!r}", stacklevel=2
            )
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        self.games.close()

    def _games_at(self, indices: VecEnvIndices) -> list[int]:
        rows = range(self.num_envs)
        return [rows[index] for index in self._get_indices(indices)]

    def _merged_options(self) -> Info:
        """From SB3's dict for each game to a list for each option, with None for no value."""
        require_one_a_game("set_options", self._options, self.num_envs)
        chosen = [own_options(each) for each in self._options]
        keys = {key for each in chosen for key in each} - {"reset_mask"}
        options: Info = {key: [each.get(key) for each in chosen] for key in keys}
        if batches := options.get("positions"):
            is_one = all(batch is batches[0] for batch in batches)
            options["positions"] = batches[0] if is_one else Positions.concatenate(batches)
        return options


def _rows(info: Info, rows: Array | slice) -> list[Info]:
    """One dict a game."""
    columns = [info["action_mask"][rows], *(info[key][rows].tolist() for key in _NUMBERS)]
    return [
        {"action_mask": mask, "deal": deal, "foundation": banked, "is_success": won, "illegal": bad}
        for mask, deal, banked, won, bad in zip(*columns, strict=True)
    ]
