"""The compiled vector environment behind `gym.make_vec`."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property, partial
from typing import Any, Literal, NoReturn

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from trigon_env.checks import one_of, whole_number
from trigon_env.engine.card_sets import CARDS, RANKS, SUITS
from trigon_env.engine.state import Array
from trigon_env.envs import vector_kernels as kernels
from trigon_env.envs.arguments import (
    checked_actions,
    checked_seed,
    chosen_deals,
    chosen_mixes,
    is_list,
    own_options,
    require_one_a_game,
    seed_of_generator,
)
from trigon_env.envs.dealer import Dealer
from trigon_env.envs.each_game import EachGame
from trigon_env.envs.episode import GIVEN_DECK, TERMINATED
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.options import (
    STEP_LIMIT,
    DefaultLimit,
    Games,
    checked_limit,
    default_metadata,
    options_for,
    streams_for,
    tasks_among,
)
from trigon_env.envs.positions import Positions, batch_of, copy_of
from trigon_env.envs.single import Tape
from trigon_env.envs.threads import SharedWork
from trigon_env.notation import action_name
from trigon_env.observations.compact import rebuild_all
from trigon_env.observations.planes import planes_of
from trigon_env.render import Renderer
from trigon_env.rules import Rules

MAX_ENVS = 1 << 20
MAX_THREADS = 256

Info = dict[str, Any]

_SPINS = 50_000  # Longer than a helper needs for a chunk of the slowest task.
_NO_LIMIT = 2**62


class TrigonVectorEnv(VectorEnv[Array, Array, Array]):
    """Many games stepped by one kernel. Results do not depend on `threads`."""

    metadata = default_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    tape: Tape | None = None
    _spec: EnvSpec | None = None

    def __init__(
        self,
        num_envs: int = 1,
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
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | Literal["auto"] | None = "auto",
    ) -> None:
        self.render_mode = render_mode
        self.renderer = Renderer()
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
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [choice.value for choice in AutoresetMode]
            autoreset_mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, names))
        self.autoreset_mode = autoreset_mode
        self.metadata = deepcopy(self.metadata) | {"autoreset_mode": autoreset_mode}
        self._keeps_finals = autoreset_mode == AutoresetMode.SAME_STEP
        self._refusals = kernels.REFUSE_MASKED if illegal == "raise" else 0
        if autoreset_mode == AutoresetMode.DISABLED:
            self._refusals |= kernels.REFUSE_ENDED
        if isinstance(max_episode_steps, DefaultLimit) or str(max_episode_steps) == "auto":
            has_none = options.ends_by_itself or tasks_among(game)
            max_episode_steps = None if has_none else STEP_LIMIT
        self._step_limit = checked_limit("max_episode_steps", max_episode_steps, _NO_LIMIT)

        self._action_count = options.action_count
        self._shows_planes, self._has_list = options.observation != "compact", options.has_list
        self.single_observation_space = self._space = options.observation_space()
        self.single_action_space = spaces.Discrete(self._action_count)
        self.in_play = GamesInPlay(options, options.blank_episodes(self.num_envs))
        self.in_play.episodes["step_limit"] = self._step_limit or _NO_LIMIT
        self.dealer = Dealer(self.in_play, deals)
        self._dealing_for: np.random.Generator | None = None  # The `np_random` of the streams.
        self._listed_seeds: tuple[int, ...] | None = None
        self._unfinished_work: SharedWork | None = None
        self._started = False

    @property
    def rules(self) -> Rules:
        return self._options.rules

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """That from `gym.make_vec` has the id's step limit, whether or not it holds."""
        if spec is not None and isinstance(spec.kwargs.get("max_episode_steps"), DefaultLimit):
            spec.max_episode_steps = spec.kwargs["max_episode_steps"] = self._step_limit
        self._spec = spec

    # The bounds of these two take more memory than the games do, and few programs read them.
    @cached_property
    def observation_space(self) -> gym.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    @cached_property
    def action_space(self) -> gym.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_action_space, self.num_envs)

    @property
    def np_random_seed(self) -> Any:
        """The seed, or the list of them, with which `reset` deals the same games again."""
        if self._listed_seeds is not None and self._dealing_for is self.np_random:
            return self._listed_seeds
        return super().np_random_seed

    @cached_property
    def each_game(self) -> EachGame:
        return EachGame(self)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        self._call_off_helpers()
        if self.tape:
            options = self.tape.before_reset(self, options)
        options = own_options(options, self._has_list)
        chosen = self._games_to_reset(options)
        deals, decks = chosen_deals(options, self.num_envs)
        mixes = chosen_mixes(options, self.num_envs, len(self.mixes))
        starts = self._positions_for(options, chosen)
        self._seed(seed, chosen)
        deals[~chosen] = kernels.KEEP
        if starts is not None:
            self.in_play.resume(np.flatnonzero(chosen), starts)
            deals[:] = kernels.KEEP
        if (given := deals == GIVEN_DECK).any():
            self.in_play.true_positions["deck"][given] = decks[given]
        observations, _, _, flags = outputs = kernels.new_outputs(self.num_envs, self._action_count)
        flags[kernels.PRESENT :] = chosen
        kernels.start_games(self.in_play.episodes, deals, mixes, self.dealer.ready(), outputs)
        self._started = True
        if self.render_mode == "human":
            self.render()
        return self.in_play.shown() if self._shows_planes else observations, self._info(outputs)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        if self._unfinished_work is not None or not self._started:  # Spares most steps two calls.
            self._call_off_helpers()
            self._require_games()
        episodes = self.in_play.episodes
        games = len(episodes)
        checked, rewards = checked_actions(actions, games), np.empty(games)
        planes = finals = None
        if self._shows_planes:
            planes = np.empty((games, self._space.shape[0], CARDS), self._space.dtype)
        outputs = kernels.new_outputs(games, self._action_count, planes is None)
        if self._keeps_finals:
            _, masks, numbers, _ = finals = kernels.new_outputs(games, self._action_count)
            masks.fill(0)
            numbers.fill(0)
        if self.tape:
            self.tape.before_step(self.in_play)
        arguments = episodes, checked, self.dealer.ready(), rewards, outputs, finals, planes
        if self._threads == 1 or games <= kernels.GAMES_IN_CHUNK:
            refused = kernels.step_alone(*arguments, self._refusals)
        else:
            refused = kernels.first_bad_action(
                episodes, checked, self._action_count, self._refusals
            )
            if refused < 0:
                self._share(partial(kernels.step_games, *arguments), games)
        if refused >= 0:
            self._refuse(np.asarray(actions)[refused], refused)

        observations, _, _, flags = outputs
        terminated, truncated, info = (
            flags[kernels.ENDED],
            flags[kernels.CUT_OFF],
            self._info(outputs),
        )
        if self.tape:
            self.tape.after_step(self.in_play, checked, terminated | truncated)
        if finals is not None:
            info |= self._final_info(finals, terminated | truncated)
        if self.render_mode == "human":
            self.render()
        if planes is not None:
            observations = planes.reshape(games, -1, SUITS, RANKS)
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> Array:
        self._require_games()
        return self.in_play.masks().view(np.bool_)

    def positions(self) -> Positions:
        """A copy of the games as a batch, hidden cards included."""
        self._require_games()
        return copy_of(self.in_play)

    def set_deals(self, deals: Sequence[int] | Array | None) -> None:
        """As the keyword `deals`, from each game's next deal on."""
        self.dealer.draw_from(deals)

    def render(self) -> Any:
        """One frame a game; `human` shows the first game."""
        frames: list[Any] = [None] * self.num_envs
        if self.render_mode is None:
            gym.logger.warn("render() draws nothing: the environment was made with no render_mode")
            return tuple(frames)
        self._require_games()
        for row in range(1 if self.render_mode == "human" else self.num_envs):
            rules = self.mixes[self.in_play.mix_numbers[row]]
            frames[row] = self.renderer.render(
                rules,
                self.in_play.true_positions[row],
                self.render_mode,
                self.metadata["render_fps"],
            )
        return tuple(frames)

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """For each game, a single environment's attribute, or what its method returns."""
        if name == "render":
            return self.render()  # type: ignore[no-any-return]
        values = (self.each_game.get(name, row) for row in range(self.num_envs))
        return tuple(each(*arguments, **keywords) if callable(each) else each for each in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep a value of the caller's own with each game."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        require_one_a_game("set_attr", values, self.num_envs)
        self.each_game.set(name, range(self.num_envs), values)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "renderer"):
            self.renderer.close()

    def _share(self, step_games: Callable[[Array, int], None], games: int) -> None:
        chunks = -(-games // kernels.GAMES_IN_CHUNK)
        # With no chunks: any compiling happens in this thread, which hears Ctrl-C.
        step_games(np.zeros(1, np.int64), 0)
        claims, workers = np.zeros(chunks + 1, np.int64), min(self._threads, chunks)
        work = partial(step_games, claims)
        shared = SharedWork(work, [chunks * turn // workers for turn in range(1, workers)])
        self._unfinished_work = shared
        try:
            shared.offer()
            work(0)
            while not kernels.wait_for_chunks(claims, _SPINS):
                shared.raise_helpers_error()
                time.sleep(1e-5)  # A helper has lost its core; let it have this one.
            shared.raise_helpers_error()
        except BaseException as error:
            self._call_off_helpers()
            if not isinstance(error, Exception) and claims.any():
                work(0)  # As with one thread, an interrupted step moves every game or none.
            raise
        self._unfinished_work = None

    def _call_off_helpers(self) -> None:
        """Also on entry, in case a second Ctrl-C cut this short after the first."""
        if self._unfinished_work is not None:
            self._unfinished_work.call_off()
            self._unfinished_work = None

    def _final_info(self, finals: kernels.Outputs, ended: Array) -> Info:
        (rows,) = ended.nonzero()
        if not len(rows):
            return {}
        shown, _, numbers, flags = finals
        flags[kernels.PRESENT :] = ended
        last = shown.take(rows, axis=0)
        if self._shows_planes:
            positions = self._options.blank_positions.take(numbers[kernels.MIX].take(rows))
            rebuild_all(positions, last)
            last = planes_of(positions, self._options.observation != "planes", self._options.dtype)
        observations = np.empty(len(ended), object)
        observations[rows] = np.fromiter(last, object, len(rows))
        return {
            "final_obs": observations,
            "_final_obs": ended,
            "final_info": self._info(finals),
            "_final_info": ended.copy(),
        }

    def _require_games(self) -> None:
        if not self._started:
            raise ResetNeeded("there are no games yet: call reset first, for all of them")

    def _games_to_reset(self, options: Info) -> Array:
        if "reset_mask" not in options:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.asarray(options["reset_mask"])
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, "
                f"not {chosen.dtype} of shape {chosen.shape}"
            )
        if not chosen.all():
            self._require_games()
        return chosen

    def _positions_for(self, options: Info, chosen: Array) -> GamesInPlay | None:
        """The positions from which the chosen games start, if the options give any."""
        if "positions" not in options:
            return None
        games = batch_of(options["positions"], *self.mixes).in_play
        if len(games) == self.num_envs:
            return games.take(np.flatnonzero(chosen))
        if len(games) not in (1, chosen.sum()):
            raise ValueError(
                f"the option positions takes one row for each of the {chosen.sum()} games to "
                f"reset, not {len(games)}"
            )
        return games

    def _seed(self, seed: Any, chosen: Array) -> None:
        listed = None
        if is_list(seed):
            require_one_a_game("a list of seeds", seed, self.num_envs)
            listed = [None if each is None else checked_seed(each) for each in seed]
        elif seed is not None:
            super().reset(seed=checked_seed(seed))
        if self._dealing_for is not self.np_random:
            streams = streams_for(seed_of_generator(self), self.num_envs)
            self.dealer.restart(chosen, streams)
            self._dealing_for, self._listed_seeds = self.np_random, None
        if listed is not None:
            seeded = chosen & [each is not None for each in listed]
            self.dealer.restart(seeded, np.concatenate([streams_for(n or 0, 1) for n in listed]))
            if seeded.all():
                self._listed_seeds = tuple(n or 0 for n in listed)

    def _refuse(self, action: Any, row: int) -> NoReturn:
        action = whole_number(f"the action of game {row}", action, 0, self._action_count - 1)
        if self.in_play.episodes["phase"][row] >= TERMINATED:
            raise ResetNeeded(f"game {row} is over: reset it with the option reset_mask")
        name = action_name(self._options.numbering, action)
        raise ValueError(f"{name} is not legal in game {row}")

    def _info(self, outputs: kernels.Outputs) -> Info:
        """Gymnasium pairs each key with `_key`, which marks the games that have a value."""
        _, masks, numbers, flags = outputs
        info = {
            "action_mask": masks,
            "_action_mask": flags[kernels.PRESENT],
            "deal": numbers[kernels.DEAL],
            "_deal": flags[kernels.PRESENT + 1],
            "foundation": numbers[kernels.BANKED],
            "_foundation": flags[kernels.PRESENT + 2],
            "is_success": flags[kernels.SUCCESS],
            "_is_success": flags[kernels.PRESENT + 3],
            "illegal": flags[kernels.ILLEGAL],
            "_illegal": flags[kernels.PRESENT + 4],
        }
        if self._has_list:
            info["game"], info["_game"] = numbers[kernels.MIX], flags[kernels.PRESENT + 5]
        return info


def without_step_limit(num_envs: int = 1, **keywords: Any) -> TrigonVectorEnv:
    """For the tasks. Gymnasium passes on an id's step limit only if it has one."""
    keywords.setdefault("max_episode_steps", None)
    return TrigonVectorEnv(num_envs, **keywords)
