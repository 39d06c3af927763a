"""The vector environment, opened as far as a trainer needs."""

import zlib

import numpy as np

from trigon_env.engine.state import Array
from trigon_env.episode import EPISODE
from trigon_env.vector.env import TrigonVectorEnv

# Names the layout of an episode in memory, which a later version may change.
EPISODE_LAYOUT = zlib.crc32(repr(EPISODE).encode())


class TrainingGames(TrigonVectorEnv):
    def current(self) -> tuple[Array, Array]:
        """The observations, and the masks as bools."""
        observations, masks, _, _ = self._show()
        return observations, masks.view(np.bool_)

    def deals(self) -> Array:
        return self._episodes["deal"]

    def true_positions(self) -> Array:
        """With the hidden cards: for a critic or for shaping, never for a policy."""
        return self._episodes["position"]

    def as_bytes(self) -> Array:
        """Writing to these bytes restores games that were saved under the same EPISODE_LAYOUT."""
        return self._episodes.view(np.uint8)
