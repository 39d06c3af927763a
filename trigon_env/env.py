"""The Gymnasium environment for one game at a time."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from trigon_env import notation, saved
from trigon_env.card_planes import planes_of
from trigon_env.checks import seed_number, whole_number
from trigon_env.engine.state import OBSERVATION_SIZE, Array
from trigon_env.episode import (
    GIVEN_DECK,
    NEXT_IN_STREAM,
    NOT_STARTED,
    TERMINATED,
    resume_one,
    show_one,
    start_one,
    step_one,
)
from trigon_env.history import opening_position, plain_moves
from trigon_env.in_play import GamesInPlay
from trigon_env.layouts import Layout, layout_of
from trigon_env.observation import positions_from, reshuffle_one
from trigon_env.options import RENDER_MODES, Options, chosen_deal, number_and_deck, streams_for
from trigon_env.render import Renderer
from trigon_env.rules import Rules, get_rules

Info = dict[str, Any]


class TrigonEnv(gym.Env[Array, Any]):
    """Patience under any `Rules`. docs/environment.md describes the keywords."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        game: str | Rules = "trigon",
        *,
        mode: str = "full",
        observation: str = "compact",
        reward: str = "foundation",
        split: str = "train",
        winnable_only: bool = False,
        illegal: str = "ignore",
        render_mode: str | None = None,
    ) -> None:
        self.rules = get_rules(game)
        self.mode = mode
        self.render_mode = render_mode
        self._options = Options(
            self.rules, mode, reward, split, winnable_only, illegal, render_mode, observation
        )
        self._action_count = self.rules.action_count
        self.observation_space = self._options.observation_space()
        self.action_space = gym.spaces.Discrete(self._action_count)
        self.in_play = GamesInPlay(self._options, 1)
        self._episodes = self.in_play.episodes
        self._renderer = Renderer(self.rules, render_mode, self.metadata["render_fps"])
        self._has_stream = False
        # Copies of the record's fields, which are slow to read from Python.
        self._playing = False
        self._deal = GIVEN_DECK
        # The legal actions so far; None for a game taken up from an observation.
        self._actions: list[int] | None = []

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        choice = chosen_deal(options)
        deal, deck = number_and_deck(*choice) if choice else (NEXT_IN_STREAM, None)
        if seed is not None:
            seed = seed_number(seed)
            super().reset(seed=seed)
        if seed is not None or not self._has_stream:
            stream_seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._episodes["stream"] = streams_for(stream_seed, 1)
            self._episodes["deals_drawn"] = 0
            self._has_stream = True
        if deck is not None:
            self._episodes["position"]["deck"] = deck
        start_one(self._episodes, deal, self._options.deal_filter)
        self._playing, self._actions = True, []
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
        mask = np.zeros(self._action_count, np.int8)
        legal, reward, terminated, banked = step_one(self._episodes, action, observation, mask)
        if not legal:
            if self._options.illegal == "raise":
                raise ValueError(f"{self.action_name(action)} is not legal in this position")
        elif self._actions is not None:
            self._actions.append(action)
        if terminated:
            self._playing = False
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "deal": self._deal,
            "foundation": banked,
            "is_success": terminated and banked == 52,
            "illegal": not legal,
        }
        if self._options.shows_planes:
            observation = planes_of(self.in_play.true_positions)[0]
        return observation, reward, terminated, False, info

    def action_masks(self) -> Array:
        return self._show()[1]["action_mask"].view(np.bool_)  # type: ignore[no-any-return]

    def action_name(self, action: int) -> str:
        return notation.action_name(self.rules, action)

    def parse_action(self, text: str) -> int:
        return notation.parse_action(self.rules, text)

    def layout(self) -> Layout:
        """The deal as dealt, hidden cards included."""
        self._require_history()
        return layout_of(self._episodes["position"]["deck"][0])

    def moves(self) -> list[str]:
        """The game so far as plain moves, those that the environment made included."""
        actions = self._require_history()
        start = opening_position(self.rules, self._episodes["position"]["deck"][0])
        return plain_moves(self.rules, start, actions, decisions=self.mode != "full")

    def save_position(self) -> bytes:
        """The game so far, hidden cards included, for `restore_position`."""
        self._require_game()
        episode = self._episodes[0]
        game = saved.SavedGame(
            self._positions(), self._deal, episode["phase"], episode["paid"], self._actions
        )
        return saved.to_bytes(game, self._options)

    def restore_position(self, position: bytes) -> tuple[Array, Info]:
        """Go back to a position saved from the same game and mode. Returns what `reset` does."""
        game = saved.from_bytes(position, self._options)
        self._episodes["position"] = game.positions
        self._episodes["deal"], self._episodes["paid"] = game.deal, game.paid
        self._episodes["phase"] = game.phase
        self._playing, self._actions = game.phase != TERMINATED, game.actions
        return self._show_new_position()

    def restore_observation(self, observation: Any, seed: int | None = None) -> tuple[Array, Info]:
        """Take up the position that an observation shows, with the unseen cards shuffled."""
        positions = positions_from(np.asarray(observation)[None], self.rules)
        reshuffle_one(positions, self._shuffle_seed(seed))
        self._episodes["position"] = positions
        resume_one(self._episodes)
        self._playing, self._actions = True, None
        return self._show_new_position()

    def reshuffle_unseen(self, seed: int | None = None) -> None:
        """Deal the unseen cards anew. Nothing that the player knows changes; `deal` becomes -1."""
        self._require_game()
        positions = self._positions()
        reshuffle_one(positions, self._shuffle_seed(seed))
        self._episodes["position"] = positions
        self._episodes["deal"] = self._deal = GIVEN_DECK

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        observation = self._show()[0]
        moves = self.moves() if self._actions is not None else []
        return self._renderer.render(observation, moves[-1] if moves else None)

    def close(self) -> None:
        self._renderer.close()

    def _positions(self) -> Array:
        return np.array(self._episodes["position"])

    def _shuffle_seed(self, seed: int | None) -> int:
        if seed is None:
            return int(self.np_random.integers(2**63))
        return int(streams_for(seed_number(seed), 1)[0])

    def _show(self) -> tuple[Array, Info]:
        self._require_game()
        observation = np.empty(OBSERVATION_SIZE, np.uint8)
        mask = np.zeros(self._action_count, np.int8)
        self._deal, banked = show_one(self._episodes, observation, mask)
        return observation, {
            "action_mask": mask,
            "deal": self._deal,
            "foundation": banked,
            "is_success": False,
            "illegal": False,
        }

    def _show_new_position(self) -> tuple[Array, Info]:
        observation, info = self._show()
        if self._options.shows_planes:
            observation = planes_of(self.in_play.true_positions)[0]
        if self.render_mode == "human":
            self.render()
        return observation, info

    def _require_game(self) -> None:
        if not self._playing and self._episodes["phase"][0] == NOT_STARTED:
            raise ResetNeeded("there is no game yet: call reset first")

    def _require_history(self) -> list[int]:
        self._require_game()
        if self._actions is None:
            raise ValueError("a game taken up from an observation has no known deal or moves")
        return self._actions
