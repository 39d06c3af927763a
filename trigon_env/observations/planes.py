"""A position as planes of one value a card, for networks. docs/environment.md names each plane."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces
from numba import types
from numba.extending import overload
from numpy.typing import DTypeLike

from trigon_env.checks import one_of
from trigon_env.engine.card_sets import (
    CARDS,
    NO_CARD,
    RANKS,
    SUITS,
    UNSEEN,
    next_to_bank,
)
from trigon_env.engine.legal import places_left_in_pass, reachable_stock, stock_cards_at, waste_top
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
    UNLIMITED,
    Array,
    PackedRules,
    Position,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, not_negative, spread_bits
from trigon_env.observations.compact import observation_views, positions_from
from trigon_env.rules import Rules, blank_positions, get_rules, task_named

PLANES = 15
(
    UNTURNED,
    STOCK_CARD,
    BANKED_CARD,
    STOCK_PLACE,
    REACHABLE,
    REACHABLE_THIS_PASS,
    COLUMN_CARD,
    TOP,
    HEAD_OVER_CARDS,
    HEAD_OF_COLUMN,
    BURIED_BENEATH,
    NEXT_TO_BANK,
    COLUMN_NUMBER,
    CARDS_ABOVE,
    COUNTS,
) = range(PLANES)
SHAPE = (PLANES, SUITS, RANKS)
THE_RULES = PLANES  # The last plane of `planes_and_rules`.
SHAPE_WITH_RULES = (PLANES + 1, SUITS, RANKS)

# COUNTS is about no one card. Each suit's row has every column's face-down cards, then:
_STOCK_SIZE, _UNSEEN_STOCK, _WASTE_SIZE, _REDEALS = range(COLUMNS, COLUMNS + 4)
_MOST_BURIED = COLUMNS - 1
_MOST_ABOVE = MAX_HEIGHT - 1

BYTE = 255  # What stands for 1 in planes of uint8.
_ROUNDING = 0.51 / BYTE
_LARGEST_WHOLE = 100  # The most passes.
# Every value of a plane is a share: _SHARES[whole, part].
_PARTS = np.arange(_LARGEST_WHOLE + 1)
_SHARES = np.minimum(_PARTS / np.maximum(_PARTS, 1)[:, None], 1).astype(np.float32)
_BYTE_SHARES = np.rint(BYTE * _SHARES).astype(np.uint8)


def _shares_of_bytes() -> Array:
    """Where several round to one byte, that of the planes' usual wholes, or else the simplest."""
    shares = np.arange(BYTE + 1, dtype=np.float32) / np.float32(BYTE)
    for whole in (*_PARTS[:0:-1], STOCK, _MOST_ABOVE, COLUMNS):
        shares[_BYTE_SHARES[whole]] = _SHARES[whole]
    return shares


SHARES_OF_BYTES = _shares_of_bytes()  # Indexed by planes of uint8, it gives those of float32.


def planes(
    observations: Any,
    game: str | Rules = "trigon",
    *,
    with_rules: bool | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """Compact observations, after any batch dimensions, as `observation="planes"` shows them.

    `with_rules` gives those of "planes_and_rules", and is the default for a task's id.
    """
    observations = np.asarray(observations)
    observation_views(observations)  # Checks the width.
    positions = positions_from(observations.reshape(-1, OBSERVATION_SIZE), get_rules(game))
    if with_rules is None:
        with_rules = task_named(game) is not None
    values = planes_of(positions, with_rules, None if dtype is None else checked_dtype(dtype))
    return values.reshape(observations.shape[:-1] + values.shape[1:])


def checked_dtype(dtype: Any, observation: str = "planes") -> str:
    """The name of a type that this kind of observation can have."""
    if isinstance(dtype, type | np.dtype):
        dtype = np.dtype(dtype).name
    if one_of("dtype", dtype, ("float32", "uint8")) != "uint8" and observation == "compact":
        raise ValueError(f"compact observations are uint8: dtype={dtype!r} needs planes")
    return str(dtype)


def planes_space(with_rules: bool = False, dtype: str | None = None) -> spaces.Box:
    shape = SHAPE_WITH_RULES if with_rules else SHAPE
    return spaces.Box(0, BYTE, shape, np.uint8) if dtype == "uint8" else spaces.Box(0, 1, shape)


def planes_of(positions: Array, with_rules: bool = False, dtype: str | None = None) -> Array:
    shape = SHAPE_WITH_RULES if with_rules else SHAPE
    values = np.empty((len(positions), shape[0], CARDS), dtype or np.float32)
    _write_all(positions, values)
    return values.reshape(-1, *shape)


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
    matches = (abs(stated - _rows_of_rules(distinct)) <= _ROUNDING).all(axis=2)
    if (matches.sum(axis=1) > 1).any():
        raise ValueError("planes cannot tell apart games whose many passes are so nearly the same")
    if not (is_known := matches.any(axis=1)).all():
        raise ValueError(
            f"the rules of observation {is_known.argmin()} are of none of the {len(mixes)} games"
        )
    return np.take([mixes.index(rules) for rules in distinct], matches.argmax(axis=1))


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
    views.face_down[:] = whole(counts[:, :COLUMNS], _MOST_BURIED)
    views.stock_size[:] = whole(counts[:, _STOCK_SIZE], STOCK)
    views.waste_size[:] = whole(counts[:, _WASTE_SIZE], STOCK)
    most_redeals = max(rules.passes - 1, 1) if rules.passes else IDLE_PASSES
    views.redeals[:] = whole(counts[:, _REDEALS], most_redeals)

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
    columns, above = column[rows, cards], whole(values[rows, CARDS_ABOVE, cards], _MOST_ABOVE)
    views.columns[rows, columns, (views.heights[rows, columns] - above - 1) % MAX_HEIGHT] = cards
    return observations


def _share(out: Array, part: int, whole: int) -> Any:
    """For kernels: `part / whole` in the type of `out`."""
    raise NotImplementedError


@overload(_share, jit_options={"forceinline": True})  # type: ignore[untyped-decorator]
def _share_for(out: Any, part: Any, whole: Any) -> Any:
    shares = _BYTE_SHARES if out.dtype == types.uint8 else _SHARES

    def share(out: Any, part: Any, whole: Any) -> Any:
        return shares[not_negative(whole), not_negative(part)]

    return share


@kernel(entry=True)
def _write_all(positions: Array, values: Array) -> None:
    for row in range(len(positions)):
        write_planes(positions[row], values[row])


@kernel()
def write_planes(position: Position, out: Array) -> None:
    """`out` is float32 or uint8, with a row of 52 for each plane, and perhaps for the rules."""
    for plane in (STOCK_PLACE, BURIED_BENEATH, COLUMN_NUMBER, CARDS_ABOVE, COUNTS):
        _write_set(out, plane, 0)
    _write_counts(position, out)
    if len(out) > THE_RULES:
        _write_rules(position.rules, out)
    _write_columns(position, out)
    _write_stock(position, out)
    not_in_columns = position.known_stock | position.banked
    face_up = ~not_in_columns if position.rules.face_up else position.runs
    _write_set(out, UNTURNED, ~(face_up | not_in_columns))
    _write_set(out, BANKED_CARD, position.banked)
    _write_set(out, COLUMN_CARD, face_up)
    _write_set(out, TOP, position.tops | waste_top(position))
    _write_set(out, HEAD_OVER_CARDS, position.heads & ~position.bottoms)
    _write_set(out, HEAD_OF_COLUMN, position.bottoms)
    _write_set(out, NEXT_TO_BANK, next_to_bank(position.banked))
    _repeat_first_row(out, COUNTS)
    if len(out) > THE_RULES:
        _repeat_first_row(out, THE_RULES)


@kernel(inline=True)
def _repeat_first_row(out: Array, plane: int) -> None:
    for suit in range(1, SUITS):
        copy_bytes(out[plane, suit * RANKS :], out[plane], RANKS * out.itemsize)


@kernel(inline=True)
def _write_set(out: Array, plane: int, cards: int) -> None:
    spread_bits(out, plane * CARDS, cards, CARDS)


@kernel(inline=True)
def _write_stock(position: Position, out: Array) -> None:
    for index in range(position.stock_size - position.unseen_stock):
        out[STOCK_PLACE, not_negative(position.stock[index])] = _share(out, index + 1, STOCK)
    this_pass = stock_cards_at(position, places_left_in_pass(position))
    _write_set(out, STOCK_CARD, position.known_stock)
    _write_set(out, REACHABLE_THIS_PASS, this_pass)
    _write_set(out, REACHABLE, reachable_stock(position))


@kernel(inline=True)
def _write_columns(position: Position, out: Array) -> None:
    not_in_runs = ~position.runs
    for column in range(COLUMNS):
        index = buried = not_negative(0 if position.rules.all_known else position.face_down[column])
        above = position.heights[column] - index
        while above > 0:
            card, above = not_negative(position.columns[column, not_negative(index)]), above - 1
            out[COLUMN_NUMBER, card] = _share(out, column + 1, COLUMNS)
            out[CARDS_ABOVE, card] = _share(out, above, _MOST_ABOVE)
            out[BURIED_BENEATH, card] = _share(out, buried, _MOST_BURIED)
            buried += not_in_runs >> card & 1
            index += 1


@kernel(inline=True)
def _write_counts(position: Position, out: Array) -> None:
    for column in range(COLUMNS):
        out[COUNTS, column] = _share(out, position.face_down[column], _MOST_BURIED)
    out[COUNTS, _STOCK_SIZE] = _share(out, position.stock_size, STOCK)
    out[COUNTS, _UNSEEN_STOCK] = _share(out, position.unseen_stock, STOCK)
    out[COUNTS, _WASTE_SIZE] = _share(out, position.waste_size, STOCK)
    passes = position.rules.passes
    out[COUNTS, _REDEALS] = _share(out, position.redeals, passes - 1 if passes else IDLE_PASSES)


@kernel(inline=True)
def _write_rules(rules: PackedRules, out: Array) -> None:
    """One fact a rank. Each has an order, so that a mix between two others lies between them."""
    row, yes = out[THE_RULES], _share(out, 1, 1)
    row[0] = yes * (rules.first_suit_change == 0)  # A card builds on its own suit,
    row[1] = yes * (rules.parents >= 2)  # on the other colour,
    row[2] = yes * (rules.parents >= 3)  # and on the other suit of its own colour.
    row[3] = yes * rules.any_card_in_space
    row[4], row[5] = yes * (rules.draw >= 2), yes * (rules.draw >= 3)
    row[6] = _share(out, rules.draw, STOCK)
    row[7] = yes * (rules.passes == UNLIMITED)
    row[8] = _share(out, int(rules.passes != UNLIMITED), rules.passes)
    row[9], row[10] = yes * rules.face_up, yes * rules.all_known
    row[11], row[12] = yes * rules.fill_from_right, yes * rules.returns
