"""The layers of a user's environment, and one way to reach its games under any library."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from trigon_env.checks import brief
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.single import TrigonEnv
from trigon_env.envs.vector import TrigonVectorEnv

# These write files or draw, so they are passed by.
RECORDERS = {"Monitor", "VecMonitor", "RecordVideo", "VecVideoRecorder", "HumanRendering"}

_LIBRARIES = ("gymnasium", "stable_baselines3", "trigon_env", "trigon_train")
_INNER_ATTRIBUTES = ("venv", "env", "envs", "games")


class NoGamesError(ValueError):
    """An environment has no games of ours that can be played."""


def library_name(layer: object) -> str:
    """The name of a library's own class, and nothing for a user's."""
    return type(layer).__name__ if type(layer).__module__.startswith(_LIBRARIES) else ""


def is_sb3(envs: object) -> bool:
    return hasattr(type(envs), "env_method")


def is_environment(cls: type) -> bool:
    return issubclass(cls, gym.Env | VectorEnv) or hasattr(cls, "env_method")


class Layers:
    """Of a Gymnasium environment or vector environment, or of an SB3 VecEnv."""

    def __init__(self, envs: Any) -> None:
        if not is_environment(type(envs)):
            raise TypeError(
                "envs must be a Gymnasium vector environment or an SB3 VecEnv, or a function that "
                f"makes one, not {brief(envs)}"
            )
        if isinstance(single := envs, gym.Env):
            envs = SyncVectorEnv([lambda: single])
        self.outermost = envs
        self.all = list(_layers_of(envs))  # The outermost first; none from other processes.
        self._batched = [layer for layer in self.all if not isinstance(layer, gym.Env)]
        self._own = [layer for layer in self.all if isinstance(layer, TrigonEnv | TrigonVectorEnv)]
        self.in_processes = _in_processes(self._batched[-1])
        if self.in_processes and self._batched[-1].closed:
            raise NoGamesError(f"the {type(self._batched[-1]).__name__} is closed")
        if self.in_processes and not all("<TrigonEnv" in each for each in self.call("__str__")):
            raise NoGamesError("the environment does not end in one of trigon-env")

    def call(self, method: str) -> Sequence[Any]:
        """What the outermost layer that has this method returns for each game."""
        inner = self._batched[-1]
        answers: Sequence[Any] = inner.env_method(method) if is_sb3(inner) else inner.call(method)
        return answers

    def games(self) -> list[GamesInPlay]:
        """Of each environment of ours."""
        return self._get("in_play")

    def tapes(self) -> list[Any]:
        return self._get("tape")

    def put_tapes(self, tapes: list[Any]) -> None:
        inner = self._batched[-1]
        if not self.in_processes:
            for env, tape in zip(self._own, tapes, strict=True):
                env.tape = tape
        elif is_sb3(inner):
            for row, tape in enumerate(tapes):
                inner.env_method("set_wrapper_attr", "tape", tape, indices=row)
        else:
            inner.set_attr("tape", tapes)

    def masks(self) -> Any:
        """From the outermost `action_masks()`."""
        for layer in self._batched:
            if _has_masks(layer):
                return np.array(layer.action_masks()) != 0
            if is_sb3(layer) and not library_name(layer) and "env_method" in vars(type(layer)):
                return np.array(layer.env_method("action_masks")) != 0
        return np.array(self.call("action_masks")) != 0

    def has_masks_of_its_own(self) -> bool:
        """Whether a wrapper may have an `action_masks()`."""
        wrappers = (layer for layer in self.all if layer not in self._own)
        return self.in_processes or any(map(_has_masks, wrappers))

    def hold_still(self) -> None:
        """No running statistic moves from now on, and nothing is recorded."""
        for layer in self.all:
            if library_name(layer) in RECORDERS:
                for method in ("reset", "step", "step_wait"):
                    setattr(layer, method, getattr(_inner(layer), method, None))
            if "update_running_mean" in dir(layer):
                layer.update_running_mean = False
            if {"norm_obs", "training"} <= vars(layer).keys():  # SB3's VecNormalize.
                layer.training = False
        if self.in_processes and is_sb3(inner := self._batched[-1]):
            inner.env_method("set_wrapper_attr", "update_running_mean", False)
        elif self.in_processes:
            self._batched[-1].set_attr("update_running_mean", False)

    def _get(self, name: str) -> list[Any]:
        if self.in_processes:
            return list(self._batched[-1].get_attr(name))
        return [getattr(env, name) for env in self._own]


def _layers_of(layer: Any) -> Iterator[Any]:
    yield layer
    if not isinstance(layer, TrigonEnv | TrigonVectorEnv) and not _in_processes(layer):
        inner = _inner(layer)
        for each in inner if isinstance(inner, list) else [inner]:
            yield from _layers_of(each)


def _inner(layer: Any) -> Any:
    attributes = getattr(layer, "__dict__", {})
    for name in _INNER_ATTRIBUTES:
        if attributes.get(name) is not None:
            return attributes[name]
    raise NoGamesError(
        f"the environment ends in a {type(layer).__name__}, not in one of trigon-env"
    )


def _in_processes(layer: Any) -> bool:
    return isinstance(layer, AsyncVectorEnv) or (is_sb3(layer) and "remotes" in vars(layer))


def _has_masks(layer: Any) -> bool:
    """Itself, and not by passing the question inward."""
    return inspect.getattr_static(layer, "action_masks", None) is not None
