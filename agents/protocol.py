"""What an agent is, the checks on what it is given, and what it sees of a position."""

import zlib
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from trigon_env.engine.modes import write_mask_of
from trigon_env.engine.state import DRAW, NOT_SEEN, OBSERVATION_SIZE, Array
from trigon_env.envs.options import MODES
from trigon_env.envs.positions import Positions
from trigon_env.jit.compiler import kernel
from trigon_env.observations.compact import positions_from
from trigon_env.rules import Rules


class Agent(Protocol):
    """Plays many games at once. Rows come and go between calls.

    To keep state, `act` may take a parameter `games`: one integer a row, the same throughout a
    game. An evaluation also heeds these, where an agent has them:

    - `games_at_once` asks for smaller batches.
    - `most_in_play` is the most games that it can have under way.
    - `made_for`, a `Rules`, is the only game that it plays.
    - `may_forfeit` lets `act` return `answers.FORFEIT` for a row.
    - `take_exchanges()` hands over a dict for each prompt and reply of the last `act`, with the
      `"row"` that it was for.
    """

    @property
    def mode(self) -> str:
        """The environment mode that it plays in: "full", "onward", "decisions" or "useful"."""

    def act(self, observations: Array, masks: Array) -> Array:
        """One action for each row."""


def checked_agent(name: str, agent: Any) -> Agent:
    if isinstance(agent, type):
        raise ValueError(f"the agent {name} is the class {agent.__name__}: give an instance")
    if getattr(agent, "mode", None) not in MODES or not callable(getattr(agent, "act", None)):
        hint = "; see from_policy" if callable(agent) else ""
        hint = "; see from_sb3" if hasattr(agent, "predict") else hint
        raise ValueError(
            f"the agent {name} needs a method act(observations, masks), and a mode that is one "
            f"of {', '.join(MODES)}{hint}"
        )
    checked: Agent = agent
    return checked


class Starts(Protocol):
    """Where some games begin: deals, or positions."""

    @property
    def count(self) -> int: ...

    def reset_options(self, rows: Array) -> dict[str, Any]:
        """For a vector environment with a game for each of these rows."""

    def label(self, row: int) -> str: ...


@dataclass(frozen=True)
class FromPositions:
    batch: Positions

    @property
    def count(self) -> int:
        return len(self.batch)

    def reset_options(self, rows: Array) -> dict[str, Any]:
        return {"positions": self.batch[rows]}

    def label(self, row: int) -> str:
        return f"row {row}"


def checked_masks(observations: Any, masks: Any, rules: Rules) -> Array:
    """The masks as fresh bools."""
    allowed: Array = np.ascontiguousarray(np.asarray(masks) != 0)
    if np.ndim(observations) != 2:
        raise ValueError(
            f"observations need one row a game, not the shape {np.shape(observations)}"
        )
    expected = (len(observations), rules.action_count)
    if allowed.shape != expected:
        raise ValueError(f"masks for {rules.name} need the shape {expected}, not {allowed.shape}")
    if len(empty := np.flatnonzero(~allowed.any(axis=1))):
        raise ValueError(f"mask {empty[0]} allows no action")
    return allowed


def checked_batch(observations: Any, masks: Any, rules: Rules) -> tuple[Array, Array]:
    """The positions that the observations show, with no cards in their decks, and the masks."""
    allowed = checked_masks(observations, masks, rules)
    return positions_from(observations, rules), allowed


def require_legal(positions: Array, masks: Array, mode: str) -> None:
    """For an agent that trusts the masks: refuse any that its own mode would never give."""
    scratch = np.empty(masks.shape[1], np.int8)
    row = _first_foreign_mask(positions, masks, MODES.index(mode), scratch)
    if row >= 0:
        raise ValueError(
            f"this policy was made for {mode} mode, and mask {row} allows an action that "
            f"{mode} mode does not: make the environment with mode={mode!r}"
        )


@kernel(entry=True)
def _first_foreign_mask(positions: Array, masks: Array, mode: int, own_mask: Array) -> int:
    """`draw` alone is the mask of a finished game in any mode."""
    for row in range(len(positions)):
        write_mask_of(positions[row], mode, own_mask)
        allowed = foreign = 0
        for action in range(len(own_mask)):
            allowed += masks[row, action]
            foreign += masks[row, action] > own_mask[action]
        if foreign and allowed > masks[row, DRAW]:
            return row
    return -1


def within_masks(actions: Array, masks: Array) -> Array:
    """Replace each masked action by the first allowed one.

    That is `draw` for a game that is over, and for a stock card that full mode has yet to reach.
    """
    allowed = masks[np.arange(len(actions)), actions]
    return np.where(allowed, actions, masks.argmax(axis=1))


def seen_bytes(positions: Array) -> bytes:
    """This and the next two take an array of one position."""
    return positions.tobytes()[:OBSERVATION_SIZE]


def seen_hash(positions: Array) -> int:
    """For an agent's seed, so that the other rows of a batch make no difference to its choice."""
    return zlib.crc32(seen_bytes(positions))


def unseen_cards(positions: Array) -> Array:
    return np.flatnonzero(positions["cards"][0] == NOT_SEEN)
