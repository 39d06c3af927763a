"""The breadth-first search over arrangements of the columns, for where no single move gets on.

It has three aims:

- PROGRESS tells whether a game is stuck. It gives up after a fixed number of moves.
- COURSE finds a shortest way back on course, or else to the most banked cards. What it skips does
  not depend on where it began, and it gives up only between two depths. So after its move it sees
  as good a goal, and a nearer one.
- COURSE_BY_CARDS has the same goal, and never gives up. Each of its steps banks or places one card,
  after any moves that make a place for it. So it meets each set of banked cards and of whole
  columns once, however many arrangements that has. Those moves change neither set, so the same step
  comes first until it is made.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.advances import (
    advancing_cards,
    banked_for_good,
    can_progress_at_once,
    is_on_course,
    progressing_cards,
)
from trigon_env.engine.card_sets import ALL_CARDS, KINGS, NO_CARD, next_to_bank, one_lower, only_if
from trigon_env.engine.legal import fitting, in_demand, legal_cards, placeable_cards, returnable
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import (
    card_beneath,
    hash_columns,
    legal_cards_using,
    move_toward,
    space_is_wanted,
    uncovered_by_split,
    uncovering_heads,
)
from trigon_env.engine.state import (
    FIRST_BUILD,
    FOUNDATION,
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Array,
    Integers,
    Large,
    Position,
    action_for,
    block_and_card,
    record_dtype,
)
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit
from trigon_env.jit.on_demand import on_demand

UNDECIDED = -2  # In place of a move: the search gave up.

_PROGRESS, _COURSE, _COURSE_BY_CARDS = range(3)
_MOST_MOVES_TRIED = 20_000  # A few milliseconds.
# Where twins take alike, each arrangement has fewer moves to try.
_MOST_ARRANGEMENTS, _MOST_AMONG_TWINS = 600, 3000
_FIRST_LENGTH = 16


class _Arrangement(Protocol):
    position: Annotated[Position, POSITION]
    key: Large
    children: Annotated[Integers, np.int32, (2,)]  # In a binary tree of the keys; 0 is none.
    must_use: Large
    first_move: Large


_ARRANGEMENT = record_dtype(_Arrangement)


@kernel()
def way_to_progress(position: Position, offered: int) -> int:
    """The first move of a shortest rearrangement that allows progress, NO_MOVE or UNDECIDED."""
    if not placeable_cards(position, 0):
        return NO_MOVE
    if not _may_move_or_bank(position, progressing_cards(position, offered)):
        return NO_MOVE
    return search_arrangements(position, _PROGRESS, offered, True)


@kernel()
def way_back_on_course(position: Position, wanted: int, is_last_resort: bool) -> int:
    """The first move of a way, or NO_MOVE. As a last resort, that means that there is none."""
    if not _may_move_or_bank(position, wanted | uncovering_heads(position)):
        return NO_MOVE
    move = search_arrangements(position, _COURSE, wanted, is_last_resort)
    if move == UNDECIDED:
        return search_arrangements(position, _COURSE_BY_CARDS, wanted, True)
    return move


@kernel()
def _may_move_or_bank(position: Position, goals: int) -> bool:
    """False only if no rearrangement finds a place for one of `goals`, or a new card to bank.

    It supposes that a card or a space, once free, takes any number of runs. That proves most
    stuck games stuck at once, however many arrangements they have.
    """
    rules = position.rules
    space_takes = ALL_CARDS if rules.any_card_in_space else KINGS
    free, have_a_place = position.tops, only_if(position.spaces != 0, space_takes)
    movable, moved = position.runs | returnable(position), 0
    while True:
        have_a_place |= fitting(rules, free)
        if have_a_place & goals | free & next_to_bank(position.banked):
            return True
        movers = movable & have_a_place & ~moved
        if not movers:
            return False
        card = lowest_bit(movers)
        moved |= 1 << card
        if position.banked >> card & 1:
            free, movable = free | 1 << card, movable | one_lower(1 << card)
            continue
        card = card_beneath(position, card)
        have_a_place |= only_if(card == NO_CARD, space_takes)
        freed = 1 << card & ALL_CARDS
        free |= freed
        while freed & ~movable:  # In open columns, the run that this card ends.
            movable |= freed
            card = card_beneath(position, card)
            freed = only_if(fitting(rules, 1 << card & ALL_CARDS) & freed != 0, 1 << card)


@on_demand(POSITION, int, int, bool, returns=int, allocates=True)
def search_arrangements(start: Position, aim: int, wanted: int, must_be_sure: bool) -> int:
    """The first move toward the goal, or NO_MOVE.

    A search that gives up returns its best move so far, or UNDECIDED if it `must_be_sure`.
    """
    queue = np.empty(_FIRST_LENGTH, _ARRANGEMENT)
    copy_bytes(queue[0].position, start, POSITION_SIZE)
    queue[0].must_use, queue[0].first_move = NO_CARD, NO_MOVE
    _is_new(queue, 0, aim)
    best_move, most_banked = NO_MOVE, count_bits(start.banked)
    most = _MOST_AMONG_TWINS if start.rules.twins_take_alike else _MOST_ARRANGEMENTS
    done, found, tried, end_of_depth = 0, 1, 0, 1
    while done < found:
        if aim == _PROGRESS and tried > _MOST_MOVES_TRIED:
            return UNDECIDED
        if aim == _COURSE and done == end_of_depth:
            if found > most:
                return UNDECIDED if must_be_sure else best_move
            end_of_depth = found
        for block in range(start.rules.blocks):
            cards = _cards_to_try(queue[done], aim, block, wanted)
            while cards:
                card = lowest_bit(cards)
                cards &= cards - 1
                if found == len(queue):
                    queue = _doubled(queue)
                before, after = queue[done], queue[found]
                if not _step(before, after, aim, block, card):
                    continue
                tried += 1
                move, is_new = int(after.first_move), _is_new(queue, found, aim)
                banked = count_bits(after.position.banked)
                if aim == _PROGRESS:
                    owed = count_bits(start.banked) - banked
                    arrived = can_progress_at_once(after.position, wanted, owed)
                elif aim == _COURSE:
                    arrived = is_new and is_on_course(after.position, wanted)
                else:
                    arrived = _is_advance(before.position, block, card, wanted)
                if arrived:
                    return move
                if aim != _PROGRESS and banked > most_banked:
                    best_move, most_banked = move, banked
                found += is_new
        done += 1
    return best_move


@kernel()
def _cards_to_try(node: _Arrangement, aim: int, block: int, wanted: int) -> int:
    position = node.position
    idle_returns = position.banked & ~in_demand(position)
    if aim == _PROGRESS:
        cards = legal_cards_using(position, block, 0, node.must_use) & ~idle_returns
        if position.rules.returns or space_is_wanted(position, wanted):
            return cards
        return cards & ~position.bottoms
    if aim == _COURSE:
        cards = legal_cards(position, block, 0) & ~idle_returns
        return cards if block == FOUNDATION else cards & ~_idle_splits(position)
    if block == FOUNDATION:
        return (position.runs | wanted) & next_to_bank(position.banked)
    cards = wanted | position.heads & ~_loose_columns(position) | returnable(position)
    return cards & ~idle_returns if block == FIRST_BUILD else 0


@kernel(inline=True)
def _idle_splits(position: Position) -> int:
    """Where twins take alike, a split that frees no bankable card covers as much as it frees."""
    rules = position.rules
    if rules.any_card_in_space or not rules.twins_take_alike:
        return 0
    to_bank = next_to_bank(position.banked) & position.runs & ~position.tops
    return position.runs & ~position.heads & ~fitting(rules, to_bank)


@kernel()
def _loose_columns(position: Position) -> int:
    """The heads of whole columns that could leave and come back."""
    space_takes = ALL_CARDS if position.rules.any_card_in_space else KINGS
    return position.bottoms & space_takes & ~uncovering_heads(position)


@kernel()
def _step(before: _Arrangement, after: _Arrangement, aim: int, block: int, card: int) -> bool:
    """Move the card in a copy of `before`, and say whether that can be done."""
    position = after.position
    copy_bytes(position, before.position, POSITION_SIZE)
    after.first_move, after.must_use = before.first_move, NO_CARD
    if aim == _PROGRESS and block != FOUNDATION:
        after.must_use = uncovered_by_split(position, card)
    while True:
        move = action_for(block, card)
        if aim == _COURSE_BY_CARDS:
            move = move_toward(position, block, card, _loose_columns(position))
            if move == NO_MOVE:
                return False
        if after.first_move == NO_MOVE:
            after.first_move = move
        play(position, move)
        made_in, moved = block_and_card(move)
        if moved == card and (made_in == FOUNDATION) == (block == FOUNDATION):
            return True


@kernel(inline=True)
def _is_advance(position: Position, block: int, card: int, wanted: int) -> bool:
    for_good = banked_for_good(position) if block == FOUNDATION else 0
    return (for_good | advancing_cards(position, wanted)) >> card & 1 != 0


@kernel(inline=True)
def _key(node: _Arrangement, aim: int) -> int:
    """A hash that arrangements share only if the goal can be reached from both or from neither."""
    position = node.position
    if aim == _COURSE_BY_CARDS:
        return random_bits(position.banked, position.heads & ~_loose_columns(position))
    if aim == _PROGRESS and position.rules.twins_take_alike:
        # Twins such as the red eights take the same cards, so a run can cross from one to the
        # other whenever one is free, and it never matters which it lies on.
        cards = random_bits(random_bits(position.runs, position.heads), position.bottoms)
        return cards + node.must_use
    return hash_columns(position) + node.must_use


@kernel()
def _is_new(queue: Array, index: int, aim: int) -> bool:
    """Enter an arrangement in the tree of earlier ones, which random keys keep shallow."""
    new = queue[index]
    new.key = _key(new, aim)
    new.children[0] = new.children[1] = 0
    node = queue[0]
    while node.key != new.key:
        side = int(new.key > node.key)
        if node.children[side] == 0:
            node.children[side] = index
            return True
        node = queue[node.children[side]]
    return False


@kernel(allocates=True)
def _doubled(queue: Array) -> Array:
    longer = np.empty(2 * len(queue), _ARRANGEMENT)
    copy_bytes(longer, queue, len(queue) * queue.itemsize)
    return longer
