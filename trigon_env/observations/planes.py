"""A position as planes of one value a card, for networks. docs/environment.md names each plane."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numba import types
from numba.extending import overload
from numpy.typing import DTypeLike

from trigon_env.checks import one_of
from trigon_env.engine.card_sets import (
    ACES,
    CARDS,
    RANKS,
    SUITS,
    next_to_bank,
)
from trigon_env.engine.legal import places_left_in_pass, reachable_stock, stock_cards_at, waste_top
from trigon_env.engine.state import (
    COLUMNS,
    IDLE_PASSES,
    IN_COLUMN,
    MAX_HEIGHT,
    OBSERVATION_SIZE,
    STOCK,
    UNLIMITED,
    Array,
    Integers,
    PackedRules,
    Position,
)
from trigon_env.jit.byte_lanes import (
    BYTE_LANES,
    ByteLanes,
    equal_bits,
    load_bytes,
    minus,
    store_shares,
    where,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit, not_negative, on_stack, spread_bits
from trigon_env.observations.compact import observation_views, positions_from
from trigon_env.rules import Rules, get_rules, task_named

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
STOCK_SIZE, UNSEEN_STOCK, WASTE_SIZE, REDEALS = range(COLUMNS, COLUMNS + 4)
MOST_BURIED = COLUMNS - 1
MOST_ABOVE = MAX_HEIGHT - 1
_RANKS = (np.arange(BYTE_LANES + 1) % RANKS).astype(np.int8)
_PLACES = np.dtype([("of_card", np.int8, (BYTE_LANES,))])

BYTE = 255  # What stands for 1 in planes of uint8.
_LARGEST_WHOLE = 100  # The most passes.
# Every value of a plane is a share: _SHARES[whole, part].
_PARTS = np.arange(_LARGEST_WHOLE + 1)
_SHARES = np.minimum(_PARTS / np.maximum(_PARTS, 1)[:, None], 1).astype(np.float32)
_BYTE_SHARES = np.rint(BYTE * _SHARES).astype(np.uint8)


def _shares_of_bytes() -> Array:
    """Where several round to one byte, that of the planes' usual wholes, or else the simplest."""
    shares = np.arange(BYTE + 1, dtype=np.float32) / np.float32(BYTE)
    for whole in (*_PARTS[:0:-1], STOCK, MOST_ABOVE, COLUMNS):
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
    places = on_stack(_PLACES).of_card
    _note_places(position, places)
    _write_counts(position, out)
    if len(out) > THE_RULES:
        _write_rules(position.rules, out)
    not_in_columns = position.known_stock | position.banked
    face_up = ~not_in_columns if position.rules.face_up else position.runs
    _write_set(out, UNTURNED, ~(face_up | not_in_columns))
    _write_set(out, BANKED_CARD, position.banked)
    _write_set(out, COLUMN_CARD, face_up)
    _write_set(out, TOP, position.tops | waste_top(position))
    _write_set(out, HEAD_OVER_CARDS, position.heads & ~position.bottoms)
    _write_set(out, HEAD_OF_COLUMN, position.bottoms)
    _write_set(out, NEXT_TO_BANK, next_to_bank(position.banked))
    _write_stock(position, load_bytes(places, 0), out)
    _write_columns(position, load_bytes(places, 0), out)


@kernel(inline=True)
def _note_places(position: Position, places: Integers) -> None:
    """Those of the stock's cards, from 1, and of the known cards beneath the runs, from 0."""
    for index in range(STOCK):
        places[not_negative(position.stock[index])] = index + 1
    if position.rules.all_known:
        for column in range(COLUMNS):
            for index in range(column):
                places[not_negative(position.columns[column, index])] = index


@kernel(inline=True)
def _write_set(out: Array, plane: int, cards: int) -> None:
    spread_bits(out, plane * CARDS, cards, CARDS)


@kernel(inline=True)
def _write_in_each_suit(out: Array, plane: int, rank: int, part: int, whole: int) -> None:
    share = _share(out, part, whole)
    for suit in range(SUITS):
        out[plane, suit * RANKS + rank] = share


@kernel(inline=True)
def _write_stock(position: Position, places: ByteLanes, out: Array) -> None:
    store_shares(out, STOCK_PLACE * CARDS, where(position.known_stock, places, 0), STOCK, CARDS)
    _write_set(out, STOCK_CARD, position.known_stock)
    _write_set(out, REACHABLE_THIS_PASS, stock_cards_at(position, places_left_in_pass(position)))
    _write_set(out, REACHABLE, reachable_stock(position))


@kernel(inline=True)
def _write_columns(position: Position, places: ByteLanes, out: Array) -> None:
    """Each card is first given its column's facts. A run's ranks tell the places within it."""
    cards, in_columns = load_bytes(position.cards, 0), 0
    top_place = top_rank = head_place = where(0, 0, 0)
    for column in range(COLUMNS):
        members, height = equal_bits(cards, IN_COLUMN + column), position.heights[column]
        in_columns |= members
        top_place = where(members, height - 1, top_place)
        top_rank = where(members, _RANKS[lowest_bit(members & position.tops)], top_rank)
        head_place = where(members, height - count_bits(members & position.runs), head_place)
    beneath_runs = in_columns & ~position.runs
    above = where(position.runs, minus(load_bytes(_RANKS, 0), top_rank), 0)
    above = where(beneath_runs, minus(top_place, places), above)
    number = where(in_columns, minus(cards, IN_COLUMN - 1), 0)
    buried = where(beneath_runs, places, head_place)
    store_shares(out, COLUMN_NUMBER * CARDS, number, COLUMNS, CARDS)
    store_shares(out, CARDS_ABOVE * CARDS, above, MOST_ABOVE, CARDS)
    store_shares(out, BURIED_BENEATH * CARDS, buried, MOST_BURIED, CARDS)


@kernel(inline=True)
def _write_counts(position: Position, out: Array) -> None:
    _write_set(out, COUNTS, 0)
    for column in range(COLUMNS):
        _write_in_each_suit(out, COUNTS, column, position.face_down[column], MOST_BURIED)
    _write_in_each_suit(out, COUNTS, STOCK_SIZE, position.stock_size, STOCK)
    _write_in_each_suit(out, COUNTS, UNSEEN_STOCK, position.unseen_stock, STOCK)
    _write_in_each_suit(out, COUNTS, WASTE_SIZE, position.waste_size, STOCK)
    most_redeals = position.rules.passes - 1 if position.rules.passes else IDLE_PASSES
    _write_in_each_suit(out, COUNTS, REDEALS, position.redeals, most_redeals)


@kernel(inline=True)
def _write_rules(rules: PackedRules, out: Array) -> None:
    """One fact a rank. Each has an order, so that a mix between two others lies between them."""
    facts = (
        (rules.first_suit_change == 0)  # A card builds on its own suit,
        | (rules.parents >= 2) << 1  # on the other colour,
        | (rules.parents >= 3) << 2  # and on the other suit of its own colour.
        | rules.any_card_in_space << 3
        | (rules.draw >= 2) << 4
        | (rules.draw >= 3) << 5
        | (rules.passes == UNLIMITED) << 7
        | rules.face_up << 9
        | rules.all_known << 10
        | rules.fill_from_right << 11
        | rules.returns << 12
    )
    _write_set(out, THE_RULES, facts * ACES)
    _write_in_each_suit(out, THE_RULES, 6, rules.draw, STOCK)
    _write_in_each_suit(out, THE_RULES, 8, min(rules.passes, 1), rules.passes)
