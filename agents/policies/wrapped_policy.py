"""A policy that plays through the user's own environment, wrappers included."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from trigon_agents.answers import CAN_CIRCLE, BadAnswerError, checked_actions
from trigon_agents.games import Game
from trigon_agents.policies.copying import no_true_copy, true_copy
from trigon_agents.policies.layers import Layers, is_environment, is_sb3, library_name
from trigon_agents.policies.tape import Line, Tape
from trigon_agents.policies.users_policy import Policy, UsersPolicy
from trigon_agents.protocol import Agent, FromPositions, Starts, checked_masks
from trigon_env.checks import brief
from trigon_env.engine.state import NO_MOVE, Array
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.options import STEP_LIMIT
from trigon_env.envs.positions import Positions
from trigon_env.envs.tasks import ALL_MIXES

_REMEMBER_STEPS = {
    *("FrameStackObservation", "VecFrameStack", "DelayObservation", "TimeAwareObservation"),
    *("MaxAndSkipObservation", "StickyAction"),
}
_STEPS_TO_STALL = 200  # With no new position. A wrapper may keep masked actions from the game.


def from_policy(policy: Policy, envs: Any) -> Agent:
    """`policy(observations, masks) -> actions` as an agent that plays on a copy of `envs`.

    `envs` is a Gymnasium environment or vector environment, an SB3 VecEnv, or a function of no
    arguments that makes one. The policy sees what it shows, wrappers included, always in batches
    of `num_envs`. It also gets `starts` and `positions`, if it has parameters of those names.
    """
    if not callable(policy):
        raise TypeError(f"a policy is a function of observations and masks, not {brief(policy)}")
    with fresh_layers(envs := unless_shared(envs)) as layers:
        return WrappedPolicy(policy=policy, envs=envs, **keywords_of(layers.games()))


def unless_shared(envs: Any) -> Any:
    """A factory that hands out the user's own games makes nothing, so those are to be copied."""
    if not is_factory(envs):
        return envs
    made = [envs(), envs()]
    layers = [*map(Layers, made)]
    if {*map(id, layers[0].all)} & {*map(id, layers[1].all)}:
        return made[0]
    for each in made:
        each.close()
    return envs


def keywords_of(games: list[GamesInPlay]) -> dict[str, Any]:
    """What environments tell of a policy that was trained in them."""
    shown = ("observation", "actions", "dtype", "reward", "mode")
    first, *others = ({key: getattr(each.options, key) for key in shown} for each in games)
    if any(other["mode"] != first["mode"] for other in others):
        first["mode"] = None
    mixes = list(dict.fromkeys(rules for each in games for rules in each.options.mixes))
    trained_on = Game.of(mixes[0]) if len(mixes) == 1 else None
    if len(mixes) > 1 and set(mixes) <= set(ALL_MIXES):
        trained_on = Game("Patience/Mixes-v0")
    return first | {"rules": mixes[0], "trained_on": trained_on, "can_be_sent": False}


@contextmanager
def fresh_layers(envs: Any) -> Iterator[Layers]:
    """Of a copy, or of what a factory makes, which is closed afterwards."""
    if is_factory(envs):
        layers = Layers(envs())
        try:
            yield layers
        finally:
            layers.outermost.close()
    elif Layers(envs).in_processes:
        raise no_true_copy("its games are in other processes")
    else:
        yield Layers(true_copy(envs))


def is_factory(envs: Any) -> bool:
    return callable(envs) and not is_environment(type(envs))


@dataclass(frozen=True, eq=False, kw_only=True)
class WrappedPolicy(UsersPolicy):
    """Plays whole games in the user's environment. An evaluation repeats their moves in its own.

    So what is counted is the game itself, whatever the wrappers make of rewards and endings.
    """

    envs: Any

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """The wrappers meet each row as the start of a game."""
        rules = self.known_rules()
        allowed = checked_masks(observations, masks, rules)
        if not len(allowed):
            return np.zeros(0, np.int64)
        starts = FromPositions(Positions.from_observations(observations, rules, self.mode))
        with fresh_layers(self.envs) as layers:
            remembering = _REMEMBER_STEPS.intersection(map(library_name, layers.all))
            if remembering or "starts" in self.extras:
                raise ValueError(
                    f"{f'under {min(remembering)}' if remembering else 'with memory,'} a policy "
                    "needs the steps before, so it plays only whole games: give it to evaluate, "
                    "score or playouts"
                )
            lines = self._lines(layers, starts, np.arange(starts.count), 0, most_steps=1)
        firsts = np.array([line[0][1] if line else NO_MOVE for line in lines])
        return self.own_actions(firsts, allowed)

    def played(self, starts: Starts, rows: Array, games: Array) -> "Replay":
        """`games` has a random number for each of these rows."""
        can_circle = self.mode in CAN_CIRCLE
        with fresh_layers(self.envs) as layers:
            seed = int(games[0] % 2**31)
            lines = self._lines(layers, starts, rows, seed, STEP_LIMIT if can_circle else None)
        return Replay(self, dict(zip(games.tolist(), lines, strict=True)))

    def _lines(
        self, layers: Layers, starts: Starts, rows: Array, seed: int, most_steps: int | None
    ) -> list[Line]:
        """In rounds, each of which gives every row of the environment one game."""
        layers.hold_still()
        rules, sizes = self.known_rules(), [*map(len, layers.games())]
        lines: list[Line] = []
        for first in range(0, len(rows), sum(sizes)):
            chosen = rows.take(range(first, first + sum(sizes)), mode="clip")
            parts = np.split(chosen, np.cumsum(sizes)[:-1])
            layers.put_tapes(
                [Tape(rules, self.mode, starts.reset_options(part), len(part)) for part in parts]
            )
            self._play_round(_Batch(layers, seed + first), most_steps)
            lines += _lines_in(layers)
        return lines[: len(rows)]

    def _play_round(self, batch: "_Batch", most_steps: int | None) -> None:
        going, positions_met = np.ones(len(batch.starts), bool), 0
        for step in count(1):
            actions = self.ask(batch.shown, batch.masks.copy(), batch.starts, batch.compact)
            if batch.has_numbered_actions:
                actions = checked_actions(actions, batch.masks, only_legal=False)
            going &= ~batch.step(actions)
            if step == most_steps or not going.any():
                return
            if most_steps is None and step % _STEPS_TO_STALL == 0:
                met = sum(len(dict(line)) for line in _lines_in(batch.layers))
                if met == positions_met:
                    return
                positions_met = met


def _lines_in(layers: Layers) -> list[Line]:
    tapes = layers.tapes()
    for tape, games in zip(tapes, layers.games(), strict=True):
        if not tape.resets:
            raise BadAnswerError("has a wrapper that keeps the deals from its games")
        tape.before_step(games)
    return [line for tape in tapes for line in tape.lines]


class _Batch:
    """A vector environment of either library, with what the policy is to be given next."""

    def __init__(self, layers: Layers, seed: int) -> None:
        self.layers, self._envs = layers, layers.outermost
        self._is_sb3 = is_sb3(self._envs)
        self._masks_in_info = not self._is_sb3 and not layers.has_masks_of_its_own()
        if self._is_sb3:
            self._envs.seed(seed)
            self.shown, info, self._resets = self._envs.reset(), {}, AutoresetMode.SAME_STEP
        else:
            self.shown, info = self._envs.reset(seed=seed)
            self._resets = self._envs.unwrapped.metadata["autoreset_mode"]
        space = self._envs.action_space if self._is_sb3 else self._envs.single_action_space
        self.has_numbered_actions = isinstance(space, gym.spaces.Discrete)
        self.masks = self._masks(info)
        self.starts = np.ones(len(self.masks), bool)
        self._ended = ~self.starts

    def step(self, actions: Any) -> Array:
        """Returns the rows whose games have ended."""
        if self._is_sb3:
            self.shown, _, ended, info = self._envs.step(actions)
        else:
            self.shown, _, terminated, truncated, info = self._envs.step(actions)
            ended = terminated | truncated
        ended, self.masks = np.array(ended.tolist()), self._masks(info)
        if self._resets == AutoresetMode.DISABLED and ended.any():
            self.shown, info = self._envs.reset(options={"reset_mask": ended.copy()})
            self.masks[ended] = self._masks(info)[ended]
        self.starts = (self._ended if self._resets == AutoresetMode.NEXT_STEP else ended).copy()
        self._ended = ended
        return self._ended

    def compact(self) -> Array:
        return np.concatenate([games.observations() for games in self.layers.games()])

    def _masks(self, info: Any) -> Any:
        """Where no wrapper has `action_masks()`, one may still have changed those in the info."""
        if self._masks_in_info and isinstance(info, dict) and "action_mask" in info:
            return np.asarray(info["action_mask"]) != 0
        return self.layers.masks()


class Replay:
    """Repeats the games that a policy has played. `stops` marks those that went no further."""

    def __init__(self, policy: UsersPolicy, lines: dict[int, Line]) -> None:
        self.mode, self._own_actions = policy.mode, policy.own_actions
        self._steps_left = {game: line[::-1] for game, line in lines.items()}
        self.stops = np.zeros(0, bool)

    def act(self, observations: Array, masks: Array, games: Any = None) -> Array:
        left = [self._steps_left[game] for game in games.tolist()]
        actions = np.full(len(left), NO_MOVE)
        for row in filter(left.__getitem__, range(len(left))):
            shown, actions[row] = left[row].pop()
            if shown != observations[row].tobytes():
                raise BadAnswerError("has a wrapper that changes the game, and not by moves", row)
        self.stops = np.array([not steps for steps in left])
        return self._own_actions(actions, masks)
