"""The vector environment as a Stable-Baselines3 VecEnv."""

import re
import time
import warnings
from collections.abc import Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from trigon_env import Positions, TrigonVectorEnv
from trigon_env.engine.state import Array
from trigon_env.envs.arguments import checked_seed, own_options, require_one_a_game
from trigon_env.envs.options import Games

Info = dict[str, Any]

_NUMBERS = ("deal", "foundation", "is_success", "illegal")
_FOR_ALL_GAMES = ("set_deals", "close")
_RESTARTS = ("reset", "restore_position", "restore_observation")


class TrigonVecEnv(VecEnv):
    """Takes a game, a list of games or an id, and the keywords of `gym.make_vec`.

    MaskablePPO runs on it. As under SB3's `Monitor`, a game's last info has the key "episode".
    """

    def __init__(self, num_envs: int, game: Games = "trigon", **keywords: Any) -> None:
        self.games = games = _vector_env(num_envs, game, keywords)
        super().__init__(games.num_envs, games.single_observation_space, games.single_action_space)
        self.metadata = games.metadata
        self.actions: Array | None = None
        self._next_seed: int | None = None
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._began = time.time()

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
        self._start_episodes(slice(None))
        self.reset_infos = _rows(info, slice(None))
        return observations

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.games.step(self.actions)
        ended = terminated | truncated
        self._returns += rewards
        self._lengths += 1
        infos = _rows(info, slice(None))
        for each in infos:
            each["TimeLimit.truncated"] = False
        if len(rows := np.flatnonzero(ended)):
            seconds = round(time.time() - self._began, 6)
            finals = _rows(info["final_info"], rows)
            for row, final, fresh in zip(rows.tolist(), finals, _rows(info, rows), strict=True):
                final["TimeLimit.truncated"] = not terminated[row]
                final["terminal_observation"] = info["final_obs"][row]
                paid, steps = round(self._returns.item(row), 6), self._lengths.item(row)
                final["episode"] = {"r": paid, "l": steps, "t": seconds}
                infos[row], self.reset_infos[row] = final, fresh
            self._start_episodes(rows)
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        return self.games.action_masks()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks" or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._games_at(indices)
        if attr_name in _FOR_ALL_GAMES and 0 < len(set(rows)) < self.num_envs:
            raise ValueError(
                f"{attr_name} acts on all {self.num_envs} games at once: give it no indices"
            )
        return [self.games.each_game.get(attr_name, row) for row in rows]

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
        rows = self._games_at(indices)
        answers = [method(*arguments, **keywords) for method in self.get_attr(method_name, rows)]
        if method_name in _RESTARTS:
            self._start_episodes(rows)
        return answers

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

    def _start_episodes(self, rows: Array | slice | list[int]) -> None:
        self._returns[rows] = self._lengths[rows] = 0

    def _games_at(self, indices: VecEnvIndices) -> list[int]:
        rows = range(self.num_envs)
        return [rows[index] for index in self._get_indices(indices)]

    def _merged_options(self) -> Info:
        """From SB3's dict for each game to a list for each option, with None for no value."""
        require_one_a_game("set_options", self._options, self.num_envs)
        has_list = self.games.in_play.options.has_list
        chosen = [own_options(each, has_list) for each in self._options]
        keys = {key for each in chosen for key in each} - {"reset_mask"}
        options: Info = {key: [each.get(key) for each in chosen] for key in keys}
        if batches := options.get("positions"):
            is_one = all(batch is batches[0] for batch in batches)
            options["positions"] = batches[0] if is_one else Positions.concatenate(batches)
        return options


def _vector_env(num_envs: int, game: Games, keywords: Info) -> TrigonVectorEnv:
    if "autoreset_mode" in keywords:
        raise TypeError("TrigonVecEnv takes no autoreset_mode: SB3 resets in a game's last step")
    keywords = keywords | {"autoreset_mode": AutoresetMode.SAME_STEP}
    if not (isinstance(game, str) and re.search(r"-v\d+$", game)):
        return TrigonVectorEnv(num_envs, game, **keywords)
    if not str(gym.spec(game.rpartition(":")[2]).vector_entry_point).startswith("trigon_env"):
        raise ValueError(f"{game} is not an id of trigon-env")
    return cast(TrigonVectorEnv, gym.make_vec(game, num_envs, "vector_entry_point", **keywords))


def _rows(info: Info, rows: Array | slice) -> list[Info]:
    """One dict a game."""
    columns = [info["action_mask"][rows], *(info[key][rows].tolist() for key in _NUMBERS)]
    infos = [
        {"action_mask": mask, "deal": deal, "foundation": banked, "is_success": won, "illegal": bad}
        for mask, deal, banked, won, bad in zip(*columns, strict=True)
    ]
    if "game" in info:
        for each, game in zip(infos, info["game"][rows].tolist(), strict=True):
            each["game"] = game
    return infos
