"""The observation: its space, its named views, and the position it describes."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from trigon_env.engine.card_sets import NO_CARD, RANKS, SUITS
from trigon_env.engine.knowledge import FAULTS, SOUND, rebuild, reshuffle
from trigon_env.engine.state import (
    COLUMNS,
    IDLE_PASSES,
    IN_COLUMN,
    MAX_HEIGHT,
    OBSERVATION_SIZE,
    POSITION,
    STOCK,
    Array,
)
from trigon_env.jit.compiler import kernel
from trigon_env.rules import Rules, blank_positions


class ObservationViews(NamedTuple):
    """Parts of an observation, after any batch dimensions.

    A card is `suit * 13 + rank`; 52 is an unseen card and 53 is no card.
    """

    cards: Array  # (4, 13): 0 unseen, 1 stock or waste, 2 banked, 3 + c in column c.
    columns: Array  # (7, 19): bottom card first.
    heights: Array  # (7,)
    face_down: Array  # (7,)
    stock: Array  # (24,): the waste, then the stock, in drawing order.
    stock_size: Array  # (): waste included.
    waste_size: Array  # (): the top of the waste is `stock[waste_size - 1]`.
    redeals: Array  # (): passes left after this one; if unlimited, onward mode's idle ones, or 0.


def observation_views(observation: Any) -> ObservationViews:
    """Named, shaped views of one observation or of a batch. Nothing is copied."""
    observation = np.asarray(observation)
    _check_width(observation)
    fields = dict(POSITION.fields or {})
    views = []
    for name in ObservationViews._fields:
        kind, offset = fields[name][:2]
        shape = (SUITS, RANKS) if name == "cards" else kind.shape
        part = observation[..., offset : offset + kind.itemsize]
        views.append(part.reshape(observation.shape[:-1] + shape))
    return ObservationViews(*views)


def observation_space(mixes: Iterable[Rules], *, counts_idle_passes: bool = False) -> spaces.Box:
    high = np.full(OBSERVATION_SIZE, NO_CARD, np.uint8)
    views = observation_views(high)
    views.cards[...] = IN_COLUMN + COLUMNS - 1
    views.heights[...] = MAX_HEIGHT
    views.face_down[...] = COLUMNS - 1
    views.stock_size[...] = views.waste_size[...] = STOCK
    unlimited = IDLE_PASSES if counts_idle_passes else 0
    views.redeals[...] = max(
        1, *(rules.passes - 1 if rules.passes else unlimited for rules in mixes)
    )
    return spaces.Box(0, high, dtype=np.uint8)


def positions_from(observations: Any, rules: Rules) -> Array:
    """Check a batch of observations and rebuild their positions, with decks still to be dealt."""
    observations = np.asarray(observations)
    _check_width(observations)
    if observations.ndim != 2:
        raise ValueError(f"observations need one row a game, not the shape {observations.shape}")
    if observations.dtype.kind not in "iuf":
        raise TypeError(f"observations must be numbers, not {observations.dtype}")
    positions = _blank_position(rules).repeat(len(observations))
    row, fault = rebuild_all(positions, _as_bytes(observations))
    if fault != SOUND:
        raise ValueError(f"no {rules.name} position gives observation {row}: {FAULTS[fault]}")
    return positions


# Repeating a record is many times quicker than filling in its fields.
_blank_position = cache(blank_positions)


def _as_bytes(observations: Array) -> Array:
    if observations.dtype == np.uint8:
        return observations if observations.flags.carray else observations.copy()
    with np.errstate(invalid="ignore"):
        as_bytes = observations.astype(np.uint8, order="C")
    if not np.array_equal(as_bytes, observations):
        raise ValueError("observations must hold whole numbers from 0 to 255")
    return as_bytes


def _check_width(observation: Array) -> None:
    if observation.shape[-1:] != (OBSERVATION_SIZE,):
        raise ValueError(
            f"an observation has {OBSERVATION_SIZE} values, not the shape {observation.shape}"
        )


@kernel(entry=True)
def rebuild_all(positions: Array, observations: Array) -> tuple[int, int]:
    for row in range(len(positions)):
        fault = rebuild(positions[row], observations[row])
        if fault != SOUND:
            return row, fault
    return 0, SOUND


@kernel(entry=True)
def reshuffle_one(positions: Array, seed: int) -> None:
    reshuffle(positions[0], seed)
