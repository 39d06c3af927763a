"""Asking an agent that may be faulty."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trigon_agents.protocol import Agent
from trigon_env.engine.state import Array


class BadAnswerError(ValueError):
    """What an agent did wrong, and in which row of its batch."""

    def __init__(self, what: str, row: int = 0) -> None:
        super().__init__(what)
        self.row = row


def ask(
    agent: Agent,
    name: str,
    observations: Array,
    masks: Array,
    deal_of: Callable[[int], str],
    *,
    only_legal: bool = False,
) -> Array:
    """The agent's checked answer. A fault is reported with its name and the deal."""
    try:
        return checked_actions(agent.act(observations, masks.copy()), masks, only_legal=only_legal)
    except BadAnswerError as error:
        raise ValueError(f"the agent {name} {error}, on {deal_of(error.row)}") from None
    except Exception as error:
        deal = deal_of(_row_that_raises(agent, observations, masks))
        raise ValueError(
            f"the agent {name} raised {type(error).__name__}: {error}, on {deal}"
        ) from error


def checked_actions(answer: Any, masks: Array, *, only_legal: bool) -> Array:
    try:
        actions = np.asarray(answer)
    except ValueError:
        raise BadAnswerError("returned rows of different lengths") from None
    if actions.shape != (len(masks),):
        raise BadAnswerError(f"returned the shape {actions.shape} for {len(masks)} games")
    if actions.dtype.kind not in "iu":
        raise BadAnswerError(f"returned {actions.dtype} values, not whole numbers")
    if len(outside := np.flatnonzero((actions < 0) | (actions >= masks.shape[1]))):
        row, last = int(outside[0]), masks.shape[1] - 1
        raise BadAnswerError(f"returned the action {actions[row]}, outside 0 to {last}", row)
    if only_legal and not (allowed := masks[np.arange(len(masks)), actions]).all():
        raise BadAnswerError("played a masked action", int(allowed.argmin()))
    return actions


def _row_that_raises(agent: Agent, observations: Array, masks: Array) -> int:
    for row in range(len(observations)):
        try:
            agent.act(observations[row : row + 1], masks[row : row + 1])
        except Exception:
            return row
    return 0
