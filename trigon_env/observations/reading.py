"""From observations of any kind back to their rules and positions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from trigon_env.engine.card_sets import (
    CARDS,
    NO_CARD,
    RANKS,
    SUITS,
    UNSEEN,
)
from trigon_env.engine.state import (
    BANKED,
    COLUMNS,
    IDLE_PASSES,
    IN_COLUMN,
    IN_STOCK,
    MAX_HEIGHT,
    NOT_SEEN,
    OBSERVATION_SIZE,
    STOCK,
    Array,
)
from trigon_env.observations.compact import observation_views, positions_from
from trigon_env.observations.planes import (
    BANKED_CARD,
    BYTE,
    CARDS_ABOVE,
    COLUMN_CARD,
    COLUMN_NUMBER,
    COUNTS,
    MOST_ABOVE,
    MOST_BURIED,
    PLANES,
    REDEALS,
    SHAPE,
    SHAPE_WITH_RULES,
    STOCK_PLACE,
    STOCK_SIZE,
    THE_RULES,
    WASTE_SIZE,
    planes_of,
)
from trigon_env.rules import Rules, blank_positions

_ROUNDING = 0.51 / BYTE


def are_bytes(given: Array) -> bool:
    """Whether planes are those of uint8, though perhaps cast. Every position's have a 1."""
    return given.dtype == np.uint8 or (given.dtype.kind in "iuf" and given.max(initial=0) == BYTE)


def observation_kind(observations: Array) -> str:
    """The keyword `observation` that gives these."""
    kinds = {SHAPE: "planes", SHAPE_WITH_RULES: "planes_and_rules"}
    return kinds.get(observations.shape[-len(SHAPE) :], "compact")


def positions_shown(observations: Any, rules: Rules) -> Array:
    """Check a batch of observations of any kind, and rebuild all but their decks."""
    observations = np.asarray(observations)
    is_compact = observation_kind(observations) == "compact"
    return (positions_from if is_compact else positions_from_planes)(observations, rules)


def mixes_shown(observations: Array, mixes: Sequence[Rules]) -> Array:
    """For each row of a batch, the place in `mixes` of the rules that its planes state."""
    if (kind := observation_kind(observations)) != "planes_and_rules":
        raise ValueError(
            f"these are {len(mixes)} games, and {kind!r} observations do not say which a row is "
            "of: give 'planes_and_rules', or name the one game"
        )
    stated = _as_floats(observations)[:, None, THE_RULES, 0]
    distinct = tuple(dict.fromkeys(mixes))
    matches: Array = np.all(abs(stated - _rows_of_rules(distinct)) <= _ROUNDING, axis=2)
    if (matches.sum(axis=1) > 1).any():
        raise ValueError("planes cannot tell apart games whose many passes are so nearly the same")
    if len(unknown := np.flatnonzero(matches.sum(axis=1) == 0)):
        raise ValueError(
            f"the rules of observation {unknown[0]} are of none of the {len(mixes)} games"
        )
    places: Array = np.take([mixes.index(rules) for rules in distinct], matches.argmax(axis=1))
    return places


@lru_cache(64)
def _rows_of_rules(mixes: tuple[Rules, ...]) -> Array:
    return planes_of(np.concatenate([*map(blank_positions, mixes)]), True)[:, THE_RULES, 0]


def positions_from_planes(given: Array, rules: Rules) -> Array:
    """As `positions_from`, for a batch of planes, with or without the rules."""
    given = _as_floats(given)
    positions = positions_from(_compact(given[:, :PLANES].reshape(-1, PLANES, CARDS), rules), rules)
    expected = planes_of(positions, given.shape[1:] == SHAPE_WITH_RULES)
    differs = (abs(expected - given) > _ROUNDING).any(axis=(1, 2, 3))
    if differs.any():
        raise ValueError(
            f"no {rules.name} position gives observation {differs.argmax()}: its planes disagree"
        )
    return positions


def _as_floats(given: Array) -> Array:
    if given.shape[1:] not in (SHAPE, SHAPE_WITH_RULES):
        raise ValueError(f"observations need one row a game, not the shape {given.shape}")
    if given.dtype.kind not in "iuf":
        raise TypeError(f"planes must be numbers, not {given.dtype}")
    highest = BYTE if are_bytes(given) else 1
    if not ((given >= 0) & (given <= highest)).all():
        raise ValueError(f"planes must hold values from 0 to {highest}")
    return given if highest == 1 else given.astype(np.float32) / BYTE


def _compact(values: Array, rules: Rules) -> Array:
    def whole(fractions: Array, most: int) -> Array:
        return np.rint(fractions * most).astype(np.int64)  # type: ignore[no-any-return]

    observations = np.empty((len(values), OBSERVATION_SIZE), np.uint8)
    views, counts = observation_views(observations), values[:, COUNTS]
    views.face_down[:] = whole(counts[:, :COLUMNS], MOST_BURIED)
    views.stock_size[:] = whole(counts[:, STOCK_SIZE], STOCK)
    views.waste_size[:] = whole(counts[:, WASTE_SIZE], STOCK)
    most_redeals = max(rules.passes - 1, 1) if rules.passes else IDLE_PASSES
    views.redeals[:] = whole(counts[:, REDEALS], most_redeals)

    column = whole(values[:, COLUMN_NUMBER], COLUMNS) - 1
    place = whole(values[:, STOCK_PLACE], STOCK) - 1
    views.cards[:] = np.select(
        [column >= 0, place >= 0, values[:, BANKED_CARD] > 0],
        [IN_COLUMN + column, IN_STOCK, BANKED],
        NOT_SEEN,
    ).reshape(-1, SUITS, RANKS)

    views.stock[:] = np.where(np.arange(STOCK) < views.stock_size[:, None], UNSEEN, NO_CARD)
    rows, cards = np.nonzero(place >= 0)
    views.stock[rows, place[rows, cards]] = cards

    face_up = (column[..., None] == np.arange(COLUMNS)) & (values[:, COLUMN_CARD, :, None] > 0)
    views.heights[:] = views.face_down + face_up.sum(axis=1)
    views.columns[:] = np.where(np.arange(MAX_HEIGHT) < views.heights[..., None], UNSEEN, NO_CARD)
    rows, cards = np.nonzero(column >= 0)
    columns, above = column[rows, cards], whole(values[rows, CARDS_ABOVE, cards], MOST_ABOVE)
    views.columns[rows, columns, (views.heights[rows, columns] - above - 1) % MAX_HEIGHT] = cards
    return observations
