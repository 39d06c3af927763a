"""An environment's games, opened to this project's other packages. Not for users' programs."""

from collections.abc import Mapping

import numpy as np

from trigon_env.engine.state import OBSERVATION_SIZE, Array
from trigon_env.observation import positions_from
from trigon_env.options import Options

# What changes in play, apart from the observation. The rest follows from the keywords.
_POSITION_FIELDS = ("deck", "moves_made")
_EPISODE_FIELDS = ("deal", "steps", "stream", "deals_drawn", "phase", "paid")


class GamesInPlay:
    """`env.in_play`. Its arrays have one row a game, and are views that the next step changes."""

    def __init__(self, options: Options, count: int) -> None:
        self._rules = options.rules
        self.episodes = options.blank_episodes(count)

    def __len__(self) -> int:
        return len(self.episodes)

    @property
    def true_positions(self) -> Array:
        """With the hidden cards: for a critic or for shaping, never for a policy."""
        return self.episodes["position"]

    @property
    def deals(self) -> Array:
        return self.episodes["deal"]

    @property
    def moves_made(self) -> Array:
        """Plain moves: draws, and those that the environment made, included."""
        return self.true_positions["moves_made"]

    def observations(self) -> Array:
        """A copy, and compact whatever the environment shows."""
        as_bytes = self.episodes.view(np.uint8).reshape(len(self), self.episodes.itemsize)
        return as_bytes[:, :OBSERVATION_SIZE].copy()

    def keep(self, rows: Array) -> None:
        """Drop the other games, so that a few long ones do not cost a whole batch each step."""
        self.episodes = self.episodes[rows]

    def to_arrays(self) -> dict[str, Array]:
        """Copies that mean the same however a later version lays out its records."""
        return {
            "observation": self.observations(),
            **{name: self.true_positions[name].copy() for name in _POSITION_FIELDS},
            **{name: self.episodes[name].copy() for name in _EPISODE_FIELDS},
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take up `to_arrays` of as many games, from an environment with the same keywords."""
        episodes = self.episodes.copy()
        episodes["position"] = positions_from(arrays["observation"], self._rules)
        for name in _POSITION_FIELDS:
            episodes["position"][name] = arrays[name]
        for name in _EPISODE_FIELDS:
            episodes[name] = arrays[name]
        self.episodes[:] = episodes
