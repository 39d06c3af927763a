"""The ids. A game's id has a step limit only in the modes whose games may go on for ever."""

from contextvars import ContextVar
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from trigon_env.envs.options import DEFAULT_STEP_LIMIT, MASKED_LIMIT, DefaultLimit
from trigon_env.envs.single import TrigonEnv
from trigon_env.envs.tasks import TASK_KEYWORDS
from trigon_env.rules import GAMES, environment_id

_just_made: ContextVar[TrigonEnv | None] = ContextVar("just_made", default=None)


def make_game(**keywords: Any) -> TrigonEnv:
    env = TrigonEnv(**keywords)
    _just_made.set(env if env.in_play.options.ends_by_itself else None)
    return env


make_game.metadata = TrigonEnv.metadata  # type: ignore[attr-defined]


class _GameSpec(EnvSpec):
    """`gym.make` tells an environment nothing of its step limit.

    But it makes the environment first, and then asks the spec, unless the user gave a limit.
    """

    @property
    def max_episode_steps(self) -> int | None:
        env = _just_made.get()
        _just_made.set(None)
        is_lifted = env is not None and not env.has_game and isinstance(self._limit, DefaultLimit)
        return None if is_lifted else self._limit

    @max_episode_steps.setter
    def max_episode_steps(self, limit: int | None) -> None:
        self._limit = limit


def register_ids() -> None:
    for game in GAMES:
        gym.registry[environment_id(game)] = _GameSpec(
            environment_id(game),
            entry_point="trigon_env.envs.registration:make_game",
            vector_entry_point="trigon_env:TrigonVectorEnv",
            max_episode_steps=DEFAULT_STEP_LIMIT,
            kwargs={"game": game},
        )
    for task, keywords in TASK_KEYWORDS.items():
        gym.register(
            task,
            entry_point="trigon_env:TrigonEnv",
            vector_entry_point="trigon_env.envs.vector:without_step_limit",
            kwargs={**keywords, "max_masked_steps": MASKED_LIMIT},
        )
