"""A batch of positions to copy, reshuffle, step and solve."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from trigon_env.checks import brief, one_of, whole_number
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
from trigon_env.envs.in_play import GamesInPlay, positions_shown
from trigon_env.envs.options import OBSERVATIONS, Options, rules_from
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, on_stack
from trigon_env.notation import action_name
from trigon_env.observations.planes import kind_of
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
        game: str | Rules = "trigon",
        mode: str = "decisions",
        seed: int | None = 0,
        *,
        actions: str = "own",
    ) -> "Positions":
        """The positions that a batch of observations shows, with the unseen cards shuffled."""
        observations = np.asarray(observations)
        options = Options(rules_from(game), mode, kind_of(observations), actions=actions)
        stream, positions = shuffle_stream(seed), positions_shown(observations, options.rules)
        games = GamesInPlay(options, options.blank_episodes(len(positions)))
        games.resume_from_observations(positions, stream)
        return cls(games)

    @classmethod
    def concatenate(cls, batches: Iterable["Positions"]) -> "Positions":
        """One batch with a copy of the rows of several, of the same game and mode."""
        batches = list(batches)
        if not batches:
            raise ValueError("there are no batches to concatenate")
        options = checked_batch(batches[0]).in_play.options
        for batch in batches:
            theirs = checked_batch(batch, *options.mixes).in_play.options
            if theirs.mode != options.mode:
                raise ValueError(f"a batch in {theirs.mode} mode cannot join {options.mode} mode")
            if (theirs.mixes, theirs.actions) != (options.mixes, options.actions):
                raise ValueError("batches with other actions or another list of games cannot join")
        return cls(GamesInPlay(options, np.concatenate([b.in_play.episodes for b in batches])))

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

    def __copy__(self) -> "Positions":
        return self[:]

    def observations(self, observation: str | None = None) -> Array:
        """Of any kind that an environment shows; by default, the one that the source showed."""
        kind = self.in_play.options.observation if observation is None else observation
        return self.in_play.shown(one_of("observation", kind, OBSERVATIONS))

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

    def step(self, actions: Any) -> None:
        """One action a row. A finished game ignores its action. If any is refused, none is made."""
        episodes, count = self.in_play.episodes, self.in_play.options.action_count
        numbers = checked_actions(actions, len(self))
        row = first_refused(episodes, numbers, count)
        if row >= 0:
            action = whole_number(
                f"the action of row {row}", np.asarray(actions)[row], 0, count - 1
            )
            name = action_name(self.in_play.options.numbering, action)
            raise ValueError(f"{name} is not legal in row {row}")
        step_unfinished(episodes, numbers, count)

    def reshuffle(self, seed: int | None = None) -> None:
        """Deal each row's unseen cards anew, in an order of its own."""
        self.in_play.reshuffle(shuffle_stream(seed))

    def expand(self) -> tuple["Positions", Array, Array]:
        """One child for each legal action of each unfinished game, with its row and action."""
        children, rows, actions = self._copies_with_actions()
        step_unfinished(children.in_play.episodes, actions, self.in_play.options.action_count)
        return children, rows, actions

    def afterstates(self, observation: str | None = None) -> tuple[Array, Array, Array]:
        """As `expand`, but only what each child shows just before its first new card turns up."""
        children, rows, actions = self._copies_with_actions()
        count = self.in_play.options.action_count
        step_until_a_card_turns(children.in_play.episodes, actions, count)
        return children.observations(observation), rows, actions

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


def checked_batch(batch: object, *mixes: Rules) -> Positions:
    """Refuses a batch with a row of any game but these, if some are given."""
    if not isinstance(batch, Positions):
        raise TypeError(f"positions must be a trigon_env.Positions, not {brief(batch)}")
    if mixes and (theirs := batch.in_play.options.mixes) != mixes:
        for number in np.unique(batch.in_play.mix_numbers) if len(theirs) > 1 else [0]:
            if theirs[number] not in mixes:
                ours = mixes[0].name if len(mixes) == 1 else "a game in the list"
                raise ValueError(f"the positions are of {theirs[number].name}, not of {ours}")
    return batch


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
def step_unfinished(episodes: Array, actions: Array, action_count: int) -> None:
    for row in range(len(episodes)):
        if episodes[row].phase == PLAYING:
            make_move(episodes[row], legal_move(episodes[row], actions[row], action_count))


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
