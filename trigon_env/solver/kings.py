"""The exact solver for Trigon-like games, where the one choice is which King takes a space.

Only one card fits on any other, so which cards are face up settles every safe move, and how
they are stacked never matters. A position packs into that set and the head of each column.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ACES, CARDS, KINGS, NO_CARD, one_lower
from trigon_env.engine.state import (
    COLUMNS,
    DEALT,
    Array,
    CardSet,
    Integers,
    PackedRules,
    deck_index,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit

# Each King move turns a card or takes a King from the stock.
MAX_KING_MOVES = 21 + 4


class Line(Protocol):
    """A position in which every safe move has been made."""

    shown: CardSet  # Banked, or part of a run.
    stock: CardSet  # As dealt; those also in `shown` have left it.
    banked: CardSet
    untried_kings: CardSet
    heads: Annotated[Integers, np.int8, (COLUMNS + 1,)]  # An eighth column is always empty.
    buried: Annotated[Integers, np.int8, (COLUMNS + 1,)]


LINE = record_dtype(Line)
LINE_SIZE = LINE.itemsize


@kernel(allocates=True)
def most_bankable(rules: PackedRules, deck: Integers) -> int:
    """The most cards that a player who sees every card can bank; 52 is a win."""
    lines = np.empty(MAX_KING_MOVES + 1, LINE)
    open_line(lines[0], rules, deck)
    return search_kings(lines, 0, rules, deck)


@kernel(inline=True)
def search_kings(lines: Array, root: int, rules: PackedRules, deck: Integers) -> int:
    """The most cards that can be banked from `lines[root]`. Later lines are overwritten."""
    most = count_bits(lines[root].banked)
    depth = root
    while depth >= root and most < CARDS:
        line = lines[depth]
        if line.untried_kings == 0:
            depth -= 1
            continue
        king = lowest_bit(line.untried_kings)
        line.untried_kings ^= 1 << king
        depth += 1
        copy_bytes(lines[depth], line, LINE_SIZE)
        move_king(lines[depth], king, rules, deck)
        most = max(most, count_bits(lines[depth].banked))
    return most


@kernel(inline=True)
def open_line(line: Line, rules: PackedRules, deck: Integers) -> None:
    stock = 0
    for index in range(DEALT, CARDS):
        stock |= 1 << deck[index]
    line.stock, line.shown = stock, 0
    for column in range(COLUMNS):
        line.buried[column] = column + 1
        _turn_up(line, column, rules, deck)
    line.heads[COLUMNS], line.buried[COLUMNS] = NO_CARD, 0
    _make_safe_moves(line, rules, deck)


@kernel()
def move_king(line: Line, king: int, rules: PackedRules, deck: Integers) -> None:
    space = source = 0
    while line.heads[space] != NO_CARD:
        space += 1
    while source < COLUMNS and line.heads[source] != king:
        source += 1
    line.heads[space] = king
    line.shown |= 1 << king
    if source < COLUMNS:
        _vacate(line, source, rules, deck)
    _make_safe_moves(line, rules, deck)


@kernel(inline=True)
def _turn_up(line: Line, column: int, rules: PackedRules, deck: Integers) -> None:
    index = line.buried[column] - 1
    head = deck[deck_index(column, index)]
    line.shown |= 1 << head
    # Cards dealt face up that happen to fit make one run.
    while (
        rules.face_up and index and one_lower(1 << deck[deck_index(column, index - 1)]) == 1 << head
    ):
        index -= 1
        head += 1
        line.shown |= 1 << head
    line.heads[column], line.buried[column] = head, index


@kernel(inline=True)
def _vacate(line: Line, column: int, rules: PackedRules, deck: Integers) -> None:
    """A column's run has left it."""
    if rules.fill_from_right:
        while line.buried[column] == 0 and line.heads[column + 1] != NO_CARD:
            line.heads[column] = line.heads[column + 1]
            column += 1
    if line.buried[column]:
        _turn_up(line, column, rules, deck)
    else:
        line.heads[column] = NO_CARD


@kernel()
def _make_safe_moves(line: Line, rules: PackedRules, deck: Integers) -> None:
    moved = True
    while moved:
        line.banked = spread_up(line.shown | line.stock)
        line.shown = _spread_down(line.shown, line.stock) | line.banked
        can_leave = line.banked | one_lower(line.shown)
        moved = False
        for column in range(COLUMNS):
            if can_leave >> line.heads[column] & 1:
                _vacate(line, column, rules, deck)
                moved = True
    line.untried_kings = _kings_that_can_move(line, rules)


@kernel(inline=True)
def _kings_that_can_move(line: Line, rules: PackedRules) -> int:
    movable = line.stock & ~line.shown
    has_space = card_to_turn = False
    for column in range(COLUMNS - 1, -1, -1):
        has_space |= line.heads[column] == NO_CARD
        card_to_turn = line.buried[column] > 0 or (card_to_turn and rules.fill_from_right != 0)
        movable |= int(card_to_turn) << line.heads[column]
    return movable & KINGS if has_space else 0


@kernel(inline=True)
def spread_up(available: int) -> int:
    """The available cards joined to their Ace by others: adding the Ace carries through them."""
    below_kings = available & ~KINGS
    return (below_kings + ACES ^ below_kings) & available


@kernel(inline=True)
def _spread_down(shown: int, stock: int) -> int:
    """`shown`, and the stock cards that build down from it, found by doubling the reach."""
    links = stock & ~KINGS
    for reach in (1, 2, 4, 8):
        shown |= links & shown >> reach
        links &= links >> reach
    return shown
