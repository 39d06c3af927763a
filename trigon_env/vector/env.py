"""The compiled vector environment behind `gym.make_vec`."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from trigon_env.card_planes import planes, planes_of
from trigon_env.checks import brief, one_of, seed_number, whole_number
from trigon_env.engine.state import Array
from trigon_env.episode import NEXT_IN_STREAM, TERMINATED
from trigon_env.in_play import GamesInPlay
from trigon_env.notation import action_name
from trigon_env.options import RENDER_MODES, Options, chosen_deal, number_and_deck, streams_for
from trigon_env.render import Renderer
from trigon_env.rules import Rules, get_rules
from trigon_env.vector import batch, threads

MAX_ENVS = 1 << 20
MAX_THREADS = 256
STEP_LIMIT = 1000

Info = dict[str, Any]

_AUTORESETS = {
    AutoresetMode.NEXT_STEP: batch.NEXT_STEP,
    AutoresetMode.SAME_STEP: batch.SAME_STEP,
    AutoresetMode.DISABLED: batch.NO_AUTORESET,
}
_SPINS = 10_000  # About twice the time that a helper needs for one chunk.


class TrigonVectorEnv(VectorEnv[Array, Array, Array]):
    """Many games stepped by one kernel. Results do not depend on `threads`."""

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": 4,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        game: str | Rules = "trigon",
        *,
        mode: str = "full",
        observation: str = "compact",
        reward: str = "foundation",
        split: str = "train",
        winnable_only: bool = False,
        illegal: str = "ignore",
        render_mode: str | None = None,
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = STEP_LIMIT,
    ) -> None:
        self.rules = get_rules(game)
        self.mode = mode
        self.render_mode = render_mode
        self._options = Options(
            self.rules, mode, reward, split, winnable_only, illegal, render_mode, observation
        )
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [choice.value for choice in AutoresetMode]
            autoreset_mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, names))
        self.metadata = {**self.metadata, "autoreset_mode": autoreset_mode}
        self._autoreset = _AUTORESETS[autoreset_mode]
        if max_episode_steps is None or (type(max_episode_steps), max_episode_steps) == (int, -1):
            max_episode_steps = 2**62
        step_limit = whole_number("max_episode_steps", max_episode_steps, 1, 2**62)

        self._action_count = self.rules.action_count
        self.single_observation_space = self._options.observation_space()
        self.single_action_space = spaces.Discrete(self._action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.in_play = GamesInPlay(self._options, self.num_envs)
        self._episodes["step_limit"] = step_limit
        self._episodes["stream"] = streams_for(None, self.num_envs)
        self._renderer = Renderer(self.rules, render_mode, self.metadata["render_fps"])
        self._started = False

    @property
    def _episodes(self) -> Array:
        return self.in_play.episodes

    @_episodes.setter
    def _episodes(self, episodes: Array) -> None:
        self.in_play.episodes = episodes

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        choice = chosen_deal(options, others=("reset_mask",))
        rows = self._rows_to_reset(options)
        deals, decks = self._deals_for(choice)
        self._seed(seed, rows)
        if decks is not None:
            self._episodes["position"]["deck"][rows] = decks[rows]
        self._started = True
        outputs = self._start(np.where(rows, deals, batch.KEEP))
        if self.render_mode == "human":
            self.render()
        return self._encoded(outputs[0]), _info(outputs, None)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        actions = self._checked(actions)
        games = len(self.in_play)
        rewards = np.empty(games)
        outputs = finals = batch.new_outputs(games, self._action_count)
        if self._autoreset == batch.SAME_STEP:
            finals = batch.new_outputs(games, self._action_count)
        chunks = -(-games // batch.GAMES_IN_CHUNK)
        claims = np.zeros(chunks + 1, np.int64)
        work = partial(
            batch.step_games,
            *(self._episodes, actions, self._autoreset, self._options.deal_filter),
            *(rewards, outputs, finals, claims),
        )
        workers = min(self._threads, chunks)
        if workers > 1:
            threads.offer([partial(work, chunks * turn // workers) for turn in range(1, workers)])
        work(0)
        while workers > 1 and not batch.wait_for_chunks(claims, _SPINS):
            time.sleep(1e-5)  # A helper has lost its core; let it have this one.

        terminated, truncated = outputs[3][batch.ENDED], outputs[3][batch.CUT_OFF]
        info = _info(outputs, None)
        if self._autoreset == batch.SAME_STEP and (ended := terminated | truncated).any():
            info |= self._final_info(finals, ended)
        if self.render_mode == "human":
            self.render()
        return self._encoded(outputs[0]), rewards, terminated, truncated, info

    def action_masks(self) -> Array:
        return self._show()[1].view(np.bool_)

    def render(self) -> Any:
        """One frame a game; `human` shows the first game."""
        if self.render_mode is None:
            return None
        observations = self._show()[0]
        if self.render_mode == "human":
            return self._renderer.render(observations[0], None)
        return tuple(self._renderer.render(observation, None) for observation in observations)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_renderer"):
            self._renderer.close()

    def _encoded(self, compact: Array) -> Array:
        return planes_of(self.in_play.true_positions) if self._options.shows_planes else compact

    def _final_info(self, finals: batch.Outputs, ended: Array) -> Info:
        finals[1][~ended] = 0
        rows = np.flatnonzero(ended)
        last = (
            planes(finals[0][rows], self.rules) if self._options.shows_planes else finals[0][rows]
        )
        observations = np.full(len(ended), None, object)
        observations[rows] = np.fromiter(last, object, len(rows))
        return {
            "final_obs": observations,
            "_final_obs": ended,
            "final_info": _info(finals, ended),
            "_final_info": ended.copy(),
        }

    def _start(self, deals: Array) -> batch.Outputs:
        outputs = batch.new_outputs(len(self.in_play), self._action_count)
        batch.start_games(self._episodes, deals, self._options.deal_filter, outputs)
        return outputs

    def _show(self) -> batch.Outputs:
        self._require_games()
        return self._start(np.full(len(self.in_play), batch.KEEP, np.int64))

    def _require_games(self) -> None:
        if not self._started:
            raise ResetNeeded("there are no games yet: call reset first, for all of them")

    def _rows_to_reset(self, options: Info | None) -> Array:
        if not options or "reset_mask" not in options:
            return np.ones(self.num_envs, np.bool_)
        rows = np.asarray(options["reset_mask"])
        if rows.dtype != np.bool_ or rows.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, not {rows.dtype} of shape {rows.shape}"
            )
        if not rows.all():
            self._require_games()
        return rows

    def _deals_for(self, choice: tuple[str, Any] | None) -> tuple[Array, Array | None]:
        if choice is None:
            return np.full(self.num_envs, NEXT_IN_STREAM, np.int64), None
        kind, values = choice
        self._require_one_a_game(f"the option {kind}", values)
        is_int64 = isinstance(values, np.ndarray) and values.dtype == np.int64
        if kind == "deal" and is_int64 and values.ndim == 1 and values.min() >= 0:
            return values, None
        numbers, decks = zip(*(number_and_deck(kind, value) for value in values), strict=True)
        return np.array(numbers, np.int64), None if kind == "deal" else np.array(decks)

    def _require_one_a_game(self, name: str, values: Any) -> None:
        is_list = isinstance(values, list | tuple | range) or np.ndim(values) > 0
        # The slice is for a range too long for `len`.
        if not is_list or len(values[: self.num_envs + 1]) != self.num_envs:
            raise ValueError(
                f"{name} takes one value for each of the {self.num_envs} games, not {brief(values)}"
            )

    def _seed(self, seed: Any, rows: Array) -> None:
        if seed is None:
            return
        if isinstance(seed, list | tuple | range) or np.ndim(seed) > 0:
            self._require_one_a_game("a list of seeds", seed)
            rows = rows & [value is not None for value in seed]
            streams = np.concatenate(
                [streams_for(0 if value is None else seed_number(value), 1) for value in seed]
            )
        else:
            super().reset(seed=seed_number(seed))
            streams = streams_for(seed_number(seed), self.num_envs)
        self._episodes["stream"][rows] = streams[rows]
        self._episodes["deals_drawn"][rows] = 0

    def _checked(self, given: Any) -> Array:
        """The actions as the kernel's own copy. A refusal leaves every game as it was."""
        self._require_games()
        given = np.asarray(given)
        if given.dtype.kind not in "iu":
            raise TypeError(f"actions must be whole numbers, not {given.dtype}")
        if given.shape != (shape := (len(self.in_play),)):
            raise ValueError(f"actions must have the shape {shape}, not {given.shape}")
        actions: Array = given.astype(np.int64)
        refuse_masked = self._options.illegal == "raise"
        row = batch.first_bad_action(
            self._episodes, actions, self._action_count, self._autoreset, refuse_masked
        )
        if row < 0:
            return actions
        whole_number(f"the action of game {row}", given[row], 0, self._action_count - 1)
        if self._episodes["phase"][row] >= TERMINATED:
            raise ResetNeeded(f"game {row} is over: reset it with the option reset_mask")
        raise ValueError(f"{action_name(self.rules, actions[row])} is not legal in game {row}")


def _info(outputs: batch.Outputs, present: Array | None) -> Info:
    """Gymnasium pairs each key with `_key`, which marks the games that have a value."""
    _, masks, numbers, flags = outputs
    marks = np.empty((5, len(masks)), np.bool_)
    marks[:] = True if present is None else present
    return {
        "action_mask": masks,
        "_action_mask": marks[0],
        "deal": numbers[batch.DEAL],
        "_deal": marks[1],
        "foundation": numbers[batch.BANKED],
        "_foundation": marks[2],
        "is_success": flags[batch.SUCCESS],
        "_is_success": marks[3],
        "illegal": flags[batch.ILLEGAL],
        "_illegal": marks[4],
    }
