"""A position as one row of numbers for each suit. Stored policies depend on every value here."""

import numpy as np

from trigon_agents.advice import face_down_under, heads_reached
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
from trigon_env.engine.state import COLUMNS, IN_COLUMN, NOT_SEEN, STOCK, Array, Position
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit

MOST_FACE_DOWN = COLUMNS - 1
_DEPTHS = MOST_FACE_DOWN + 1
_PER_CARD, _PER_SUIT, _PER_TABLE = 9, 8 + 3 * _DEPTHS, 11 + 2 * _DEPTHS
SUIT_FEATURES = RANKS * _PER_CARD + _PER_SUIT + _PER_TABLE


def suit_features(positions: Array) -> Array:
    features = np.zeros((len(positions), SUITS, SUIT_FEATURES), np.float32)
    _describe_all(positions, features)
    return features


@kernel(entry=True)
def _describe_all(positions: Array, features: Array) -> None:
    for row in range(len(positions)):
        position = positions[row]
        has_a_place = fitting(position.rules, position.tops) | next_to_bank(position.banked)
        for suit in range(SUITS):
            out = features[row, suit]
            for rank in range(RANKS):
                _describe_card(position, suit * RANKS + rank, has_a_place, out[rank * _PER_CARD :])
            _describe_suit(position, suit, has_a_place, out[RANKS * _PER_CARD :])
            _describe_table(position, has_a_place, out[RANKS * _PER_CARD + _PER_SUIT :])


@kernel(inline=True)
def _describe_card(position: Position, card: int, has_a_place: int, out: Array) -> None:
    out[0] = position.cards[card] == NOT_SEEN
    out[1] = position.known_stock >> card & 1
    out[2] = position.banked >> card & 1
    out[3] = waste_top(position) >> card & 1
    out[4] = ((position.known_stock | position.runs) & has_a_place) >> card & 1
    if position.heads >> card & 1:
        out[5] = 1
        out[6] = position.bottoms >> card & 1
        out[7] = face_down_under(position, card) / MOST_FACE_DOWN
        if position.rules.fill_from_right:
            out[8] = (position.cards[card] - IN_COLUMN) / COLUMNS


@kernel()
def _describe_suit(position: Position, suit: int, has_a_place: int, out: Array) -> None:
    cards, king = ONE_SUIT << suit * RANKS, suit * RANKS + KING
    in_play, unseen = position.known_stock | position.runs, _unseen(position)
    out[0] = suit / SUITS
    out[1] = count_bits(position.banked & cards) / RANKS
    out[2] = count_bits(position.known_stock & cards) / RANKS
    out[3] = count_bits(position.heads & cards) / 4
    out[4] = in_play & has_a_place & cards != 0
    out[5] = waste_top(position) & has_a_place & cards != 0
    out[6 + min(count_bits(unseen & cards), _DEPTHS - 1)] = 1
    if (position.known_stock | position.heads & ~position.bottoms) >> king & 1:
        _describe_king(position, king, out[6 + _DEPTHS :])


@kernel(inline=True)
def _describe_king(position: Position, king: int, out: Array) -> None:
    """For a King that waits for a space: what it covers, and what its run would reach."""
    out[face_down_under(position, king) if position.heads >> king & 1 else 0] = 1
    end = king
    while end % RANKS and (position.runs & ~position.heads) >> end - 1 & 1:
        end -= 1
    heads, links = heads_reached(position, end)
    out[_DEPTHS] = (king - end + links) / 6
    if heads:
        out[_DEPTHS + 1] = 1
        out[_DEPTHS + 2 + face_down_under(position, lowest_bit(heads))] = 1


@kernel()
def _describe_table(position: Position, has_a_place: int, out: Array) -> None:
    unseen = _unseen(position)
    out[0] = count_bits(position.spaces) / 2
    out[1] = position.unseen_stock > 0
    out[2] = position.stock_size / STOCK
    out[3] = count_bits(position.banked) / CARDS
    out[4] = (position.known_stock | position.runs) & has_a_place != 0
    out[5] = position.redeals > 0
    out[6] = count_bits(unseen) / 10
    out[7] = count_bits(unseen & has_a_place) / max(count_bits(unseen), 1)
    out[8] = count_bits(unseen & KINGS) / 2
    out[9] = count_bits(position.known_stock & KINGS) / 2
    out[10] = count_bits(position.bottoms & KINGS) / 2
    waiting = position.heads & ~KINGS
    while waiting:
        head = lowest_bit(waiting)
        waiting &= waiting - 1
        below_in_suit = (1 << head) - (1 << head - head % RANKS)
        nearly_bankable = count_bits(unseen & below_in_suit) == 1
        out[11 + face_down_under(position, head)] += 0.5
        out[11 + _DEPTHS + face_down_under(position, head)] += nearly_bankable


@kernel(inline=True)
def _unseen(position: Position) -> int:
    """Those not banked, in a run or known in the stock."""
    return ALL_CARDS & ~(position.banked | position.runs | position.known_stock)
