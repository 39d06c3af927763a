"""The Gymnasium environment for one game at a time."""

from array import array
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import DTypeLike

from trigon_env import notation
from trigon_env.checks import whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import NO_MOVE, OBSERVATION_SIZE, Array
from trigon_env.envs.arguments import (
    checked_seed,
    chosen_deal,
    chosen_mixes,
    own_options,
    seed_of_generator,
    shuffle_stream,
)
from trigon_env.envs.dealer import Dealer
from trigon_env.envs.episode import (
    GIVEN_DECK,
    MIX_OF_DEAL,
    NOT_STARTED,
    TERMINATED,
    show_one,
    start_one,
    step_one,
)
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.options import (
    MODES,
    Games,
    default_metadata,
    options_for,
    streams_for,
)
from trigon_env.envs.positions import Positions, batch_of, copy_of
from trigon_env.envs.saved import Saver, no_actions
from trigon_env.formats.layouts import Layout, layout_of
from trigon_env.formats.plain_moves import opening_position, plain_moves
from trigon_env.observations.reading import positions_shown
from trigon_env.render import Renderer

Info = dict[str, Any]


class Tape(Protocol):
    """How an evaluation chooses and follows the games beneath a user's wrappers."""

    def before_reset(self, env: Any, options: Info | None) -> Info:
        """Returns the options to reset with."""

    def before_step(self, games: GamesInPlay) -> None: ...

    def after_step(self, games: GamesInPlay, actions: Any, ended: Any) -> None:
        """`ended` marks the rows that will be dealt again with no call of `reset`."""


class TrigonEnv(gym.Env[Array, Any]):
    """Patience under any `Rules`. docs/environment.md describes the keywords."""

    metadata = default_metadata()
    tape: Tape | None = None

    def __init__(
        self,
        game: Games = "trigon",
        *,
        mode: str | None = None,
        observation: str | None = None,
        dtype: DTypeLike | None = None,
        actions: str | None = None,
        reward: str | None = None,
        split: str = "train",
        deals: Sequence[int] | Array | None = None,
        winnable_only: bool = False,
        illegal: str = "ignore",
        render_mode: str | None = None,
        max_masked_steps: int | None = None,
    ) -> None:
        self.render_mode = render_mode
        self.metadata = deepcopy(self.metadata)
        self._options = options = options_for(
            game,
            mode=mode,
            observation=observation,
            dtype=dtype,
            actions=actions,
            reward=reward,
            split=split,
            winnable_only=winnable_only,
            illegal=illegal,
            render_mode=render_mode,
            max_masked_steps=max_masked_steps,
        )
        self.mode = options.mode
        self.mixes = options.mixes
        self.rules = self.mixes[0]  # Of the game in play.
        self._action_count = options.action_count
        self._shows_planes, self._has_list = options.observation != "compact", options.has_list
        self.observation_space = options.observation_space()
        self.action_space = gym.spaces.Discrete(self._action_count)
        self.in_play = GamesInPlay(options, options.blank_episodes(1))
        self._dealer = Dealer(self.in_play, deals)
        self._saver = Saver(options)
        self._renderer = Renderer()
        self._dealing_for: np.random.Generator | None = None  # The `np_random` of the stream.
        # Copies of the record's fields, which are slow to read from Python.
        self._playing = False
        self._deal, self._mix = GIVEN_DECK, 0
        # The game's own numbers of the moves so far; None for a game taken up in the middle.
        self._actions: array[int] | None = None

    @property
    def has_game(self) -> bool:
        return self._playing or self.in_play.episodes["phase"].item() != NOT_STARTED

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if self.tape:
            options = self.tape.before_reset(self, options)
        options = own_options(options, self._has_list)
        deal, deck = chosen_deal(options)
        mix = chosen_mixes(options, 1, len(self.mixes)).item() if options else MIX_OF_DEAL
        batch = options.get("positions")
        if batch is not None and len(batch_of(batch, *self.mixes)) != 1:
            raise ValueError(f"one game takes a batch of one position, not of {len(batch)}")
        if seed is not None:
            super().reset(seed=checked_seed(seed))
        if self._dealing_for is not self.np_random:
            self._dealer.restart(slice(None), streams_for(seed_of_generator(self), 1))
            self._dealing_for = self.np_random
        if batch is not None:
            self.in_play.resume(np.arange(1), batch.in_play)
        else:
            if deck is not None:
                self.in_play.true_positions["deck"] = deck
            start_one(self.in_play.episodes, deal, mix, self._dealer.ready())
        self._playing, self._actions = True, no_actions() if batch is None else None
        return self._show_new_position()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._action_count:
            action = whole_number("action", action, 0, self._action_count - 1)
        if not self._playing:
            self._require_game()
            raise ResetNeeded("the game is over: call reset before step")
        observation = np.empty(OBSERVATION_SIZE, np.uint8)
        mask = np.empty(self._action_count, np.int8)
        episodes = self.in_play.episodes
        if tape := self.tape:
            tape.before_step(self.in_play)
        move, reward, terminated, truncated, banked = step_one(episodes, action, observation, mask)
        if tape:
            tape.after_step(self.in_play, [action], False)
        if illegal := move == NO_MOVE:
            if self._options.illegal == "raise":
                raise ValueError(f"{self.action_name(action)} is not legal in this position")
        elif self._actions is not None:
            self._actions.append(move)
        if terminated:
            self._playing = False
        if self.render_mode == "human":
            self.render()
        if self._shows_planes:
            observation = self.in_play.shown()[0]
        info = {
            "action_mask": mask,
            "deal": self._deal,
            "foundation": banked,
            "is_success": terminated and banked == CARDS,
            "illegal": illegal,
        }
        if self._has_list:
            info["game"] = self._mix
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        return self._show()[1]["action_mask"].view(np.bool_)  # type: ignore[no-any-return]

    def action_name(self, action: int) -> str:
        return notation.action_name(self._options.numbering, action)

    def parse_action(self, text: str) -> int:
        return notation.parse_action(self._options.numbering, text)

    def set_deals(self, deals: Sequence[int] | Array | None) -> None:
        """As the keyword `deals`, from the next deal on."""
        self._dealer.draw_from(deals)

    def layout(self) -> Layout:
        """The deal as dealt, hidden cards included."""
        self._require_game()
        deck = self.in_play.true_positions["deck"][0]
        if sorted(deck.tolist()) != list(range(CARDS)):
            raise ValueError("a game taken up from an observation has no known deal or moves")
        return layout_of(deck)

    def moves(self) -> list[str]:
        """The game so far as plain moves, those that the environment made included."""
        self._require_game()
        if self._actions is None:
            raise ValueError("a game taken up in the middle has no known deal or moves")
        start = opening_position(self.rules, self.in_play.true_positions["deck"][0])
        return plain_moves(self.rules, start, self._actions, MODES.index(self.mode))

    def positions(self) -> Positions:
        """A copy of the game as a batch of one, hidden cards included."""
        self._require_game()
        batch = copy_of(self.in_play)
        if self._has_list:
            batch.in_play.mix_numbers[:] = 0
            batch = Positions(
                GamesInPlay(replace(self._options, game=self.rules), batch.in_play.episodes)
            )
        return batch

    def save_position(self) -> bytes:
        """The game so far, hidden cards included, for `restore_position`."""
        self._require_game()
        return self._saver.save(self.in_play.episodes, self._mix, self._actions)

    def restore_position(self, position: bytes) -> tuple[Array, Info]:
        """Go back to a position saved from the same rules and mode. Returns what `reset` does."""
        self._actions = self._saver.restore(position, self.in_play.episodes)
        self._playing = self.in_play.episodes["phase"].item() != TERMINATED
        return self._show_new_position()

    def restore_observation(self, observation: Any, seed: int | None = None) -> tuple[Array, Info]:
        """Take up the position that an observation shows, with the unseen cards shuffled."""
        positions = positions_shown(np.asarray(observation)[None], self.rules)
        self.in_play.resume_from_observations(positions, self._shuffle_stream(seed))
        self._playing, self._actions = True, None
        return self._show_new_position()

    def reshuffle_unseen(self, seed: int | None = None) -> None:
        """Deal the unseen cards anew. Nothing that the player knows changes; `deal` becomes -1."""
        self._require_game()
        self.in_play.reshuffle(self._shuffle_stream(seed))
        self._deal = GIVEN_DECK

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn("render() draws nothing: the environment was made with no render_mode")
            return None
        self._require_game()
        last_move = self.in_play.true_positions["last_move"]
        if last_move[0] == NO_MOVE and self._actions is not None:
            last_move[0] = self._last_move_before_saving(self._actions)
        position, speed = self.in_play.true_positions[0], self.metadata["render_fps"]
        return self._renderer.render(self.rules, position, self.render_mode, speed)

    def close(self) -> None:
        self._renderer.close()

    def _last_move_before_saving(self, actions: "array[int]") -> int:
        if self.mode == "full":
            return actions[-1] if actions else NO_MOVE
        moves = self.moves()
        return notation.parse_action(self.rules, moves[-1]) if moves else NO_MOVE

    def _shuffle_stream(self, seed: int | None) -> int:
        if seed is None:
            return self.np_random.bit_generator.random_raw() >> 1
        return shuffle_stream(seed)

    def _show(self) -> tuple[Array, Info]:
        self._require_game()
        observation = np.empty(OBSERVATION_SIZE, np.uint8)
        mask = np.empty(self._action_count, np.int8)
        self._deal, self._mix, banked = show_one(self.in_play.episodes, observation, mask)
        self.rules = self.mixes[self._mix]
        info = {
            "action_mask": mask,
            "deal": self._deal,
            "foundation": banked,
            "is_success": False,
            "illegal": False,
        }
        if self._has_list:
            info["game"] = self._mix
        return observation, info

    def _show_new_position(self) -> tuple[Array, Info]:
        observation, info = self._show()
        if self.render_mode == "human":
            self.render()
        return self.in_play.shown()[0] if self._shows_planes else observation, info

    def _require_game(self) -> None:
        if not self.has_game:
            raise ResetNeeded("there is no game yet: call reset first")
