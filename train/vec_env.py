"""The vector environment as a Stable-Baselines3 VecEnv."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from trigon_env.checks import seed_number
from trigon_env.engine.state import Array
from trigon_env.rules import Rules
from trigon_env.vector.env import TrigonVectorEnv

Info = dict[str, Any]


class TrigonVecEnv(VecEnv):
    """Takes the keywords of `gym.make_vec`, but for `autoreset_mode`. MaskablePPO runs on it."""

    def __init__(self, num_envs: int, game: str | Rules = "trigon", **keywords: Any) -> None:
        self.games = TrigonVectorEnv(
            num_envs, game, autoreset_mode=AutoresetMode.SAME_STEP, **keywords
        )
        super().__init__(
            self.games.num_envs, self.games.single_observation_space, self.games.single_action_space
        )
        self._next_seed: int | None = None
        self._actions: Array | None = None

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """One seed for all games: with SB3's `seed + i`, neighbouring seeds would share deals."""
        self._next_seed = None if seed is None else seed_number(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> Array:
        keys = {key for options in self._options for key in options}
        if any(options.keys() != keys for options in self._options):
            raise ValueError("every game needs the same reset option")
        options = {key: [each[key] for each in self._options] for key in keys}
        observations, info = self.games.reset(seed=self._next_seed, options=options)
        self._next_seed = None
        self._reset_options()
        self.reset_infos = _rows(info, slice(None))
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.games.step(self._actions)
        ended = terminated | truncated
        infos = _rows(info, slice(None))
        if len(rows := np.flatnonzero(ended)):
            cut_off = (truncated & ~terminated).tolist()
            for row, final in zip(rows.tolist(), _rows(info["final_info"], rows), strict=True):
                self.reset_infos[row], infos[row] = infos[row], final
                final["terminal_observation"] = info["final_obs"][row]
                final["TimeLimit.truncated"] = cut_off[row]
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        return self.games.action_masks()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        own = attr_name in ("observation_space", "action_space")
        value = getattr(self if own else self.games, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: these games are not separate objects")

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"env_method offers action_masks and render, not {method_name}")
        results = getattr(self.games, method_name)(*arguments, **keywords)
        return [None if results is None else results[row] for row in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.env_method("render")

    def close(self) -> None:
        self.games.close()


def _rows(info: Info, rows: Array | slice) -> list[Info]:
    """One dict a game. The masks are left out: SB3 asks for them through `action_masks`."""
    columns = [info[key][rows].tolist() for key in ("deal", "foundation", "is_success", "illegal")]
    return [
        {"deal": deal, "foundation": banked, "is_success": won, "illegal": illegal}
        for deal, banked, won, illegal in zip(*columns, strict=True)
    ]
