"""The keywords, seeds and reset options that the single and the vector environment share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from trigon_env.card_planes import planes_space
from trigon_env.checks import brief, one_of, true_or_false
from trigon_env.engine.state import Array
from trigon_env.episode import EPISODE, GIVEN_DECK, WinnableOnly
from trigon_env.layouts import deal_number, deck_of
from trigon_env.observation import observation_space
from trigon_env.pysol import pysol_layout
from trigon_env.rules import Rules, blank_positions

MODES = ("full", "decisions", "useful")
OBSERVATIONS = ("compact", "planes")
RENDER_MODES = ["ansi", "rgb_array", "human"]
SPLITS = {
    "train": range(2**62, 2**63),
    "validation": range(2**40, 2**41),
    "test": range(2**40),
}


@dataclass(frozen=True)
class Options:
    rules: Rules
    mode: str
    reward: str
    split: str
    winnable_only: bool
    illegal: str
    render_mode: str | None
    observation: str = "compact"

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
                f"{self.rules.name} is not one"
            )

    @property
    def deal_filter(self) -> WinnableOnly:
        return True if self.winnable_only else None

    @property
    def shows_planes(self) -> bool:
        return self.observation == "planes"

    def observation_space(self) -> spaces.Box:
        return planes_space() if self.shows_planes else observation_space(self.rules)

    def blank_episodes(self, count: int) -> Array:
        episodes = np.zeros(count, EPISODE)
        episodes["position"] = blank_positions(self.rules)
        episodes["first_deal"] = SPLITS[self.split].start
        episodes["deal_bits"] = len(SPLITS[self.split]) - 1
        episodes["mode"] = MODES.index(self.mode)
        episodes["pays_for_win"] = self.reward == "win"
        return episodes


def streams_for(seed: int | None, count: int) -> Array:
    """One random stream a game. Neighbouring seeds share none, unlike `seed + i`."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64).view(np.int64)


def chosen_deal(options: object, others: tuple[str, ...] = ()) -> tuple[str, Any] | None:
    """The one key of the reset options that names a deal, with its value."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise TypeError(f"options must be a mapping, not {brief(options)}")
    for key in options:
        one_of("reset option", key, ("deal", "pysol", "layout", *others))
    keys = [key for key in options if key not in others]
    if len(keys) > 1:
        raise ValueError(f"give one of deal, pysol and layout, not {' and '.join(keys)}")
    return (keys[0], options[keys[0]]) if keys else None


def number_and_deck(kind: str, value: Any) -> tuple[int, Array | None]:
    if kind == "deal":
        return deal_number(value), None
    if kind == "pysol":
        value = pysol_layout(value)
    return GIVEN_DECK, deck_of(value)
