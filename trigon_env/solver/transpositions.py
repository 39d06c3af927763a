"""The positions that a search has entered, in a table with open addressing.

Positions that differ only in the draws made share an entry. What the draws decide is which slots
of the stock are offered, so an entry lists the slots that have been on offer, and a position that
offers no other is nothing new: the first stock card that it takes leads to a position as good that
was reached from there. Nor is one with fewer redeals.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ONE_SUIT, RANKS, SUITS
from trigon_env.engine.state import COLUMNS, STOCK, UNLIMITED, Array, Large, Small, record_dtype
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits
from trigon_env.solver.outline import Dealt, Outline, offered_slots, slots_from

FIRST_SIZE = 1 << 12
MAX_SIZE = 1 << 24  # 256 MB, and 64 MB more while the last table is copied.
_GROWTH = 4
_ENTERED = 1 << STOCK  # Among the slots, so that a position which offers none is new once.
_EMPTY = 0


class _Entry(Protocol):
    played: Large  # The cards that are loose or banked.
    slots: Annotated[int, np.int32]
    heights: Annotated[int, np.uint16]  # Of the foundations.
    redeals: Small
    game: Small  # From 1: a search plays easier games too. _EMPTY in an unused entry.


class Usage(Protocol):
    size: Large  # A search starts on the first entries alone, which are quick to clear.
    stored: Large


ENTRY, USAGE = record_dtype(_Entry), record_dtype(Usage)
_ENTRY_SIZE = ENTRY.itemsize


@kernel(inline=True)
def clear(table: Array, usage: Usage) -> None:
    if usage.stored:
        for index in range(FIRST_SIZE):
            table[index].game = _EMPTY
    usage.size, usage.stored = FIRST_SIZE, 0


@kernel(inline=True)
def size_wanted(usage: Usage) -> int:
    crowded = 2 * usage.stored > usage.size
    return min(_GROWTH * usage.size, MAX_SIZE) if crowded else usage.size


@kernel(entry=True)
def copy_entries(entries: Array, table: Array) -> None:
    last = len(table) - 1
    for entry in entries:
        if entry.game != _EMPTY:
            index = random_bits(entry.played, entry.heights) & last
            while table[index].game != _EMPTY:
                index = index + 1 & last
            copy_bytes(table[index], entry, _ENTRY_SIZE)


@kernel(inline=True)
def enter(table: Array, usage: Usage, game: int, dealt: Dealt, outline: Outline) -> int:
    """Note a position, and return what is new about it, for `forget`; 0 if nothing is.

    A full table forgets another position instead of filling up, which only repeats work.
    """
    played, heights = _key(dealt, outline)
    new = _ENTERED | slots_from(dealt, outline, outline.waste_size)
    if dealt.rules.passes == UNLIMITED:
        new |= offered_slots(dealt, outline)
    last, own = usage.size - 1, -1
    home = index = random_bits(played, heights) & last
    while table[index].game != _EMPTY:
        entry = table[index]
        if _is_of(entry, played, heights, game) and entry.redeals >= outline.redeals:
            new &= ~entry.slots
            if entry.redeals == outline.redeals:
                own = index
            elif entry.slots:
                new &= ~slots_from(dealt, outline, 0)
        index = index + 1 & last
    if new and own >= 0:
        table[own].slots |= new
    elif new:
        full = 2 * usage.stored > MAX_SIZE
        if not full or index != home:
            entry = table[home if full else index]
            entry.played, entry.heights, entry.game = played, heights, game
            entry.slots, entry.redeals = new, outline.redeals
            usage.stored += not full
    return new


@kernel()
def forget(table: Array, usage: Usage, game: int, dealt: Dealt, outline: Outline, new: int) -> None:
    """Take back what `enter` noted, for a position whose search is given up."""
    played, heights = _key(dealt, outline)
    last = usage.size - 1
    index = random_bits(played, heights) & last
    while table[index].game != _EMPTY:
        entry = table[index]
        if _is_of(entry, played, heights, game) and entry.redeals == outline.redeals:
            entry.slots &= ~new
        index = index + 1 & last


@kernel(inline=True)
def _is_of(entry: _Entry, played: int, heights: int, game: int) -> bool:
    return entry.played == played and entry.heights == heights and entry.game == game


@kernel(inline=True)
def _key(dealt: Dealt, outline: Outline) -> tuple[int, int]:
    """Exact, but for a hash of the order of the heads, which only refills can change."""
    played, heights = outline.loose | outline.banked, 0
    for suit in range(SUITS):
        heights = heights * (RANKS + 1) + count_bits(outline.banked >> suit * RANKS & ONE_SUIT)
    if dealt.rules.fill_from_right:
        for column in range(COLUMNS):
            played = random_bits(played, outline.head_in[column])
    return played, heights
