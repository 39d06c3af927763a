"""Borrowing a user's environment, to play chosen deals through all its wrappers.

Each layer keeps its identity, since a wrapper's function or the policy may refer to it. But it
works on a copy of its attributes, and gets its own back afterwards: so no statistic moves, and
training goes on from the very step where it stood.
"""

import gc
import io
import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from trigon_agents.answers import StepLimit
from trigon_agents.protocol import Starts
from trigon_env.engine.state import Array
from trigon_env.envs.options import Options
from trigon_env.envs.single import Info, TrigonEnv
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import Rules

# These write files or draw, so they are passed by.
RECORDERS = {"Monitor", "VecMonitor", "RecordVideo", "VecVideoRecorder", "HumanRendering"}

_LIBRARIES = ("gymnasium", "stable_baselines3", "trigon_env", "trigon_train")
_INNER_ATTRIBUTES = ("venv", "env", "envs", "games")
_COURIER = "trigon_courier"
_IDLE = -1


def kind_of(layer: object) -> str:
    """The name of a library's own class, and nothing for a user's."""
    return type(layer).__name__ if type(layer).__module__.startswith(_LIBRARIES) else ""


def is_sb3(envs: object) -> bool:
    return hasattr(type(envs), "env_method")


class Layers:
    """All the objects of an environment, with the innermost first."""

    def __init__(self, envs: Any) -> None:
        self.all: list[Any] = []
        self.games: list[TrigonEnv | TrigonVectorEnv] = []
        self._stand_ins: dict[int, Any] = {}
        self._outermost = self._add(envs)

    @property
    def options(self) -> Options:
        return self.games[0].in_play.options

    @property
    def only_game(self) -> Rules | None:
        mixes = {rules for env in self.games for rules in env.mixes}
        return mixes.pop() if len(mixes) == 1 else None

    @contextmanager
    def borrowed(self, sitting: "Sitting") -> Iterator[Any]:
        """The outermost layer, whose games are meanwhile those of the sitting."""
        own_attributes = [vars(layer) for layer in self.all]
        copies = {id(layer): layer for layer in self.all} | self._stand_ins
        try:
            for layer in self.all:
                if isinstance(layer, TrigonEnv | TrigonVectorEnv):
                    (_OneSeat if isinstance(layer, TrigonEnv) else _ManySeats)(layer, sitting)
                else:
                    _work_on_a_copy(layer, copies)
            yield self._outermost
        finally:
            for layer, attributes in zip(self.all, own_attributes, strict=True):
                layer.__dict__ = attributes

    def _add(self, layer: Any) -> Any:
        if isinstance(layer, AsyncVectorEnv) or (is_sb3(layer) and "remotes" in vars(layer)):
            self._stand_ins[id(layer)] = layer = _copied_from_processes(layer)
        if isinstance(layer, TrigonEnv | TrigonVectorEnv):
            self.games.append(layer)
        else:
            inner = _inner(layer)
            for each in inner if isinstance(inner, list) else [inner]:
                self._add(each)
        self.all.append(layer)
        return layer


class NoGamesError(ValueError):
    """An environment has no games of ours that can be played."""


def _inner(layer: Any) -> Any:
    attributes = getattr(layer, "__dict__", {})
    for name in _INNER_ATTRIBUTES:
        if attributes.get(name) is not None:
            return attributes[name]
    raise NoGamesError(
        f"the environment ends in a {type(layer).__name__}, not in one of trigon-env"
    )


def _work_on_a_copy(layer: Any, copies: dict[int, Any]) -> None:
    attributes = dict(vars(layer))
    for name, value in attributes.items():
        try:
            attributes[name] = deepcopy(value, copies)
        except Exception:  # An open file or a lock, say, which is then shared.
            copies.pop(id(value), None)
    layer.__dict__ = attributes
    if kind_of(layer) in RECORDERS:
        for method in ("reset", "step", "step_wait"):
            attributes[method] = getattr(_inner(layer), method, None)
    if "update_running_mean" in dir(layer):
        layer.update_running_mean = False
    if {"norm_obs", "training"} <= attributes.keys():  # SB3's VecNormalize.
        layer.training = False


class Sitting:
    """Hands the games out to the environment's seats as they fall free, and notes the actions."""

    def __init__(
        self, rules: Rules, mode: str, starts: Starts, rows: Array, *, first_steps_only: bool
    ) -> None:
        self.rules, self.mode, self._starts = rules, mode, starts
        self.actions: dict[int, list[int]] = {row: [] for row in rows.tolist()}
        self.steps = 0  # Of all these games.
        self._waiting, self._spare = deque(self.actions), int(rows[0])
        self._playing = np.zeros(0, np.int64)
        self._limit, self._first_steps_only = StepLimit(starts.count, mode), first_steps_only

    @property
    def is_over(self) -> bool:
        return not self._waiting and bool((self._playing == _IDLE).all())

    def new_seats(self, count: int) -> Array:
        self._playing = np.append(self._playing, [_IDLE] * count)
        return np.arange(len(self._playing) - count, len(self._playing))

    def deal(self, seats: Array, free: Array) -> dict[str, Any]:
        """The reset options for these seats, of which the free ones take the next games."""
        for seat in seats[free]:
            self._playing[seat] = self._waiting.popleft() if self._waiting else _IDLE
        rows = self._playing[seats]
        return self._starts.reset_options(np.where(rows == _IDLE, self._spare, rows))

    def note(self, seats: Array, actions: Array, illegal: Array, ended: Array) -> Array:
        """After a step. Returns the seats whose games must now be cut off."""
        busy = self._playing[seats] != _IDLE
        seats, actions, rows = seats[busy], actions[busy], self._playing[seats[busy]]
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self.actions[row].append(action)
        self.steps += len(rows)
        stopped = self._limit.reached(rows, actions, illegal[busy]) | self._first_steps_only
        self._playing[seats[stopped | ended[busy]]] = _IDLE
        to_cut_off: Array = seats[stopped & ~ended[busy]]
        return to_cut_off


class _Seats:
    """Puts fresh games into one of our environments, and takes over its `reset` and `step`."""

    def __init__(self, env: Any, sitting: Sitting, count: int) -> None:
        self._env, self._sitting, self._seats = env, sitting, sitting.new_seats(count)
        options, rules = env.in_play.options, sitting.rules
        mixes = options.mixes if rules in options.mixes else (rules,)
        self._mix = mixes.index(rules) if options.has_list else None
        self._keywords = {
            "game": mixes if options.has_list else rules,
            "mode": sitting.mode,
            **{key: getattr(options, key) for key in ("observation", "actions", "reward")},
        }

    def _take_over(self, fresh: object, **methods: object) -> None:
        self._env.__dict__ = vars(self._env) | vars(fresh) | methods
        vars(self._env).pop("each_game", None)  # It was made for the user's own games.
        self._env.np_random = np.random.default_rng(self._seats[0])

    def _next_games(self, free: Array) -> Info:
        options = self._sitting.deal(self._seats, free)
        return options if "positions" in options else options | {"game": self._mix}


class _OneSeat(_Seats):
    def __init__(self, env: Any, sitting: Sitting) -> None:
        super().__init__(env, sitting, 1)
        self._take_over(TrigonEnv(**self._keywords), reset=self.reset, step=self.step)

    def reset(self, *, seed: object = None, options: object = None) -> Any:
        games = self._next_games(np.ones(1, bool))
        one = {key: value if key == "game" else value[0] for key, value in games.items()}
        return type(self._env).reset(self._env, options=one)

    def step(self, action: Any) -> Any:
        shown, reward, terminated, _, info = type(self._env).step(self._env, action)
        noted = (np.array([value]) for value in (int(action), info["illegal"], terminated))
        return shown, reward, terminated, len(self._sitting.note(self._seats, *noted)) > 0, info


class _ManySeats(_Seats):
    def __init__(self, env: Any, sitting: Sitting) -> None:
        super().__init__(env, sitting, env.num_envs)
        self._step_limit = int(env.in_play.episodes["step_limit"][0])
        self._ended = np.zeros(env.num_envs, bool)
        fresh = TrigonVectorEnv(env.num_envs, autoreset_mode=env.autoreset_mode, **self._keywords)
        self._take_over(fresh, reset=self.reset, step=self.step)

    def reset(self, *, seed: object = None, options: Info | None = None) -> Any:
        free = (options or {}).get("reset_mask", np.ones(len(self._seats), bool))
        self._env.in_play.episodes["step_limit"][free] = self._step_limit
        self._ended = self._ended & ~free
        games = self._next_games(free)
        return type(self._env).reset(self._env, options=games | {"reset_mask": free})

    def step(self, actions: Any) -> Any:
        env = self._env
        shown, rewards, terminated, truncated, info = type(env).step(env, actions)
        ended_before, self._ended = self._ended, terminated | truncated
        stopped = self._sitting.note(self._seats, np.asarray(actions), info["illegal"], self._ended)
        env.in_play.episodes["step_limit"][stopped - self._seats[0]] = 1
        # Where the environment has just dealt a game of its own, ours takes its place.
        dealt = self._ended if env.autoreset_mode == AutoresetMode.SAME_STEP else ended_before
        if dealt.any():
            fresh, fresh_info = self.reset(options={"reset_mask": dealt})
            shown[dealt] = fresh[dealt]
            for key in info.keys() & {"action_mask", "deal", "foundation", "game"}:
                info[key][dealt] = fresh_info[key][dealt]
        return shown, rewards, terminated, truncated, info


def _copied_from_processes(envs: Any) -> Any:
    """An environment in this process, with a copy of each that `envs` keeps in another."""
    if envs.closed:
        raise NoGamesError(f"the {type(envs).__name__} is closed")
    envs.set_attr(_COURIER, _Courier())
    parcels = envs.env_method(_COURIER) if is_sb3(envs) else envs.call(_COURIER)
    if faults := [parcel for parcel in parcels if isinstance(parcel, str)]:
        raise NoGamesError(f"the environments cannot be copied from their processes: {faults[0]}")
    makers = [lambda parcel=parcel: pickle.loads(parcel) for parcel in parcels]
    if not is_sb3(envs):
        return SyncVectorEnv(makers, autoreset_mode=envs.metadata["autoreset_mode"])
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv(list(makers))


class _Courier:
    """Called as an attribute of an environment in another process, it returns that pickled.

    The process's own pickling would end it at the first lambda in a wrapper.
    """

    def __call__(self) -> bytes | str:
        envs = (each for each in gc.get_objects() if issubclass(type(each), gym.Env))
        env = next(each for each in envs if vars(each).get(_COURIER) is self)
        delattr(env, _COURIER)
        try:
            _WithoutLogs(parcel := io.BytesIO()).dump(env)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return parcel.getvalue()


class _WithoutLogs(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if kind_of(value) == "ResultsWriter":  # The open file of SB3's Monitor.
            return type(None), ()
        return super().reducer_override(value)
