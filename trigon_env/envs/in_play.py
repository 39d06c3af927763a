"""An environment's games, opened to this project's other packages. Not for users' programs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trigon_env.engine.knowledge import reshuffle
from trigon_env.engine.menus import write_mask
from trigon_env.engine.state import OBSERVATION_SIZE, POSITION_SIZE, Array
from trigon_env.envs.episode import GIVEN_DECK, restore_menu, resume_one
from trigon_env.envs.options import Options
from trigon_env.jit.compiler import kernel
from trigon_env.observations.compact import positions_from
from trigon_env.observations.planes import SHAPE, planes_of, positions_from_planes

# What changes in play, apart from the observation. The rest follows from the keywords.
_POSITION_FIELDS = ("deck", "moves_made")
_EPISODE_FIELDS = ("deal", "steps", "stream", "deals_drawn", "phase", "paid")


class GamesInPlay:
    """`env.in_play`. Its arrays have one row a game, and are views that the next step changes."""

    def __init__(self, options: Options, episodes: Array) -> None:
        self.options, self.episodes = options, episodes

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
        return _bytes_of(self.episodes)[:, :OBSERVATION_SIZE].copy()

    def planes(self) -> Array:
        return planes_of(self.true_positions)

    def masks(self) -> Array:
        masks = np.empty((len(self), self.options.rules.action_count), np.int8)
        _write_masks(self.episodes, masks)
        return masks

    def keep(self, rows: Array) -> None:
        """Drop the other games, so that a few long ones do not cost a whole batch each step."""
        self.episodes = self.episodes.take(np.arange(len(self))[rows])

    def reshuffle(self, stream: int) -> None:
        _reshuffle_all(self.episodes, stream)

    def resume(self, rows: Array, records: Array) -> None:
        """Begin episodes in these rows from the positions of as many records, or of one."""
        _bytes_of(self.episodes)[rows, :POSITION_SIZE] = _bytes_of(records)[:, :POSITION_SIZE]
        _resume_rows(self.episodes, rows)

    def resume_from_observations(self, positions: Array, stream: int) -> None:
        """For every row, from `positions_shown`, with the unseen cards shuffled."""
        _bytes_of(self.episodes)[:, :POSITION_SIZE] = _bytes_of(positions)
        self.reshuffle(stream)
        _resume_rows(self.episodes, np.arange(len(self)))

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
        episodes["position"] = positions_from(arrays["observation"], self.options.rules)
        for name in _POSITION_FIELDS:
            episodes["position"][name] = arrays[name]
        for name in _EPISODE_FIELDS:
            episodes[name] = arrays[name]
        _restore_menus(episodes)
        self.episodes[:] = episodes


def positions_shown(observations: Any, options: Options) -> Array:
    """Check a batch of observations of either kind, and rebuild all but their decks."""
    observations = np.asarray(observations)
    rebuild = positions_from_planes if are_planes(observations) else positions_from
    return rebuild(observations, options.rules)


def are_planes(observations: Array) -> bool:
    return observations.shape[-len(SHAPE) :] == SHAPE


def _bytes_of(records: Array) -> Array:
    """NumPy copies records field by field, and bytes all at once. A position comes first."""
    return np.ndarray((len(records), records.itemsize), np.uint8, records)


@kernel(entry=True)
def _write_masks(episodes: Array, masks: Array) -> None:
    for row in range(len(episodes)):
        write_mask(episodes[row].menu, episodes[row].position.rules.blocks, masks[row])


@kernel(entry=True)
def _restore_menus(episodes: Array) -> None:
    for row in range(len(episodes)):
        restore_menu(episodes[row])


@kernel(entry=True)
def _reshuffle_all(episodes: Array, stream: int) -> None:
    for row in range(len(episodes)):
        reshuffle(episodes[row].position, stream + row)
        episodes[row].deal = GIVEN_DECK


@kernel(entry=True)
def _resume_rows(episodes: Array, rows: Array) -> None:
    for row in rows:
        episodes[row].steps = 0
        resume_one(episodes[row : row + 1])
