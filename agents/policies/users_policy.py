"""A user's function from observations and masks to actions, as an agent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from trigon_agents.answers import checked_actions
from trigon_agents.protocol import checked_masks
from trigon_env.engine.menus import own_action
from trigon_env.engine.state import NO_MOVE, SHARED_ACTIONS, Array
from trigon_env.jit.compiler import kernel
from trigon_env.observations.planes import planes
from trigon_env.rules import Rules, blank_positions

Policy = Callable[[Any, Any], Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class UsersPolicy:
    """Shows the policy what an environment with these keywords would, under no wrapper."""

    policy: Policy
    rules: Rules
    mode: str
    observation: str
    actions: str
    made_for: Rules | None = None  # None if it knows no game, or several.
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
        return self._own(actions, allowed)

    def _choose(self, observations: Array, masks: Array) -> Array:
        if self.observation != "compact":
            observations = planes(observations, self.rules, with_rules=self.observation != "planes")
        if self.actions == "shared":
            own = _own_actions(self.rules)
            masks = masks.take(own, axis=1) & (own != NO_MOVE)
        return checked_actions(self.policy(observations, masks), masks, only_legal=False)

    def _own(self, actions: Array, masks: Array) -> Array:
        """In the game's own numbers. A move that the game lacks becomes a masked one."""
        if self.actions == "own":
            return actions
        own = _own_actions(self.rules)[actions]
        return np.where(own == NO_MOVE, masks.argmin(axis=1), own)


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
