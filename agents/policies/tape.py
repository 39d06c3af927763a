"""What an evaluation puts into one of our environments: the games to deal, and a log of moves."""

from dataclasses import fields
from typing import Any

import numpy as np

from trigon_env.engine.state import Array
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.single import Info, TrigonEnv
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import Rules

Line = list[tuple[bytes, int]]  # Each step of a game: the compact observation, and the action.

_MOST_RESETS = 10  # A wrapper may reset twice; one that goes on does not want this deal.


class Tape:
    """Keeps the first game of each row, whatever the environment goes on to deal."""

    def __init__(self, rules: Rules, mode: str, options: Info, rows: int) -> None:
        self._rules, self._mode, self._options = rules, mode, options
        self.lines: list[Line] = [[] for _ in range(rows)]
        self.resets = 0
        self._open = np.ones(rows, bool)
        self._before = np.zeros(0, np.uint8)
        self._after: Array | None = None

    def before_reset(self, env: TrigonEnv | TrigonVectorEnv, options: Info | None) -> Info:
        self.before_step(env.in_play)
        if self._rules not in env.mixes or env.mode != self._mode:
            self._make_anew(env)
        if env.render_mode == "human":
            env.render_mode = None
        mix = {"game": env.mixes.index(self._rules)}
        if any(self.lines) or self.resets == _MOST_RESETS:
            self._open &= ~np.asarray((options or {}).get("reset_mask", True))
            return mix | (options or {})
        self.resets, self._after = self.resets + 1, None
        if "positions" in self._options:
            return self._options
        is_single = isinstance(env, TrigonEnv)
        return mix | {key: each[0] if is_single else each for key, each in self._options.items()}

    def before_step(self, games: GamesInPlay) -> None:
        """Forgets the steps of a wrapper that has looked ahead, and has restored its position."""
        self._before = games.observations()
        if self._after is None:
            return
        for row in np.flatnonzero(self._open & (self._before != self._after).any(axis=1)):
            line, shown = self.lines[row], self._before[row].tobytes()
            earlier = (step for step in reversed(range(len(line))) if line[step][0] == shown)
            del line[next(earlier, len(line)) :]
        self._after = self._before

    def after_step(self, games: GamesInPlay, actions: Any, ended: Any) -> None:
        for row in np.flatnonzero(self._open).tolist():
            self.lines[row].append((self._before[row].tobytes(), int(actions[row])))
        self._open &= ~np.asarray(ended)
        self._after = games.observations()

    def _make_anew(self, env: TrigonEnv | TrigonVectorEnv) -> None:
        """In place, since the wrappers and their functions refer to it."""
        options = env.in_play.options
        keywords = {field.name: getattr(options, field.name) for field in fields(options)}
        game = (self._rules,) if options.has_list else self._rules
        keywords |= {"game": game, "mode": self._mode, "winnable_only": False}
        if isinstance(env, TrigonEnv):
            TrigonEnv.__init__(env, **keywords)
        else:
            vars(env).pop("each_game", None)
            keywords["max_episode_steps"] = int(env.in_play.episodes["step_limit"][0])
            TrigonVectorEnv.__init__(
                env, env.num_envs, autoreset_mode=env.autoreset_mode, **keywords
            )
