"""A Trigon player who does at least as well as any who cannot see the face-down cards.

At a blind choice it is shown a line-up: the true deal among reshuffles of its face-down cards. It
plays each King on each member and takes the King that wins most, the true deal's vote included.
docs/bound.md shows why that can only overrate blind play.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from trigon_env.engine.card_sets import CARDS, KING, ONE_SUIT
from trigon_env.engine.state import COLUMNS, Array, PackedRules, deck_index
from trigon_env.engine.streams import random_bits, shuffle
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit
from trigon_env.rules import GAMES, blank_positions
from trigon_env.solver.kings import (
    LINE,
    LINE_SIZE,
    MAX_KING_MOVES,
    move_king,
    open_line,
    search_kings,
)

MOST_CHOICES = 3  # Each King moves once, and the last has no rival.
LARGEST_LINEUP = ONE_SUIT  # What a counter of votes holds.


def lineup_wins(decks: Array, seeds: Array, sizes: Sequence[int]) -> Array:
    """Whether it wins each deck, making one blind choice for each size and the rest seeing all."""
    won, lineups = np.empty(len(decks), np.bool_), np.array([*sizes, 0], np.int64)
    rules = blank_positions(GAMES["trigon"])
    _play_all(rules, decks[:0], seeds, lineups, won)  # Compiles it.
    # One deal can take minutes, so this thread stays free to hear Ctrl-C.
    with ThreadPoolExecutor(1) as player:
        try:
            playing = player.submit(_play_all, rules, decks, seeds, lineups, won)
            while wait([playing], timeout=0.1).not_done:
                pass
            playing.result()
        finally:
            lineups[:] = 0  # With no line-ups left to play, the kernel is soon done.
    return won


@kernel(entry=True, allocates=True)
def _play_all(positions: Array, decks: Array, seeds: Array, sizes: Array, won: Array) -> None:
    rules = positions[0].rules
    lines = np.empty(MAX_KING_MOVES + 2, LINE)
    worlds = np.empty((len(sizes) + 1, CARDS), np.int8)
    for row in range(len(decks)):
        copy_bytes(worlds[0], decks[row], CARDS)
        open_line(lines[0], rules, worlds[0])
        won[row] = _wins(lines, worlds, rules, sizes, seeds[row])


@kernel()
def _wins(lines: Array, worlds: Array, rules: PackedRules, sizes: Array, seed: int) -> bool:
    """From `lines[0]` on the deck `worlds[0]`. Later rows are room to work in."""
    line, deck = lines[0], worlds[0]
    while count_bits(line.untried_kings) == 1:
        move_king(line, lowest_bit(line.untried_kings), rules, deck)
    kings = line.untried_kings
    winnable = search_kings(lines, 0, rules, deck) == CARDS
    if not winnable or not kings or sizes[0] == 0:
        return winnable

    votes = truth = 0  # Four counters of 13 bits, each where its suit's Ace would be.
    for member in range(sizes[0]):
        stream = random_bits(seed, member)
        copy_bytes(worlds[1], deck, CARDS)
        if member:
            _reshuffle_buried(lines, worlds[1], worlds[-1], stream)
        winners, untried = 0, kings
        while untried:
            king = lowest_bit(untried)
            untried &= untried - 1
            copy_bytes(lines[1], line, LINE_SIZE)
            move_king(lines[1], king, rules, worlds[1])
            if _wins(lines[1:], worlds[1:], rules, sizes[1:], random_bits(stream, king)):
                winners |= 1 << king
        if member == 0:
            truth = winners
            if truth == 0 or truth == kings:  # No vote could change the outcome.
                return truth != 0
        votes += winners >> KING
    return truth >> _most_voted(votes, kings) & 1 != 0


@kernel(inline=True)
def _most_voted(votes: int, kings: int) -> int:
    best, most = 0, -1
    while kings:
        king = lowest_bit(kings)
        kings &= kings - 1
        count = votes >> king - KING & ONE_SUIT
        if count > most:
            best, most = king, count
    return best


@kernel()
def _reshuffle_buried(lines: Array, deck: Array, room: Array, seed: int) -> None:
    count = 0
    for column in range(COLUMNS):
        for index in range(lines[0].buried[column]):
            room[count] = deck[deck_index(column, index)]
            count += 1
    shuffle(room, count, seed)
    for column in range(COLUMNS):
        for index in range(lines[0].buried[column]):
            count -= 1
            deck[deck_index(column, index)] = room[count]
