"""Whether a Stable-Baselines3 model was trained on our observations just as they are."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from trigon_env.checks import brief
from trigon_env.engine.state import OBSERVATION_SIZE, SHARED_ACTIONS, Array
from trigon_env.envs.tasks import ALL_MIXES, TASK_KEYWORDS
from trigon_env.observations.planes import (
    SHAPE,
    SHAPE_WITH_RULES,
    planes_of,
    planes_space,
)
from trigon_env.observations.reading import observation_kind, positions_shown
from trigon_env.rules import GAMES, Rules, get_rules

_HOW_TO_GIVE_WRAPPERS = (
    "Give an environment with the same wrappers and statistics: from_sb3(model, env=env) in "
    "Python, or sb3:FILE,env=module:factory as a name"
)
_ROWS_CHECKED = 32


def shown_by(model: Any) -> dict[str, Any]:
    """The keywords `observation` and `dtype` that give its observation space."""
    space = model.observation_space
    if isinstance(space, gym.spaces.Box):
        if space.shape == (OBSERVATION_SIZE,) and space.dtype == np.uint8:  # Its bounds vary.
            return {"observation": "compact"}
        low, high = (_untransposed(bound[None])[0] for bound in (space.low, space.high))
        if (kind := observation_kind(low)) != "compact" and low.ndim == len(SHAPE):
            dtype = "uint8" if space.dtype == np.uint8 else None
            ours = planes_space(kind == "planes_and_rules", dtype)
            if (low == ours.low).all() and (high == ours.high).all():
                return {"observation": kind, "dtype": dtype}
    raise ValueError(
        f"the model sees {brief(space)}, which no environment of trigon-env shows without a "
        f"wrapper. {_HOW_TO_GIVE_WRAPPERS}"
    )


def check_actions(model: Any, rules: Rules) -> None:
    if getattr(model.action_space, "n", None) not in (rules.action_count, SHARED_ACTIONS):
        raise ValueError(
            f"the model's actions are {model.action_space}, and {rules.name} has "
            f"{rules.action_count}: name the game that it was trained on"
        )


def check_saved(
    saved: Mapping[str, Any], rules: Rules, *, normalized: bool, must_hold_one: bool
) -> None:
    """A model keeps its last observations; under VecNormalize, the originals too.

    Loading it with an environment drops the former. Off-policy models always keep both.
    """
    last, original = saved.get("_last_obs"), saved.get("_last_original_obs")
    if normalized:
        last = original
    elif last is None and original is not None and "buffer_size" not in saved:
        raise ValueError(f"the model was trained under VecNormalize. {_HOW_TO_GIVE_WRAPPERS}")
    if last is None:
        if must_hold_one and saved.get("num_timesteps"):
            raise ValueError(
                "the model has kept no observation, so nothing tells what it was shown. "
                f"{_HOW_TO_GIVE_WRAPPERS}"
            )
    elif not _are_ours(last, rules):
        under = " under VecNormalize" if original is not None and _are_ours(original, rules) else ""
        raise ValueError(
            f"the model was trained{under} on observations that {rules.name} never shows: it had "
            f"a wrapper, or another game. {_HOW_TO_GIVE_WRAPPERS}"
        )


def _are_ours(observations: Any, rules: Rules) -> bool:
    """Each row may be of any game that a model could have met before it plays these rules."""
    if not isinstance(observations, np.ndarray):
        return False
    tasks = (each["game"] for task, each in TASK_KEYWORDS.items() if "Mixes" not in task)
    games = [rules, *GAMES.values(), *map(get_rules, tasks), *ALL_MIXES]
    rows = _untransposed(observations[:_ROWS_CHECKED])
    return all(any(_is_of(row[None], game) for game in games) for row in rows)


def _is_of(shown: Array, rules: Rules) -> bool:
    try:
        positions = positions_shown(shown, rules)
    except (ValueError, TypeError):
        return False
    if (kind := observation_kind(shown)) == "compact":
        return True
    dtype = "uint8" if shown.dtype == np.uint8 else None
    return np.array_equal(planes_of(positions, kind == "planes_and_rules", dtype), shown)


def _untransposed(batch: Array) -> Array:
    """SB3 takes planes of bytes for an image with its channels last, and moves those first."""
    if batch.ndim == 4 and (*batch.shape[2:], batch.shape[1]) in (SHAPE, SHAPE_WITH_RULES):
        return batch.transpose(0, 2, 3, 1)
    return batch
