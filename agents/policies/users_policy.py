"""A user's function from observations and masks to actions, as an agent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from trigon_agents.answers import checked_actions
from trigon_agents.policies.users_env import Layers, Sitting, is_sb3, kind_of
from trigon_agents.protocol import Agent, FromPositions, Starts, checked_masks
from trigon_env.checks import brief
from trigon_env.engine.menus import own_action
from trigon_env.engine.state import NO_MOVE, SHARED_ACTIONS, Array
from trigon_env.envs.options import STEP_LIMIT
from trigon_env.envs.positions import Positions
from trigon_env.jit.compiler import kernel
from trigon_env.observations.planes import planes
from trigon_env.rules import Rules, blank_positions

Policy = Callable[[Any, Any], Any]

_REMEMBER_STEPS = {
    *("FrameStackObservation", "VecFrameStack", "DelayObservation", "TimeAwareObservation"),
    *("MaxAndSkipObservation", "StickyAction"),
}


def from_policy(policy: Policy, envs: Any) -> Agent:
    """`policy(observations, masks) -> actions` as an agent that plays through `envs`.

    `envs` is a Gymnasium vector environment or an SB3 VecEnv. The policy sees what it shows,
    wrappers included, always in batches of `envs.num_envs`, with masks of bools. Running
    statistics are held still, and after each evaluation `envs` is just as it was before.
    """
    if not callable(policy):
        raise TypeError(f"a policy is a function of observations and masks, not {brief(policy)}")
    if isinstance(env := envs, gym.Env):
        envs = SyncVectorEnv([lambda: env])
    if not isinstance(envs, VectorEnv) and not is_sb3(envs):
        raise TypeError(
            f"envs must be a Gymnasium vector environment or an SB3 VecEnv, not {brief(envs)}"
        )
    layers = Layers(envs)
    options, game = layers.options, layers.only_game
    return WrappedPolicy(
        policy=policy,
        envs=envs,
        rules=options.mixes[0],
        mode=options.mode,
        observation=options.observation,
        actions=options.actions,
        made_for=game,
        knows_several_games=game is None,
        can_be_copied=False,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class UsersPolicy:
    """Shows the policy what an environment with these keywords would, under no wrapper."""

    policy: Policy
    rules: Rules
    mode: str
    observation: str
    actions: str
    made_for: Rules | None = None
    knows_several_games: bool = False
    can_be_copied: bool = True  # To another process.
    rows: int | None = None  # In every call, for a policy that is compiled for one shape.

    def moved_to(self, rules: Rules, mode: str | None = None) -> Self:
        if self.actions == "own" and rules.action_count != self.rules.action_count:
            raise ValueError(
                f"the policy has the {self.rules.action_count} actions of {self.rules.name}, and "
                f"{rules.name} has {rules.action_count}: name the game that it was trained on"
            )
        return replace(self, rules=rules, made_for=rules, mode=mode or self.mode)

    def act(self, observations: Array, masks: Array) -> Array:
        allowed = checked_masks(observations, masks, self.rules)
        actions, size = np.empty(len(allowed), np.int64), self.rows or max(len(allowed), 1)
        for start in range(0, len(allowed), size):
            rows = np.arange(start, start + size).clip(max=len(allowed) - 1)  # The last repeats.
            chosen = self._choose(np.asarray(observations)[rows], allowed[rows])
            actions[start : start + size] = chosen[: len(allowed) - start]
        return self.own_actions(actions, allowed)

    def _choose(self, observations: Array, masks: Array) -> Array:
        if self.observation != "compact":
            observations = planes(observations, self.rules, with_rules=self.observation != "planes")
        if self.actions == "shared":
            own = _own_actions(self.rules)
            masks = masks.take(own, axis=1) & (own != NO_MOVE)
        return checked_actions(self.policy(observations, masks), masks, only_legal=False)

    def own_actions(self, actions: Array, masks: Array) -> Array:
        """In the game's own numbers. NO_MOVE, and a move that the game lacks, become masked."""
        if self.actions == "shared":
            actions = np.where(actions == NO_MOVE, NO_MOVE, _own_actions(self.rules)[actions])
        return np.where(actions == NO_MOVE, masks.argmin(axis=1), actions)


@dataclass(frozen=True, eq=False, kw_only=True)
class WrappedPolicy(UsersPolicy):
    """Plays whole games in the user's environment. An evaluation repeats the actions in its own.

    So what is counted is the game itself, whatever the wrappers make of rewards and endings.
    """

    envs: Any

    def act(self, observations: Array, masks: Array) -> Array:
        """The wrappers meet each row as the start of a game."""
        allowed, layers = checked_masks(observations, masks, self.rules), Layers(self.envs)
        if kinds := _REMEMBER_STEPS.intersection(map(kind_of, layers.all)):
            raise ValueError(
                f"under {min(kinds)} a policy needs the steps before, so it plays only whole "
                "games: give it to evaluate, score or playouts"
            )
        if not len(allowed):
            return np.zeros(0, np.int64)
        starts = FromPositions(Positions.from_observations(observations, self.rules, self.mode))
        script = self._played(layers, starts, np.arange(starts.count), first_steps_only=True)
        return self.own_actions(script[:, 0], allowed)

    def script(self, starts: Starts, rows: Array) -> Array:
        """A row for each game: the actions that reached it, and then NO_MOVE at least once."""
        return self._played(Layers(self.envs), starts, rows, first_steps_only=False)

    def _played(self, layers: Layers, starts: Starts, rows: Array, first_steps_only: bool) -> Array:
        sitting = Sitting(self.rules, self.mode, starts, rows, first_steps_only=first_steps_only)
        with layers.borrowed(sitting) as envs:
            driver = _Sb3Driver(envs) if is_sb3(envs) else _GymnasiumDriver(envs)
            (shown, masks), stalled = driver.reset(), 0
            while not sitting.is_over:
                steps, actions = sitting.steps, self.policy(shown, masks)
                if isinstance(masks, np.ndarray) and driver.has_numbered_actions:
                    actions = checked_actions(actions, masks, only_legal=False)
                shown, masks = driver.step(actions)
                # A wrapper may keep masked actions from the game, which then would never end.
                stalled = 0 if sitting.steps > steps else stalled + 1
                if stalled == STEP_LIMIT:
                    (shown, masks), stalled = driver.reset(), 0
        longest = max(map(len, sitting.actions.values()))
        script = np.full((starts.count, longest + 2), NO_MOVE, np.int16)
        for row, played in sitting.actions.items():
            script[row, : len(played)] = played
        return script


class _GymnasiumDriver:
    """`reset` and `step` give the observations and the masks."""

    def __init__(self, envs: Any) -> None:
        self._envs = envs
        self.has_numbered_actions = isinstance(envs.single_action_space, gym.spaces.Discrete)

    def reset(self) -> tuple[Any, Any]:
        shown, info = self._envs.reset()
        return shown, self._masks(info)

    def step(self, actions: Any) -> tuple[Any, Any]:
        shown, _, terminated, truncated, info = self._envs.step(actions)
        masks, ended = self._masks(info), np.asarray((terminated | truncated).tolist())
        if self._envs.metadata.get("autoreset_mode") == AutoresetMode.DISABLED and ended.any():
            shown, info = self._envs.reset(options={"reset_mask": ended})
            masks[ended] = self._masks(info)[ended]
        return shown, masks

    def _masks(self, info: Any) -> Any:
        if isinstance(info, list):  # From DictInfoToList.
            return np.stack([each["action_mask"] for each in info]) != 0
        return info["action_mask"] != 0


class _Sb3Driver:
    def __init__(self, envs: Any) -> None:
        self._envs = envs
        self.has_numbered_actions = isinstance(envs.action_space, gym.spaces.Discrete)

    def reset(self) -> tuple[Any, Any]:
        return self._envs.reset(), self._masks()

    def step(self, actions: Any) -> tuple[Any, Any]:
        return self._envs.step(actions)[0], self._masks()

    def _masks(self) -> Any:
        return np.array(self._envs.env_method("action_masks")) != 0


@cache
def _own_actions(rules: Rules) -> Array:
    """For each shared action, the game's own number or NO_MOVE."""
    actions = np.empty(SHARED_ACTIONS, np.int64)
    _write_own_actions(blank_positions(rules), actions)
    return actions


@kernel(entry=True)
def _write_own_actions(positions: Array, actions: Array) -> None:
    for shared in range(len(actions)):
        actions[shared] = own_action(positions[0].rules, shared)
