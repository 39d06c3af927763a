"""A wrapper for libraries that look for the action mask in the observation."""

from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from trigon_env.checks import one_of
from trigon_env.engine.state import Array
from trigon_env.envs.single import Info

MaskedObservation = dict[str, Array]


class _Convention(NamedTuple):
    observation_key: str
    observation_type: type[Any] | None  # None keeps the environment's own type.
    mask_key: str
    mask_type: type[Any]


# The stock networks of TorchRL and RLlib do not cast their input; Tianshou's do.
_CONVENTIONS = {
    "torchrl": _Convention("observation", np.float32, "action_mask", np.bool_),
    "tianshou": _Convention("obs", None, "mask", np.bool_),
    "rllib": _Convention("observations", np.float32, "action_mask", np.float32),
}


class MaskInObservation(gym.Wrapper[Any, Any, Array, Any], RecordConstructorArgs):
    """Makes the observation a Dict of itself and the mask, as `library` expects them.

    `library` is "torchrl", "tianshou" or "rllib". docs/libraries.md lists the keys and types.
    """

    def __init__(self, env: gym.Env[Array, Any], library: str) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(f"MaskInObservation wraps one environment, not a {type(env).__name__}")
        inner, actions = env.observation_space, env.action_space
        if not isinstance(inner, spaces.Box) or not isinstance(actions, spaces.Discrete):
            raise TypeError(
                "MaskInObservation needs Box observations and Discrete actions, "
                f"not {type(inner).__name__} and {type(actions).__name__}"
            )
        self._convention = convention = _CONVENTIONS[one_of("library", library, [*_CONVENTIONS])]
        RecordConstructorArgs.__init__(self, library=library)
        gym.Wrapper.__init__(self, env)
        dtype: Any = convention.observation_type or inner.dtype
        self._observation_type = dtype
        self.observation_space = spaces.Dict(
            {
                convention.observation_key: spaces.Box(
                    inner.low.astype(dtype), inner.high.astype(dtype), dtype=dtype
                ),
                convention.mask_key: spaces.Box(0, 1, (int(actions.n),), convention.mask_type),
            }
        )

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[MaskedObservation, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._with_mask(observation, info), info

    def step(self, action: Any) -> tuple[MaskedObservation, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._with_mask(observation, info), reward, terminated, truncated, info

    def _with_mask(self, observation: Array, info: Info) -> MaskedObservation:
        convention = self._convention
        return {
            convention.observation_key: observation.astype(self._observation_type, copy=False),
            convention.mask_key: info["action_mask"].astype(convention.mask_type),
        }
