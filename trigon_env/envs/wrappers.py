"""A wrapper for libraries that look for the action mask in the observation."""

from contextlib import closing
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from trigon_env.checks import one_of
from trigon_env.engine.state import Array
from trigon_env.envs.single import Info

MaskedObservation = dict[str, Array]


class _Convention(NamedTuple):
    observation_key: str
    observation_type: type[Any] | None  # None keeps the environment's own type.
    mask_key: str
    mask_type: type[Any]

    def space(self, inner: gym.Space[Any], actions: gym.Space[Any]) -> spaces.Dict:
        if not isinstance(inner, spaces.Box) or not isinstance(actions, spaces.Discrete):
            raise TypeError(
                "MaskInObservation needs Box observations and Discrete actions, "
                f"not {type(inner).__name__} and {type(actions).__name__}"
            )
        dtype: Any = self.observation_type or inner.dtype
        shown = spaces.Box(inner.low.astype(dtype), inner.high.astype(dtype), dtype=dtype)
        mask = spaces.Box(0, 1, (int(actions.n),), self.mask_type)
        return spaces.Dict({self.observation_key: shown, self.mask_key: mask})

    def joined(self, observation: Array, mask: Array, space: Any) -> MaskedObservation:
        dtype = space[self.observation_key].dtype
        return {
            self.observation_key: observation.astype(dtype, copy=False),
            self.mask_key: np.array(mask, self.mask_type),
        }


# The stock networks of TorchRL and RLlib do not cast their input; Tianshou's do.
_CONVENTIONS = {
    "torchrl": _Convention("observation", np.float32, "action_mask", np.bool_),
    "tianshou": _Convention("obs", None, "mask", np.bool_),
    "rllib": _Convention("observations", np.float32, "action_mask", np.float32),
}


def _convention(library: str) -> _Convention:
    return _CONVENTIONS[one_of("library", library, [*_CONVENTIONS])]


def _masking_wrapper(env: Any) -> Any:
    """The outermost wrapper that has masks of its own, or None."""
    while isinstance(env, gym.Wrapper | VectorWrapper):
        if hasattr(env, "action_masks"):
            return env
        env = env.env
    return None


def _games_have_masking_wrappers(envs: VectorEnv[Any, Any, Any]) -> bool:
    if isinstance(envs, AsyncVectorEnv):  # Its games are in other processes.
        with closing(envs.env_fns[0]()) as game:
            return _masking_wrapper(game) is not None
    return isinstance(envs, SyncVectorEnv) and any(map(_masking_wrapper, envs.envs))


class _OrForVectors:
    """A class of its own, so that `help` shows the arguments of `__init__`."""

    # Copying and unpickling call this with no arguments.
    def __new__(cls, env: Any = None, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(env, VectorEnv):
            return _MasksInObservations(env, *arguments, **keywords)
        return super().__new__(cls)


class MaskInObservation(_OrForVectors, gym.Wrapper[Any, Any, Array, Any], RecordConstructorArgs):
    """Makes the observation a Dict of itself and the mask, as `library` expects them.

    `library` is "torchrl", "tianshou" or "rllib". docs/libraries.md lists the keys and types.
    The mask is that of the outermost wrapper with an `action_masks`, or else the info's.
    Around a Gymnasium vector environment, the result is a `VectorWrapper`.
    """

    def __init__(self, env: gym.Env[Array, Any] | VectorEnv[Any, Any, Any], library: str) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(
                "MaskInObservation wraps a Gymnasium environment or vector environment, "
                f"not a {type(env).__name__}"
            )
        self._convention = _convention(library)
        space = self._convention.space(env.observation_space, env.action_space)
        RecordConstructorArgs.__init__(self, library=library)
        gym.Wrapper.__init__(self, env)
        self.observation_space = space
        self._masker = _masking_wrapper(env)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[MaskedObservation, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._with_mask(observation, info), info

    def step(self, action: Any) -> tuple[MaskedObservation, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._with_mask(observation, info), reward, terminated, truncated, info

    def _with_mask(self, observation: Array, info: Info) -> MaskedObservation:
        mask = info["action_mask"] if self._masker is None else self._masker.action_masks()
        return self._convention.joined(observation, mask, self.observation_space)


class _MasksInObservations(VectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], library: str) -> None:
        super().__init__(env)
        self._convention = _convention(library)
        self._space = self._convention.space(env.single_observation_space, env.single_action_space)
        self.single_observation_space = self._space
        self.observation_space = batch_space(self._space, env.num_envs)
        self._masker = _masking_wrapper(env)
        self._asks_games = self._masker is None and _games_have_masking_wrappers(env.unwrapped)
        mask_shape = self._space[self._convention.mask_key].shape
        self._masks = np.zeros((env.num_envs, *(mask_shape or ())), np.int8)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Any]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._with_masks(observations, info), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        shown = self._with_masks(observations, info)
        return shown, rewards, terminated, truncated, self._with_final_masks(info)

    def _with_masks(self, observations: Array, info: Info | list[Info]) -> MaskedObservation:
        if self._masker is not None:
            self._masks[:] = self._masker.action_masks()
        elif self._asks_games:
            self._masks[:] = self.env.unwrapped.call("action_masks")  # type: ignore[attr-defined]
        # After a reset of some games, the info has no masks for the others.
        elif isinstance(info, list):  # From DictInfoToList.
            self._masks[:] = [
                each.get("action_mask", kept) for each, kept in zip(info, self._masks, strict=True)
            ]
        else:
            np.copyto(self._masks, info["action_mask"], "unsafe", info["_action_mask"][:, None])
        return self._convention.joined(observations, self._masks, self._space)

    def _with_final_masks(self, info: Info | list[Info]) -> Info | list[Info]:
        """A game that has been dealt anew can no longer be asked, so these are the info's."""
        if isinstance(info, list):
            return [each | self._final_of_one(each) for each in info]
        if "final_obs" not in info:
            return info
        finals, masks = info["final_obs"].copy(), info["final_info"]["action_mask"]
        for row in np.flatnonzero(info["_final_obs"]):
            finals[row] = self._convention.joined(finals[row], masks[row], self._space)
        return info | {"final_obs": finals}

    def _final_of_one(self, info: Info) -> Info:
        if "final_obs" not in info:
            return {}
        mask = info["final_info"]["action_mask"]
        return {"final_obs": self._convention.joined(info["final_obs"], mask, self._space)}
