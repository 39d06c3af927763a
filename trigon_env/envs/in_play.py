"""An environment's games, opened to this project's other packages. Not for users' programs."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from trigon_env.engine.endings import is_stuck
from trigon_env.engine.knowledge import reshuffle
from trigon_env.engine.menus import write_mask
from trigon_env.engine.modes import reach_choice
from trigon_env.engine.state import OBSERVATION_SIZE, POSITION_SIZE, Array
from trigon_env.engine.useful import offer_useful_moves
from trigon_env.envs.episode import GIVEN_DECK, is_winnable, restore_menu, resume
from trigon_env.envs.options import Options
from trigon_env.jit.compiler import kernel
from trigon_env.jit.on_demand import prepare
from trigon_env.observations.compact import positions_from
from trigon_env.observations.planes import planes_of

# What changes in play, apart from the observation. The rest follows from the keywords.
_POSITION_FIELDS = ("deck", "moves_made")
_EPISODE_FIELDS = ("deal", "steps", "stream", "deals_drawn", "phase", "paid")


class GamesInPlay:
    """`env.in_play`. Its arrays have one row a game, and are views that the next step changes."""

    def __init__(self, options: Options, episodes: Array) -> None:
        self.options, self.episodes = options, episodes
        _compile_for(options)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has its own kernels to compile."""
        return type(self), (self.options, self.episodes)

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
    def mix_numbers(self) -> Array:
        return self.episodes["mix"]

    @property
    def moves_made(self) -> Array:
        """Plain moves: draws, and those that the environment made, included."""
        return self.true_positions["moves_made"]

    def observations(self) -> Array:
        """A copy, and compact whatever the environment shows."""
        return _bytes_of(self.episodes)[:, :OBSERVATION_SIZE].copy()

    def planes(self, with_rules: bool = False) -> Array:
        return planes_of(self.true_positions, with_rules)

    def shown(self, kind: str | None = None, dtype: str | None = None) -> Array:
        """Observations of this kind and type, or of the environment's."""
        kind = kind or self.options.observation
        if kind == "compact":
            return self.observations()
        return planes_of(self.true_positions, kind != "planes", dtype or self.options.dtype)

    def masks(self) -> Array:
        masks = np.empty((len(self), self.options.action_count), np.int8)
        _write_masks(self.episodes, masks)
        return masks

    def keep(self, rows: Array) -> None:
        """Drop the other games, so that a few long ones do not cost a whole batch each step."""
        self.episodes = self.episodes.take(np.arange(len(self))[rows])

    def reshuffle(self, stream: int) -> None:
        _reshuffle_all(self.episodes, stream)

    def take(self, rows: Array) -> "GamesInPlay":
        """A copy of some games."""
        return GamesInPlay(self.options, self.episodes.take(rows))

    def put(self, rows: Array, source: "GamesInPlay") -> None:
        """Copy in as many games, or one, of this mode and of rules that are among these."""
        mix_numbers = self._mix_numbers_of(source)
        _bytes_of(self.episodes)[rows] = _bytes_of(source.episodes).copy()  # It may be these.
        self.mix_numbers[rows] = mix_numbers
        self.episodes["pays_for_win"][rows] = self.options.reward == "win"

    def resume(self, rows: Array, source: "GamesInPlay") -> None:
        """Begin episodes in these rows from the positions of as many games, or of one."""
        self.mix_numbers[rows] = self._mix_numbers_of(source)
        positions = _bytes_of(source.episodes)[:, :POSITION_SIZE]
        _bytes_of(self.episodes)[rows, :POSITION_SIZE] = positions
        _resume_rows(self.episodes, rows, source.options.mode == "onward")

    def resume_from_observations(self, positions: Array, stream: int) -> None:
        """For every row, from `positions_shown`, with the unseen cards shuffled."""
        _bytes_of(self.episodes)[:, :POSITION_SIZE] = _bytes_of(positions)
        self.reshuffle(stream)
        _resume_rows(self.episodes, np.arange(len(self)), True)

    def to_arrays(self) -> dict[str, Array]:
        """Copies that mean the same however a later version lays out its records."""
        return {
            "observation": self.observations(),
            **{name: self.true_positions[name].copy() for name in _POSITION_FIELDS},
            **{name: self.episodes[name].copy() for name in _EPISODE_FIELDS},
            **({"mix": self.mix_numbers.copy()} if self.options.has_list else {}),
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take up `to_arrays` of as many games, from an environment with the same keywords."""
        episodes = self.episodes.copy()
        if self.options.has_list:
            episodes["mix"] = arrays["mix"]
        for number, rules in enumerate(self.options.mixes):
            rows = episodes["mix"] == number
            episodes["position"][rows] = positions_from(arrays["observation"][rows], rules)
        for name in _POSITION_FIELDS:
            episodes["position"][name] = arrays[name]
        for name in _EPISODE_FIELDS:
            episodes[name] = arrays[name]
        episodes["masked_steps"] = 0
        _restore_menus(episodes)
        self.episodes[:] = episodes

    def _mix_numbers_of(self, source: "GamesInPlay") -> Array:
        """The places in this list of another's games."""
        ours, theirs = self.options.mixes, source.options.mixes
        if ours == theirs:
            return source.mix_numbers.copy()
        places = [ours.index(rules) if rules in ours else 0 for rules in theirs]
        return np.take(places, source.mix_numbers)


@lru_cache(256)
def _compile_for(options: Options) -> None:
    """All that these games call on demand, so that Ctrl-C cannot leave a step half made."""
    all_like_trigon = all(rules.trigon_like for rules in options.mixes)
    if not all_like_trigon:
        prepare(is_stuck)
    if options.mode == "useful" or (options.mode == "onward" and not all_like_trigon):
        prepare(offer_useful_moves)
    if options.mode != "full":
        prepare(reach_choice)
    if options.winnable_only:
        prepare(is_winnable)


def _bytes_of(records: Array) -> Array:
    """NumPy copies records field by field, and bytes all at once. A position comes first."""
    return np.ndarray((len(records), records.itemsize), np.uint8, records)


@kernel(entry=True)
def _write_masks(episodes: Array, masks: Array) -> None:
    for row in range(len(episodes)):
        write_mask(episodes[row].menu, episodes[row].position.rules, masks[row])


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
def _resume_rows(episodes: Array, rows: Array, have_counted_idle_passes: bool) -> None:
    for row in rows:
        resume(episodes[row], have_counted_idle_passes)
