"""A position as one row of numbers for each suit. Stored policies depend on every value here."""

from typing import Annotated, Protocol

import numpy as np

from trigon_agents.baselines.advice import face_down_under, heads_reached
from trigon_agents.policies.slots import Value, Values, values_in
from trigon_env.engine.card_sets import (
    ALL_CARDS,
    CARDS,
    KING,
    KINGS,
    ONE_SUIT,
    RANKS,
    SUITS,
    next_to_bank,
)
from trigon_env.engine.legal import fitting, waste_top
from trigon_env.engine.state import (
    COLUMNS,
    IN_COLUMN,
    NOT_SEEN,
    STOCK,
    Array,
    Position,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit

MOST_FACE_DOWN = COLUMNS - 1
_DEPTHS = MOST_FACE_DOWN + 1


class _Card(Protocol):
    not_seen: Value
    in_stock: Value
    banked: Value
    on_waste_top: Value
    playable: Value
    heads_run: Value
    heads_column: Value
    face_down_under: Value
    column: Value  # Only where spaces fill from the right.


class _King(Protocol):
    covers: Annotated[Values, np.float32, (_DEPTHS,)]  # By the number of face-down cards under it.
    run_length: Value
    reaches_head: Value
    head_covers: Annotated[Values, np.float32, (_DEPTHS,)]


class _Suit(Protocol):
    number: Value
    banked: Value
    in_stock: Value
    heads: Value
    has_playable: Value
    waste_top_playable: Value
    unseen: Annotated[Values, np.float32, (_DEPTHS,)]  # By their number.
    king: Annotated[_King, record_dtype(_King)]


class _Table(Protocol):
    spaces: Value
    in_first_pass: Value
    stock_size: Value
    banked: Value
    has_playable: Value
    can_redeal: Value
    unseen: Value
    unseen_with_a_place: Value
    unseen_kings: Value
    stock_kings: Value
    placed_kings: Value
    heads: Annotated[Values, np.float32, (_DEPTHS,)]  # But Kings, by the cards under them.
    heads_nearly_bankable: Annotated[Values, np.float32, (_DEPTHS,)]


class _Row(Protocol):
    cards: Annotated[Array, record_dtype(_Card), (RANKS,)]
    suit: Annotated[_Suit, record_dtype(_Suit)]
    table: Annotated[_Table, record_dtype(_Table)]


_ROW, _TABLE = record_dtype(_Row), record_dtype(_Table)
SUIT_FEATURES, TABLE_FEATURES = values_in(_ROW), values_in(_TABLE)


def suit_features(positions: Array) -> Array:
    features = np.zeros((len(positions), SUITS), _ROW)
    _describe_all(positions, features)
    return features.view(np.float32).reshape(len(positions), SUITS, SUIT_FEATURES)


def table_features(positions: Array) -> Array:
    """The part of `suit_features` that is the same for every suit."""
    features = np.zeros(len(positions), _TABLE)
    _describe_tables(positions, features)
    return features.view(np.float32).reshape(len(positions), TABLE_FEATURES)


@kernel(entry=True)
def _describe_tables(positions: Array, features: Array) -> None:
    for row in range(len(positions)):
        _describe_table(positions[row], _has_a_place(positions[row]), features[row])


@kernel(entry=True)
def _describe_all(positions: Array, features: Array) -> None:
    for row in range(len(positions)):
        position = positions[row]
        has_a_place = _has_a_place(position)
        for suit in range(SUITS):
            out = features[row, suit]
            for rank in range(RANKS):
                _describe_card(position, suit * RANKS + rank, has_a_place, out.cards[rank])
            _describe_suit(position, suit, has_a_place, out.suit)
            _describe_table(position, has_a_place, out.table)


@kernel(inline=True)
def _describe_card(position: Position, card: int, has_a_place: int, out: _Card) -> None:
    out.not_seen = position.cards[card] == NOT_SEEN
    out.in_stock = position.known_stock >> card & 1
    out.banked = position.banked >> card & 1
    out.on_waste_top = waste_top(position) >> card & 1
    out.playable = ((position.known_stock | position.runs) & has_a_place) >> card & 1
    if position.heads >> card & 1:
        out.heads_run = 1
        out.heads_column = position.bottoms >> card & 1
        out.face_down_under = face_down_under(position, card) / MOST_FACE_DOWN
        if position.rules.fill_from_right:
            out.column = (position.cards[card] - IN_COLUMN) / COLUMNS


@kernel()
def _describe_suit(position: Position, suit: int, has_a_place: int, out: _Suit) -> None:
    cards, king = ONE_SUIT << suit * RANKS, suit * RANKS + KING
    in_play, unseen = position.known_stock | position.runs, _unseen(position)
    out.number = suit / SUITS
    out.banked = count_bits(position.banked & cards) / RANKS
    out.in_stock = count_bits(position.known_stock & cards) / RANKS
    out.heads = count_bits(position.heads & cards) / 4
    out.has_playable = in_play & has_a_place & cards != 0
    out.waste_top_playable = waste_top(position) & has_a_place & cards != 0
    out.unseen[min(count_bits(unseen & cards), _DEPTHS - 1)] = 1
    if (position.known_stock | position.heads & ~position.bottoms) >> king & 1:
        _describe_king(position, king, out.king)


@kernel(inline=True)
def _describe_king(position: Position, king: int, out: _King) -> None:
    """For a King that waits for a space: what it covers, and what its run would reach."""
    out.covers[face_down_under(position, king) if position.heads >> king & 1 else 0] = 1
    end = king
    while end % RANKS and (position.runs & ~position.heads) >> end - 1 & 1:
        end -= 1
    heads, links = heads_reached(position, end)
    out.run_length = (king - end + links) / 6
    if heads:
        out.reaches_head = 1
        out.head_covers[face_down_under(position, lowest_bit(heads))] = 1


@kernel()
def _describe_table(position: Position, has_a_place: int, out: _Table) -> None:
    unseen = _unseen(position)
    out.spaces = count_bits(position.spaces) / 2
    out.in_first_pass = position.unseen_stock > 0
    out.stock_size = position.stock_size / STOCK
    out.banked = count_bits(position.banked) / CARDS
    out.has_playable = (position.known_stock | position.runs) & has_a_place != 0
    out.can_redeal = position.redeals > 0
    out.unseen = count_bits(unseen) / 10
    out.unseen_with_a_place = count_bits(unseen & has_a_place) / max(count_bits(unseen), 1)
    out.unseen_kings = count_bits(unseen & KINGS) / 2
    out.stock_kings = count_bits(position.known_stock & KINGS) / 2
    out.placed_kings = count_bits(position.bottoms & KINGS) / 2
    waiting = position.heads & ~KINGS
    while waiting:
        head = lowest_bit(waiting)
        waiting &= waiting - 1
        below_in_suit = (1 << head) - (1 << head - head % RANKS)
        nearly_bankable = count_bits(unseen & below_in_suit) == 1
        out.heads[face_down_under(position, head)] += 0.5
        out.heads_nearly_bankable[face_down_under(position, head)] += nearly_bankable


@kernel(inline=True)
def _has_a_place(position: Position) -> int:
    return fitting(position.rules, position.tops) | next_to_bank(position.banked)


@kernel(inline=True)
def _unseen(position: Position) -> int:
    """Those not banked, in a run or known in the stock."""
    return ALL_CARDS & ~(position.banked | position.runs | position.known_stock)
