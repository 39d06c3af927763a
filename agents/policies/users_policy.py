"""A user's function from observations and masks to actions, as an agent."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from trigon_agents.answers import CAN_CIRCLE, checked_actions
from trigon_agents.games import Game
from trigon_agents.protocol import checked_masks
from trigon_env.engine.card_sets import NO_CARD
from trigon_env.engine.state import BANKED, DRAW, NO_MOVE, OBSERVATION_SIZE, SHARED_ACTIONS, Array
from trigon_env.envs.positions import Positions
from trigon_env.envs.tasks import TASK_KEYWORDS
from trigon_env.notation import shared_actions
from trigon_env.observations.compact import observation_views
from trigon_env.observations.planes import planes
from trigon_env.rules import Rules

Policy = Callable[..., Any]

ROWS = 320  # Of a policy that has no environment to set their number.


def bare_policy(policy: Policy) -> "UsersPolicy":
    """One that is written for the tasks' observations and actions."""
    return UsersPolicy(policy=policy, observation="planes_and_rules", actions="shared", rows=ROWS)


@dataclass(frozen=True, eq=False, kw_only=True)
class UsersPolicy:
    """Shows the policy what an environment with these keywords would, under no wrapper.

    The rules and the mode are None while nothing has told them.
    """

    policy: Policy
    observation: str
    actions: str
    dtype: str | None = None
    reward: str | None = None
    rules: Rules | None = None
    mode: Any = None
    trained_on: Game | None = None  # None also for several games that are no task.
    keeps_mode: bool = False  # Even on a task of other rules.
    rows: int | None = None  # In every call, so that a compiled policy meets one shape.
    can_be_sent: bool = True  # To another process.
    check: Callable[[Rules], None] | None = None  # Raises for rules that it cannot play.
    _seats: "_Seats" = field(default_factory=lambda: _Seats(), repr=False)

    @property
    def most_in_play(self) -> int | None:
        return self.rows

    @cached_property
    def extras(self) -> set[str]:
        """The further arguments that the policy has parameters for."""
        try:
            parameters = inspect.signature(getattr(self.policy, "forward", self.policy)).parameters
        except ValueError:  # A compiled function may have no signature.
            return set()
        return {"starts", "positions"} & parameters.keys()

    def playing(self, rules: Rules, task_mode: str | None = None) -> Self:
        """A fresh agent for these rules. `task_mode` is that of the task, if they are a task's."""
        if self.check:
            self.check(rules)
        if self.actions == "own" and self.rules and rules.action_count != self.rules.action_count:
            raise ValueError(
                f"the policy has the {self.rules.action_count} actions of {self.rules.name}, and "
                f"{rules.name} has {rules.action_count}: name the game that it was trained on"
            )
        fits_tasks = (self.observation, self.actions) == ("planes_and_rules", "shared")
        follows_task = fits_tasks if self.mode is None else self._has_moved_to(rules)
        if not (mode := task_mode if task_mode and follows_task else self.mode):
            raise ValueError(
                "nothing tells the mode that the policy was trained in: give its mode, as in "
                "from_sb3(model, game, mode) or sb3:FILE,mode=useful, or a task's id as the game"
            )
        return replace(self, rules=rules, mode=mode, _seats=_Seats())

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """With `games`, each keeps its row of the policy's batch until it is no longer given."""
        allowed = checked_masks(observations, masks, self.known_rules())
        observations, size = np.asarray(observations), self.rows or len(allowed)
        if games is not None and self.rows and len(games) <= size:
            seats, starts = self._seats.take(games, size)
            actions = self._choose(observations, allowed, seats, starts)
        elif "starts" in self.extras and len(allowed) > size:
            raise ValueError(f"a policy with memory plays {size} games at once, not {len(allowed)}")
        else:
            actions = np.empty(len(allowed), np.int64)
            for first in range(0, len(allowed), max(size, 1)):
                part = slice(first, first + size)
                seats, starts = np.arange(len(allowed[part])), np.ones(size, bool)
                actions[part] = self._choose(observations[part], allowed[part], seats, starts)
        return self.own_actions(actions, allowed)

    def known_rules(self) -> Rules:
        if self.rules is None or self.mode is None:
            raise ValueError(
                "nothing tells the game and the mode that the policy was trained in: give them, "
                "as in from_sb3(model, game, mode), or a task's id as the game"
            )
        return self.rules

    def ask(self, shown: Any, masks: Any, starts: Array, compact: Callable[[], Array]) -> Any:
        """The policy's own answer. `compact` gives the rows' observations."""
        extras: dict[str, Any] = {"starts": starts} if "starts" in self.extras else {}
        if "positions" in self.extras:
            extras["positions"] = self._positions(compact())
        return self.policy(shown, masks, **extras)

    def own_actions(self, actions: Array, masks: Array) -> Array:
        """In the game's own numbers. NO_MOVE, and a move that the game lacks, become masked."""
        if self.actions == "shared":
            own = _own_actions(self.known_rules())
            actions = np.where(actions == NO_MOVE, NO_MOVE, own[actions])
        return np.where(actions == NO_MOVE, masks.argmin(axis=1), actions)

    def _has_moved_to(self, rules: Rules) -> bool:
        """From the mode of one task, or of a game like one, to another task."""
        is_at_home = self.trained_on is not None and rules in self.trained_on.mixes()
        return self.mode not in CAN_CIRCLE and not self.keeps_mode and not is_at_home

    def _choose(self, observations: Array, masks: Array, seats: Array, starts: Array) -> Array:
        """A seat that has no game shows a finished one."""
        compact = np.tile(_WON, (len(starts), 1))
        allowed = np.zeros((len(starts), masks.shape[1]), bool)
        allowed[:, DRAW] = True
        compact[seats], allowed[seats] = observations, masks
        if self.actions == "shared":
            own = _own_actions(self.known_rules())
            allowed = allowed.take(own, axis=1) & (own != NO_MOVE)
        answer = self.ask(self._shown(compact), allowed.copy(), starts, lambda: compact)
        if np.shape(answer) == (len(allowed),):  # Any number will do for a finished game.
            answer, allowed = np.asarray(answer)[seats], allowed[seats]
        return checked_actions(answer, allowed, only_legal=False)

    def _shown(self, compact: Array) -> Array:
        if self.observation == "compact":
            return compact.copy()
        with_rules = self.observation == "planes_and_rules"
        return planes(compact, self.known_rules(), with_rules=with_rules, dtype=self.dtype)

    def _positions(self, compact: Array) -> Positions:
        """Made from what the rows show, so that no true card can be in them."""
        rules = self.known_rules()
        return Positions.from_observations(
            self._shown(compact),
            rules,
            self.mode,
            int(self._seats.chance.integers(2**63)),
            actions=self.actions,
            reward=self.reward or _reward_of_task(rules),
        )


class _Seats:
    """Which game has each row of the policy's batch."""

    def __init__(self) -> None:
        self._games: Array | None = None
        self.chance = np.random.default_rng(0)

    def take(self, games: Array, size: int) -> tuple[Array, Array]:
        """The row of each game, and for each row whether it shows another game than it did."""
        starts = np.full(size, self._games is None)
        if self._games is None:
            self._games = np.full(size, -1, np.int64)
            self.chance = np.random.default_rng(games[:1])  # They are random, and tell no deal.
        self._games[~np.isin(self._games, games)] = -1
        new = games[~np.isin(games, self._games)]
        free = np.flatnonzero(self._games == -1)[: len(new)]
        self._games[free], starts[free] = new, True
        order = np.argsort(self._games)
        return order[np.searchsorted(self._games, games, sorter=order)], starts


def _won_observation() -> Array:
    views = observation_views(observation := np.zeros(OBSERVATION_SIZE, np.uint8))
    views.cards[...] = BANKED
    views.columns[...] = views.stock[...] = NO_CARD
    return observation


_WON = _won_observation()


@cache
def _reward_of_task(rules: Rules) -> str:
    """Mixes, which has every other task's rules, pays for the win."""
    own = (each for task, each in TASK_KEYWORDS.items() if Game(task).mixes() == (rules,))
    return next((keywords["reward"] for keywords in own), "win")


@cache
def _own_actions(rules: Rules) -> Array:
    """For each shared action, the game's own number or NO_MOVE."""
    own = np.full(SHARED_ACTIONS, NO_MOVE)
    own[shared_actions(rules)] = np.arange(rules.action_count)
    return own
