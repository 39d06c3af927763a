"""A Stable-Baselines3 model as an agent. Neither SB3 nor torch is imported until one is used."""

import inspect
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from trigon_agents.protocol import Agent, checked_masks
from trigon_env.checks import brief, one_of, seed_number, true_or_false
from trigon_env.engine.state import OBSERVATION_SIZE, Array
from trigon_env.envs.options import MODES
from trigon_env.observations.planes import SHAPE, planes
from trigon_env.rules import Rules, get_rules

_USUAL_MODE = "useful"


def from_sb3(
    model: Any,
    game: str | Rules = "trigon",
    mode: str | None = None,
    *,
    deterministic: bool = True,
    seed: int = 0,
) -> Agent:
    """An SB3 model or policy as an agent, on compact observations or planes as its space says.

    `mode` is the one that it was trained in: by default that of the model's environment, or
    "useful" if it has none. Unless `deterministic`, it plays by its probabilities, from `seed`.
    """
    if not all(hasattr(model, name) for name in ("predict", "observation_space", "action_space")):
        raise TypeError(f"from_sb3 takes a Stable-Baselines3 model, not {brief(model)}")
    if hasattr(getattr(model, "policy", model), "lstm_actor"):
        raise ValueError("from_sb3 keeps no state, so it cannot play a recurrent policy")
    mode = one_of("mode", _training_mode(model) if mode is None else mode, MODES)
    samples = not true_or_false("deterministic", deterministic)
    generator = np.random.default_rng(seed_number(seed)) if samples else None
    return _ModelAgent(model, get_rules(game), mode, generator)


def load_sb3(
    path: Path, game: Rules, seed: int, mode: str = _USUAL_MODE, deterministic: bool = True
) -> Agent:
    """Runs the code in the file. Only the policy is built, so the algorithm need not be named."""
    path.open("rb").close()
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged, or is not a Stable-Baselines3 model")

    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        saved: Any = load_from_zip_file(path, device="cpu")
        settings, weights, _ = saved
        spaces = settings["observation_space"], settings["action_space"]
        with torch.random.fork_rng(devices=[]):  # Loading must not use up a user's random numbers.
            policy = settings["policy_class"](*spaces, lambda _: 0.0, **settings["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(
            f"{path} could not be loaded as a Stable-Baselines3 model: "
            f"{type(error).__name__}: {error}"
        ) from error
    return from_sb3(policy, game, mode, deterministic=deterministic, seed=seed)


class _ModelAgent:
    def __init__(
        self, model: Any, rules: Rules, mode: str, generator: np.random.Generator | None
    ) -> None:
        shape = model.observation_space.shape
        if shape not in (SHAPE, (OBSERVATION_SIZE,)):
            raise ValueError(
                f"the model sees the shape {shape}, which is neither a compact observation, "
                f"{(OBSERVATION_SIZE,)}, nor planes, {SHAPE}"
            )
        if getattr(model.action_space, "n", None) != rules.action_count:
            raise ValueError(
                f"the model's actions are {model.action_space}, and {rules.name} has "
                f"{rules.action_count}: name the game that it was trained on"
            )
        self.mode = mode
        self._model, self._rules, self._generator = model, rules, generator
        self._sees_planes = shape == SHAPE
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()

    def act(self, observations: Array, masks: Array) -> Array:
        allowed = checked_masks(observations, masks, self._rules)
        if self._generator is None:
            return self._predict(observations, allowed)
        import torch

        with torch.random.fork_rng():
            torch.manual_seed(int(self._generator.integers(2**63)))
            return self._predict(observations, allowed)

    def _predict(self, observations: Array, allowed: Array) -> Array:
        if len(allowed) == 0:
            return np.zeros(0, np.int64)
        seen = planes(observations, self._rules) if self._sees_planes else observations
        if self._normalizer:
            seen = self._normalizer.normalize_obs(seen)
        masking = {"action_masks": allowed} if self._takes_masks else {}
        actions, _ = self._model.predict(seen, deterministic=self._generator is None, **masking)
        return np.asarray(actions)


def _training_mode(model: Any) -> str:
    with suppress(AttributeError):
        if (mode := model.get_env().get_attr("mode", 0)[0]) in MODES:
            return str(mode)
    return _USUAL_MODE
