"""The keywords that the single and the vector environment share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from trigon_env.checks import one_of, true_or_false
from trigon_env.engine.state import Array
from trigon_env.envs.episode import EPISODE
from trigon_env.observations.compact import observation_space
from trigon_env.observations.planes import planes_space
from trigon_env.rules import Rules, blank_positions, get_rules

MODES = ("full", "decisions", "useful")
OBSERVATIONS = ("compact", "planes")
RENDER_MODES = ("ansi", "rgb_array", "human")
SPLITS = {
    "train": range(2**62, 2**63),
    "validation": range(2**40, 2**41),
    "test": range(2**40),
}
STEP_LIMIT = 1000


@dataclass(frozen=True)
class Options:
    rules: Rules
    mode: str = "full"
    observation: str = "compact"
    reward: str = "foundation"
    split: str = "train"
    winnable_only: bool = False
    illegal: str = "ignore"
    render_mode: str | None = None

    def __post_init__(self) -> None:
        one_of("mode", self.mode, MODES)
        one_of("observation", self.observation, OBSERVATIONS)
        one_of("reward", self.reward, ("foundation", "win"))
        one_of("split", self.split, SPLITS)
        one_of("value for illegal", self.illegal, ("ignore", "raise"))
        if self.render_mode is not None:
            one_of("render_mode", self.render_mode, RENDER_MODES)
        if true_or_false("winnable_only", self.winnable_only) and not self.rules.trigon_like:
            raise ValueError(
                f"winnable_only needs a Trigon-like game, which is solved at once; "
                f"{self.rules.name} is not one, so list its winnable deals with deals=[...]"
            )

    def observation_space(self) -> spaces.Box:
        return planes_space() if self.observation == "planes" else observation_space(self.rules)

    def blank_episodes(self, count: int) -> Array:
        blank = np.zeros(1, EPISODE)
        blank["position"] = blank_positions(self.rules)
        blank["mode"] = MODES.index(self.mode)
        blank["pays_for_win"] = self.reward == "win"
        return blank.repeat(count)


def rules_from(game: str | Rules | Mapping[str, Any]) -> Rules:
    """Gymnasium writes a `Rules` into a spec's JSON as a mapping of its fields."""
    return Rules(**game) if isinstance(game, Mapping) else get_rules(game)


def default_metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": 4}


def streams_for(seed: int | None, count: int) -> Array:
    """One random stream a game. Neighbouring seeds share none, unlike `seed + i`."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64).view(np.int64)
