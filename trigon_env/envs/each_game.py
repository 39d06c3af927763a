"""A vector environment's games one by one, as SyncVectorEnv and DummyVecEnv offer theirs."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import partial
from typing import Any, Protocol

from trigon_env.envs.dealer import Dealer
from trigon_env.envs.episode import PLAYING, TERMINATED
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.single import TrigonEnv
from trigon_env.render import Renderer

# The games have these in common, so the vector environment answers for them.
SHARED = ("close", "metadata", "np_random", "render_mode", "set_deals", "spec")


class _Many(Protocol):
    in_play: GamesInPlay
    dealer: Dealer
    renderer: Renderer
    render_mode: str | None
    metadata: dict[str, Any]

    @property
    def np_random_seed(self) -> Any: ...


class _OneOfMany(TrigonEnv):
    """A single environment that works on one row of a vector environment's records."""

    def turn_to(self, envs: _Many, row: int) -> None:
        self.in_play.episodes = episodes = envs.in_play.episodes[row : row + 1]
        self._dealer.follow(envs.dealer)
        self._dealing_for, self._actions = self.np_random, None
        self._playing = PLAYING <= episodes["phase"].item() < TERMINATED
        self._deal, self._mix = episodes["deal"].item(), episodes["mix"].item()
        self.rules = self.mixes[self._mix]
        self.render_mode, self.metadata = envs.render_mode, envs.metadata
        self._renderer = envs.renderer

    def moves(self) -> list[str]:
        raise ValueError("a vector environment keeps no list of moves: use a single environment")


class _Unwrapped:
    """Stays with its game, whichever row the single environment is turned to next."""

    def __init__(self, get: Callable[[str], Any]) -> None:
        self._get = get

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._get(name)


class EachGame:
    def __init__(self, envs: _Many) -> None:
        self._envs = envs
        options = envs.in_play.options
        self._single = _OneOfMany(
            **{key.name: getattr(options, key.name) for key in fields(options)}
        )
        self._users_own: dict[tuple[str, int], Any] = {}

    def get(self, name: str, row: int) -> Any:
        if (name, row) in self._users_own:
            return self._users_own[name, row]
        if name == "unwrapped":
            return _Unwrapped(partial(self.get, row=row))
        if name in ("get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr"):
            return partial(getattr(self, f"_{name}"), row)
        if name == "rules":
            return self._single.mixes[self._envs.in_play.mix_numbers[row]]
        if name == "np_random_seed":
            seeds = self._envs.np_random_seed
            return seeds[row] if isinstance(seeds, tuple) else seeds
        if name in SHARED or not hasattr(self._single, name):
            return getattr(self._envs, name)
        value = getattr(self._single, name)
        return partial(self._call, name, row) if inspect.ismethod(value) else value

    def set(self, name: str, rows: Iterable[int], values: Iterable[Any]) -> None:
        if hasattr(self._single, name) or hasattr(self._envs, name):
            raise AttributeError(f"cannot set {name} game by game: all the games share it")
        self._users_own |= {(name, row): value for row, value in zip(rows, values, strict=True)}

    def _get_wrapper_attr(self, row: int, name: str) -> Any:
        return self.get(name, row)

    def _has_wrapper_attr(self, row: int, name: str) -> bool:
        is_ours = hasattr(self._single, name) or hasattr(self._envs, name)
        return is_ours or (name, row) in self._users_own

    def _set_wrapper_attr(self, row: int, name: str, value: Any, *, force: bool = True) -> bool:
        if is_set := force or self._has_wrapper_attr(row, name):
            self.set(name, [row], [value])
        return is_set

    def _call(self, name: str, row: int, /, *arguments: Any, **keywords: Any) -> Any:
        self._single.turn_to(self._envs, row)
        return getattr(self._single, name)(*arguments, **keywords)
