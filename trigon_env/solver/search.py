"""The solver for any rules: depth-first tries that share a table, and can pause at any point.

One early mistake can hide an easy win beneath millions of positions, so each try is short and has
its own order of moves. What a try proves lost stays in the table, so together they are one whole
search. Every other try plays an easier game, in which the end of the stock is at hand: a loss
there is a loss, since the cards left in the stock come up as before, and is often proved sooner.
"""

from typing import Annotated, Protocol

from trigon_env.engine.card_sets import ALL_CARDS
from trigon_env.engine.state import (
    NO_MOVE,
    RULES,
    STOCK,
    Array,
    Large,
    Position,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits
from trigon_env.solver.dead_ends import is_dead_end
from trigon_env.solver.moves import Frame, last_tried, list_moves
from trigon_env.solver.outline import (
    DEALT_CARDS,
    OUTLINE,
    OUTLINE_SIZE,
    Dealt,
    Outline,
    make_move,
    put_at_hand,
    read_position,
)
from trigon_env.solver.places import count_places
from trigon_env.solver.pruning import forced_move, only_makes_a_place, settled_cards
from trigon_env.solver.transpositions import USAGE, Usage, clear, enter, forget, size_wanted

LOST, WON, UNKNOWN, PAUSED = range(4)
MAX_DEPTH = 400  # Only returns can make a line this long.

_FIRST_TRY = 400  # Positions. A try gets one more for every _LENGTHENING of all before it.
_LENGTHENING = 50
_PLAIN_TRIES = 2  # Before the first easier game.
# The easier games keep 0, 6 and 12 cards in the stock, each once the one before is won.
_MORE_KEPT, _MOST_KEPT = 6, 12
_NO_TRY = -1
_RULES_SIZE = RULES.itemsize


class Search(Protocol):
    dealt: Annotated[Dealt, DEALT_CARDS]
    root: Annotated[Outline, OUTLINE]
    usage: Annotated[Usage, USAGE]
    budget: Large
    visited: Large
    patience: Large  # Positions until the next pause.
    most_banked: Large
    easier_keeps: Large
    tries: Large
    # The try under way.
    kept: Large  # Cards in its stock; STOCK in the real game.
    end: Large  # A value of `visited`.
    depth: Large


SEARCH = record_dtype(Search)


@kernel()
def begin(search: Search, table: Array, position: Position) -> None:
    copy_bytes(search.dealt.rules, position.rules, _RULES_SIZE)
    read_position(search.dealt, search.root, position)
    clear(table, search.usage)
    search.visited = search.tries = search.easier_keeps = 0
    search.most_banked, search.depth = count_bits(position.banked), _NO_TRY


@kernel()
def go_on(search: Search, frames: Array, table: Array) -> int:
    """Search on to a verdict, or until PAUSED: patience has run out, or the table must grow.

    After a win, `frames[: search.depth]` are its line.
    """
    while True:
        if search.depth == _NO_TRY:
            if search.patience <= 0:
                return PAUSED
            _begin_try(search, frames[0])
            _open(search, frames[0], table)
        outcome = _depth_first(search, frames, table)
        if outcome == WON and search.kept < STOCK:
            search.easier_keeps += _MORE_KEPT
        elif outcome != UNKNOWN or search.visited == search.budget:
            return outcome
        else:
            for frame in frames[: search.depth + 1]:
                forget(table, search.usage, _game(search), search.dealt, frame.outline, frame.noted)
        search.depth = _NO_TRY
        search.tries += 1


@kernel(inline=True)
def _game(search: Search) -> int:
    return search.kept + 1


@kernel(inline=True)
def _begin_try(search: Search, root: Frame) -> None:
    copy_bytes(root.outline, search.root, OUTLINE_SIZE)
    root.settled = settled_cards(search.dealt.rules, search.root.banked)
    root.can_place = root.can_bank = search.depth = 0
    search.kept, keeps = STOCK, search.easier_keeps
    easier_is_due = search.tries >= _PLAIN_TRIES and search.tries % 2 == 0
    if easier_is_due and keeps <= _MOST_KEPT and keeps < count_bits(search.root.stock):
        search.kept = keeps
        put_at_hand(root.outline, keeps)
    length = _FIRST_TRY + search.visited // _LENGTHENING
    search.end = min(search.visited + length, search.budget)


@kernel(inline=True)
def _depth_first(search: Search, frames: Array, table: Array) -> int:
    """UNKNOWN is the end of the try."""
    dealt = search.dealt
    while search.depth >= 0:
        frame = frames[search.depth]
        if frame.outline.banked == ALL_CARDS:
            return WON
        if frame.untried == 0:
            search.depth -= 1
            continue
        if search.visited == search.end or search.depth == MAX_DEPTH - 1:
            return UNKNOWN
        if search.patience <= 0 or size_wanted(search.usage) > search.usage.size:
            return PAUSED
        search.visited += 1
        search.patience -= 1
        frame.untried -= 1
        search.depth += 1
        move, after = last_tried(frame), frames[search.depth]
        copy_bytes(after.outline, frame.outline, OUTLINE_SIZE)
        make_move(dealt, after.outline, move)
        after.settled = frame.settled
        if after.outline.banked != frame.outline.banked:
            after.settled = settled_cards(dealt.rules, after.outline.banked)
            if search.kept == STOCK:
                search.most_banked = max(search.most_banked, count_bits(after.outline.banked))
        after.can_place = after.can_bank = 0
        if only_makes_a_place(dealt, frame.outline, frame.settled, move):
            after.can_place, after.can_bank = frame.can_place, frame.can_bank
        _open(search, after, table)
    return LOST


@kernel()
def _open(search: Search, frame: Frame, table: Array) -> None:
    """List a new frame's moves. Within a chain only some are tried, so the table is left out."""
    dealt, outline = search.dealt, frame.outline
    shown = outline.loose | outline.heads
    placeable, clearable = count_places(dealt.rules, outline.loose, shown, outline.free_columns)
    frame.untried = frame.noted = 0
    in_chain = frame.can_place != 0
    if not in_chain:
        forced = forced_move(dealt, outline, frame.settled, clearable)
        if forced != NO_MOVE:
            frame.moves[0], frame.untried = forced, 1
            return
        frame.noted = enter(table, search.usage, _game(search), dealt, outline)
        if not frame.noted or is_dead_end(dealt, outline):
            return
    list_moves(dealt, frame, placeable, clearable, search.tries)
