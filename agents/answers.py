"""Asking an agent that may keep state, and may be faulty."""

import inspect
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from trigon_agents.protocol import Agent
from trigon_env.checks import counted
from trigon_env.engine.state import Array
from trigon_env.envs.options import MASKED_LIMIT, STEP_LIMIT

CAN_CIRCLE = ("full", "decisions")  # The modes in which legal play may go on for ever.
FORFEIT = -1  # In place of an action, from an agent with `may_forfeit`: the game is lost.

# By an agent's id: how often it has been given the game numbers of each seed and place.
_GIVEN: dict[int, Counter[tuple[int, int]]] = {}


class BadAnswerError(ValueError):
    """What an agent did wrong, and in which row of its batch."""

    def __init__(self, what: str, row: int = 0) -> None:
        super().__init__(what)
        self.row = row


class StepLimit:
    """Cuts a game off where a task's environment would, or a game's in a mode that can circle.

    There an agent that is stuck on one masked action is not asked for all the steps that are left.
    """

    def __init__(self, games: int, mode: str) -> None:
        self._can_circle = mode in CAN_CIRCLE
        self._masked_running, self._last_action = np.zeros((2, games), np.int64)
        self._any_masked = False

    def reached(self, rows: Array, steps: Array, actions: Array, illegal: Array) -> Array:
        """Call once after each step of these games."""
        reached: Array = (steps >= STEP_LIMIT) & self._can_circle
        self._any_masked |= bool(illegal.any())
        if self._any_masked:
            goes_on = (actions == self._last_action[rows]) | (not self._can_circle)
            running = illegal * (1 + goes_on * self._masked_running[rows])
            self._masked_running[rows], self._last_action[rows] = running, actions
            reached |= running >= MASKED_LIMIT
        return reached


def new_games(agent: object, count: int, seed: int = 0, place: int = 0) -> Array:
    """Numbers for `games` that this agent has not met. They are random, and no deal goes in.

    A fresh agent gets the same ones for the same `seed` and `place`, whatever process it is in.
    """
    if id(agent) not in _GIVEN:
        _GIVEN[id(agent)] = Counter()
        with suppress(TypeError):  # With no weak reference, the count stays for the next holder.
            weakref.finalize(agent, _GIVEN.pop, id(agent), None)
    given = _GIVEN[id(agent)]
    given[seed, place] += 1
    stream = np.random.SeedSequence(seed, spawn_key=[place, given[seed, place]])
    return np.random.default_rng(stream).integers(2**63, size=count)


def answer_of(agent: Agent, observations: Array, masks: Array, games: Array | None) -> Any:
    """Unchecked. Without `games`, each row is a new game to an agent that keeps state."""
    act: Callable[..., Any] = agent.act
    if not (_method_takes_games(act.__func__) if inspect.ismethod(act) else _takes_games(act)):
        return act(observations, masks)
    numbers = new_games(agent, len(masks)) if games is None else games.copy()
    return act(observations, masks, games=numbers)


def ask(
    agent: Agent,
    name: str,
    observations: Array,
    masks: Array,
    deal_of: Callable[[int], str],
    *,
    games: Array,
    only_legal: bool = False,
) -> Array:
    """The agent's checked answer. A fault is reported with its name and the deal."""
    try:
        answer = answer_of(agent, observations, masks.copy(), games)
        may_forfeit = getattr(agent, "may_forfeit", False)
        return checked_actions(answer, masks, only_legal=only_legal, may_forfeit=may_forfeit)
    except BadAnswerError as error:
        raise ValueError(f"the agent {name} {error}, on {deal_of(error.row)}") from None
    except Exception as error:
        deal = deal_of(_row_that_raises(agent, observations, masks, games))
        raise ValueError(f"the agent {name} {fault_of(error)}, on {deal}") from error


def fault_of(error: Exception) -> str:
    """What an agent did, to follow its name."""
    if isinstance(error, BadAnswerError):
        return str(error)
    return f"raised {type(error).__name__}: {error}"


def checked_actions(
    answer: Any, masks: Array, *, only_legal: bool, may_forfeit: bool = False
) -> Array:
    try:
        actions = np.asarray(answer)
    except ValueError:
        raise BadAnswerError("returned rows of different lengths") from None
    if actions.shape != (len(masks),):
        raise BadAnswerError(
            f"returned the shape {actions.shape} for {counted(len(masks), 'game')}"
        )
    if actions.dtype.kind not in "iu":
        raise BadAnswerError(f"returned {actions.dtype} values, not whole numbers")
    lowest = FORFEIT if may_forfeit else 0
    if len(outside := np.flatnonzero((actions < lowest) | (actions >= masks.shape[1]))):
        row, last = int(outside[0]), masks.shape[1] - 1
        raise BadAnswerError(f"returned the action {actions[row]}, outside 0 to {last}", row)
    if only_legal:
        masked = (masks[np.arange(len(masks)), actions] == 0) & (actions != FORFEIT)
        if masked.any():
            raise BadAnswerError("played a masked action", int(masked.argmax()))
    return actions


def _takes_games(act: Callable[..., Any]) -> bool:
    try:
        return "games" in inspect.signature(act).parameters
    except ValueError:  # A compiled function may have no signature.
        return False


# Reading a signature costs as much as a step of a small batch.
_method_takes_games = lru_cache(64)(_takes_games)


def _row_that_raises(agent: Agent, observations: Array, masks: Array, games: Array) -> int:
    if hasattr(agent, "take_exchanges"):  # Its answers may cost money, and are kept.
        return 0
    for row in range(len(observations)):
        one = slice(row, row + 1)
        try:
            answer_of(agent, observations[one], masks[one], games[one])
        except Exception:
            return row
    return 0
