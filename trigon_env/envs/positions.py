"""A batch of positions to copy, reshuffle, step and solve."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from trigon_env.checks import brief, counted, one_of, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.knowledge import turn_back
from trigon_env.engine.modes import environments_move, play_in_mode
from trigon_env.engine.state import BANKED, DRAW, NO_MOVE, POSITION, POSITION_SIZE, Array
from trigon_env.envs.arguments import checked_actions, shuffle_stream
from trigon_env.envs.episode import (
    PLAYING,
    TRUNCATED,
    legal_move,
    make_move,
)
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.options import OBSERVATIONS, Games, options_for, tasks_among
from trigon_env.envs.tasks import ALL_MIXES, TRAINING_MIXES
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, on_stack
from trigon_env.notation import action_name
from trigon_env.observations.planes import checked_dtype
from trigon_env.observations.reading import (
    are_bytes,
    mixes_shown,
    observation_kind,
    positions_shown,
)
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import (
    DEFAULT_BUDGET,
    LOST,
    UNKNOWN,
    checked_budget,
    solve_positions,
)


class Positions:
    """Positions of one game and mode, one a row, with no step limit. See docs/positions.md.

    Get one from `Positions.from_observations` or from an environment's `positions()`.
    """

    def __init__(self, in_play: GamesInPlay) -> None:
        if not isinstance(in_play, GamesInPlay):
            raise TypeError("get a batch from Positions.from_observations or env.positions()")
        self.in_play = in_play

    @classmethod
    def from_observations(
        cls,
        observations: Any,
        game: Games = "trigon",
        mode: str | None = None,
        seed: int | None = 0,
        *,
        actions: str | None = None,
        reward: str | None = None,
    ) -> "Positions":
        """The positions that a batch of observations shows, with the unseen cards shuffled.

        A task's id brings its mode, actions and reward. Otherwise the mode is "decisions".
        """
        observations, stream = np.asarray(observations), shuffle_stream(seed)
        if mode is None and not tasks_among(game):
            mode = "decisions"
        kind = observation_kind(observations)
        dtype = "uint8" if kind != "compact" and are_bytes(observations) else None
        options = options_for(
            game, mode=mode, observation=kind, dtype=dtype, actions=actions, reward=reward
        )
        if options.mixes is TRAINING_MIXES:  # The observations may be of any split.
            options = replace(options, game=ALL_MIXES)
        if len(options.mixes) == 1:
            positions = positions_shown(observations, options.rules)
            mix_numbers = np.zeros(len(positions), np.int64)
        else:
            mix_numbers = mixes_shown(observations, options.mixes)
            positions = np.empty(len(observations), POSITION)
            for mix in np.unique(mix_numbers):
                rows = mix_numbers == mix
                positions[rows] = positions_shown(observations[rows], options.mixes[mix])
        games = GamesInPlay(options, options.blank_episodes(len(positions)))
        games.mix_numbers[:] = mix_numbers
        games.resume_from_observations(positions, stream)
        return cls(games)

    @classmethod
    def concatenate(cls, batches: Iterable["Positions"]) -> "Positions":
        """One batch with a copy of the rows of several, of the same game, mode and actions."""
        batches = [*map(batch_of, batches)]
        if not batches:
            raise ValueError("there are no batches to concatenate")
        options, count = batches[0].in_play.options, sum(map(len, batches))
        joined, first = cls(GamesInPlay(options, options.blank_episodes(count))), 0
        for batch in batches:
            joined[first : first + len(batch)] = batch
            first += len(batch)
        return joined

    @property
    def rules(self) -> Rules:
        return self.in_play.options.rules

    @property
    def mode(self) -> str:
        return self.in_play.options.mode

    def __len__(self) -> int:
        return len(self.in_play)

    def __repr__(self) -> str:
        mixes = self.in_play.options.mixes
        game = mixes[0].name if len(mixes) == 1 else f"{len(mixes)} mixes"
        return f"<{len(self):,} Positions of {game} in {self.mode} mode>"

    def __getitem__(self, rows: Any) -> "Positions":
        """A copy of a row, a slice, a list of rows that may repeat, or the rows of a bool mask."""
        return Positions(self.in_play.take(self._row_numbers(rows)))

    def __setitem__(self, rows: Any, other: "Positions") -> None:
        """Copy in a row of `other` for each of these, or its only row for all."""
        numbers, ours = self._row_numbers(rows), self.in_play.options
        theirs = batch_of(other, *ours.mixes).in_play.options
        if theirs.mode != ours.mode:
            raise ValueError(f"a batch in {theirs.mode} mode cannot join {ours.mode} mode")
        if theirs.actions != ours.actions:
            raise ValueError(
                f"a batch with {theirs.actions} actions cannot join one with {ours.actions} actions"
            )
        if len(other) not in (1, len(numbers)):
            raise ValueError(f"{counted(len(numbers), 'row')} cannot take {len(other):,} positions")
        self.in_play.put(numbers, other.in_play)

    def __copy__(self) -> "Positions":
        return self[:]

    def observations(self, observation: str | None = None, dtype: DTypeLike | None = None) -> Array:
        """Of any kind and type that an environment shows; by default, as the source showed."""
        kind = self.in_play.options.observation if observation is None else observation
        one_of("observation", kind, OBSERVATIONS)
        return self.in_play.shown(kind, None if dtype is None else checked_dtype(dtype, kind))

    def masks(self) -> Array:
        return self.in_play.masks()

    def over(self) -> Array:
        """Whether each game is won or stuck."""
        over: Array = self.in_play.episodes["phase"] != PLAYING
        return over

    def foundation(self) -> Array:
        """The cards banked in each game; 52 is a win."""
        banked: Array = (self.in_play.true_positions["cards"] == BANKED).sum(axis=1)
        return banked

    def step(self, actions: Any) -> Array:
        """One action a row; returns the rewards. If any action is refused, none is made.

        A finished game ignores its action, and is paid nothing.
        """
        episodes, count = self.in_play.episodes, self.in_play.options.action_count
        numbers = checked_actions(actions, len(self))
        row = first_refused(episodes, numbers, count)
        if row >= 0:
            action = whole_number(
                f"the action of row {row}", np.asarray(actions)[row], 0, count - 1
            )
            name = action_name(self.in_play.options.numbering, action)
            raise ValueError(f"{name} is not legal in row {row}")
        return _step(self.in_play, numbers)

    def reshuffle(self, seed: int | None = None) -> None:
        """Deal each row's unseen cards anew, in an order of its own."""
        self.in_play.reshuffle(shuffle_stream(seed))

    def expand(self) -> tuple["Positions", Array, Array]:
        """One child for each legal action of each unfinished game, with its row and action."""
        children, rows, actions = self._copies_with_actions()
        _step(children.in_play, actions)
        return children, rows, actions

    def afterstates(
        self, observation: str | None = None, dtype: DTypeLike | None = None
    ) -> tuple[Array, Array, Array]:
        """As `expand`, but only what each child shows just before its first new card turns up."""
        children, rows, actions = self._copies_with_actions()
        count = self.in_play.options.action_count
        step_until_a_card_turns(children.in_play.episodes, actions, count)
        return children.observations(observation, dtype), rows, actions

    def solve(self, budget: int = DEFAULT_BUDGET) -> Array:
        """For a player who sees every card: 1 won, 0 lost, -1 unknown within `budget` a row."""
        budget, going = checked_budget(budget), ~self.over()
        verdicts: Array = (self.foundation() == CARDS).astype(np.int8)
        games = self.in_play
        for mix in np.unique(games.mix_numbers[going]):
            rows = going & (games.mix_numbers == mix)
            found = solve_positions(games.options.mixes[mix], games.true_positions[rows], budget)
            verdicts[rows] = np.where(found == UNKNOWN, -1, found != LOST)
        return verdicts

    def solve_moves(self, budget: int = DEFAULT_BUDGET) -> Array:
        """As `solve`, for the position after each action of each row; 0 where it is masked."""
        verdicts = np.zeros((len(self), self.in_play.options.action_count), np.int8)
        own, over = self.solve(budget), self.over()
        verdicts[over, DRAW] = own[over]
        hopeful = np.flatnonzero(own)  # No move saves a lost game.
        children, rows, actions = self[hopeful].expand()
        verdicts[hopeful[rows], actions] = children.solve(budget)
        return verdicts

    def _copies_with_actions(self) -> tuple["Positions", Array, Array]:
        masks = self.masks().view(np.bool_)
        masks[self.over()] = False
        rows, actions = np.divmod(np.flatnonzero(masks), masks.shape[1])
        return self[rows], rows, actions

    def _row_numbers(self, given: Any) -> Array:
        if isinstance(given, slice):
            return np.arange(*given.indices(len(self)))
        rows = np.asarray(given)
        if rows.ndim > 1 or isinstance(given, tuple):
            raise IndexError(f"a batch has one dimension, so rows cannot be {brief(given)}")
        if rows.dtype == np.bool_:
            if rows.shape != (len(self),):
                raise IndexError(f"a mask of rows needs the shape ({len(self)},), not {rows.shape}")
            return np.flatnonzero(rows)
        if rows.size and rows.dtype.kind not in "iu":
            raise TypeError(f"rows must be whole numbers or bools, not {brief(given)}")
        for row in (rows.min(), rows.max()) if rows.size else ():
            if not -len(self) <= int(row) < len(self):
                raise IndexError(f"there is no row {row} in a batch of {len(self)}")
        return rows.astype(np.int64).reshape(-1)


def copy_of(games: GamesInPlay) -> Positions:
    """An environment's games. One that the step limit has cut off may go on."""
    batch = Positions(games)[:]
    phases = batch.in_play.episodes["phase"]
    phases[phases == TRUNCATED] = PLAYING
    return batch


def in_mode(batch: Positions, mode: str, actions: str = "own") -> Positions:
    """A copy, after the moves that an environment in `mode` would make by itself."""
    options = replace(batch.in_play.options, mode=mode, actions=actions)
    if mode == batch.mode:
        return Positions(GamesInPlay(options, batch.in_play.episodes.copy()))
    games = GamesInPlay(options, options.blank_episodes(len(batch)))
    games.resume(np.arange(len(batch)), batch.in_play)
    return Positions(games)


def batch_of(batch: object, *mixes: Rules) -> Positions:
    """Refuses a batch with a row of any game but these, if some are given."""
    if not isinstance(batch, Positions):
        raise TypeError(f"positions must be a trigon_env.Positions, not {brief(batch)}")
    if mixes and (theirs := batch.in_play.options.mixes) != mixes:
        for number in np.unique(batch.in_play.mix_numbers) if len(theirs) > 1 else [0]:
            if theirs[number] not in mixes:
                ours = mixes[0].name if len(mixes) == 1 else "a game in the list"
                raise ValueError(f"the positions are of {theirs[number].name}, not of {ours}")
    return batch


def _step(games: GamesInPlay, actions: Array) -> Array:
    rewards = np.zeros(len(games))
    _step_unfinished(games.episodes, actions, games.options.action_count, rewards)
    return rewards


@kernel(entry=True)
def first_refused(episodes: Array, actions: Array, action_count: int) -> int:
    """The first row whose action is out of range, or masked in an unfinished game; or -1."""
    for row in range(len(episodes)):
        episode, action = episodes[row], actions[row]
        if not 0 <= action < action_count:
            return row
        if episode.phase == PLAYING and legal_move(episode, action, action_count) == NO_MOVE:
            return row
    return -1


@kernel(entry=True)
def _step_unfinished(episodes: Array, actions: Array, action_count: int, rewards: Array) -> None:
    for row in range(len(episodes)):
        episode = episodes[row]
        if episode.phase == PLAYING:
            rewards[row] = make_move(episode, legal_move(episode, actions[row], action_count))


@kernel(entry=True)
def step_until_a_card_turns(episodes: Array, actions: Array, action_count: int) -> None:
    """Make each action and the environment's moves, but leave the first new card unseen."""
    before = on_stack(POSITION)
    for row in range(len(episodes)):
        position, mode = episodes[row].position, episodes[row].mode
        move = legal_move(episodes[row], actions[row], action_count)
        while move != NO_MOVE:
            copy_bytes(before, position, POSITION_SIZE)
            play_in_mode(position, mode, move)
            move = NO_MOVE if turn_back(position, before) else environments_move(position, mode)
