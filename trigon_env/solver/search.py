"""The solver for any rules: a depth-first search whose moves may name any reachable stock card."""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, NO_CARD, RANKS
from trigon_env.engine.legal import reachable_stock
from trigon_env.engine.play import play, see_stock_to
from trigon_env.engine.rearranging import legal_cards_using
from trigon_env.engine.state import (
    FOUNDATION,
    IN_COLUMN,
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Array,
    Large,
    Position,
    Table,
    action_for,
    block_and_card,
    record_dtype,
)
from trigon_env.engine.streams import random_below, random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit
from trigon_env.solver.pruning import (
    card_to_use_next,
    dominant_move,
    is_pointless_split,
    position_key,
)
from trigon_env.solver.transpositions import FIRST_SLOTS, MAX_SLOTS, grown, insert

LOST, WON, UNKNOWN = range(3)
MAX_DEPTH = 400
_MAX_MOVES = 96  # At most 4 to the foundations, 4 onto each top card, and 52 into a space.
_ACTION_BITS = 9
_SHORT_TRY, _SHORT_TRIES_IN_ALL = 400, 250_000  # Positions.
_NOISE = 100


class _Frame(Protocol):
    position: Annotated[Position, POSITION]
    untried: Large
    played: Large
    moves: Annotated[Table, np.int32, (_MAX_MOVES,)]  # Promise, then action; the best last.


_FRAME = record_dtype(_Frame)


@kernel()
def search(position: Position, budget: int, solution: Array) -> tuple[int, int, int]:
    """Look at up to `budget` positions. Returns a verdict, the most cards banked, and the count.

    A win is written to `solution`, which holds MAX_DEPTH actions, and ends with NO_MOVE.
    One early mistake can hide an easy win beneath millions of positions, so after a first try it
    makes many short ones in random orders, before one long one. Any that finishes is a proof.
    """
    most_banked = visited = tries = 0
    while True:
        short = tries == 0 or visited < min(budget // 2, _SHORT_TRIES_IN_ALL)
        allowed = min(_SHORT_TRY, budget - visited) if short else budget - visited
        verdict, banked, used = _depth_first(position, allowed, tries if short else 0, solution)
        most_banked, visited, tries = max(most_banked, banked), visited + used, tries + 1
        if verdict != UNKNOWN or not short or visited == budget:
            return verdict, most_banked, visited


@kernel(allocates=True)
def _depth_first(
    position: Position, budget: int, seed: int, solution: Array
) -> tuple[int, int, int]:
    """Any `seed` but 0 adds noise to the order of the moves."""
    frames = np.empty(MAX_DEPTH, _FRAME)
    table = np.zeros((FIRST_SLOTS, 2), np.int64)
    copy_bytes(frames[0].position, position, POSITION_SIZE)
    see_stock_to(frames[0].position, position.stock_size)
    _list_moves(frames[0], NO_CARD, seed)
    verdict, depth, visited, stored = LOST, 0, 0, 0
    most_banked = count_bits(position.banked)

    while depth >= 0 and frames[depth].position.banked != ALL_CARDS:
        frame = frames[depth]
        if depth == MAX_DEPTH - 1:
            verdict, frame.untried = UNKNOWN, 0
        if frame.untried == 0:
            depth -= 1
            continue
        if visited == budget:
            return UNKNOWN, most_banked, visited
        visited += 1
        frame.untried -= 1
        frame.played = frame.moves[frame.untried] & (1 << _ACTION_BITS) - 1
        block, card = block_and_card(frame.played)
        must_use = card_to_use_next(frame.position, block, card)
        after = frames[depth + 1]
        copy_bytes(after.position, frame.position, POSITION_SIZE)
        play(after.position, frame.played)
        most_banked = max(most_banked, count_bits(after.position.banked))

        crowded = 2 * stored > len(table)
        if crowded and len(table) < MAX_SLOTS:
            table, crowded = grown(table), False
        first, second = position_key(after.position, must_use)
        if insert(table, first, second, crowded):
            stored += 1
            _list_moves(after, must_use, seed)
            depth += 1

    if depth < 0:
        return verdict, most_banked, visited
    for index in range(depth):
        solution[index] = frames[index].played
    solution[depth] = NO_MOVE
    return WON, most_banked, visited


@kernel()
def _list_moves(frame: _Frame, must_use: int, seed: int) -> None:
    position = frame.position
    forced = dominant_move(position) if must_use == NO_CARD else NO_MOVE
    if forced != NO_MOVE:
        frame.moves[0], frame.untried = forced, 1
        return
    frame.untried = 0
    offered = reachable_stock(position)
    for block in range(position.rules.blocks):
        cards = legal_cards_using(position, block, offered, must_use)
        while cards:
            card = lowest_bit(cards)
            cards &= cards - 1
            if block != FOUNDATION and is_pointless_split(position, card):
                continue
            action = action_for(block, card)
            noise = random_below(random_bits(seed << _ACTION_BITS, action), _NOISE) if seed else 0
            move = _promise(position, block, card) + noise << _ACTION_BITS | action
            index = frame.untried
            while index and frame.moves[index - 1] > move:
                frame.moves[index] = frame.moves[index - 1]
                index -= 1
            frame.moves[index] = move
            frame.untried += 1


@kernel(inline=True)
def _promise(position: Position, block: int, card: int) -> int:
    """Orders the moves, and so changes only how soon a win is found."""
    if (position.heads & ~position.bottoms) >> card & 1:
        return 200 + position.face_down[position.cards[card] - IN_COLUMN]
    if position.known_stock >> card & 1:
        index = 0
        while position.stock[index] != card:
            index += 1
        return 100 - index if position.rules.passes else 50 + index
    if block == FOUNDATION:
        return 150 - card % RANKS
    return 120 if position.heads >> card & 1 else 10
