"""The share of winnable deals that cannot be won with the moves of useful mode."""

from dataclasses import dataclass
from typing import Annotated, Protocol

import numpy as np

from trigon_agents.advice import heuristic_score
from trigon_agents.parallel.progress import progress_bar
from trigon_env.checks import one_of, whole_number
from trigon_env.engine.card_sets import ALL_CARDS
from trigon_env.engine.deal import lay_out
from trigon_env.engine.decisions import play_to_next_choice
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import hash_columns
from trigon_env.engine.state import (
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Array,
    Large,
    Position,
    Table,
    record_dtype,
)
from trigon_env.engine.streams import random_below, random_bits
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.options import SPLITS
from trigon_env.rules import Rules, blank_positions, get_rules
from trigon_env.solver.verdicts import VERDICTS, numbered_decks, solve_decks

SOLVER_BUDGET = 200_000
SEARCH_BUDGET = 2_000_000

_KEPT, _GIVEN_UP, _UNDECIDED = range(3)
_DEALS_AT_ONCE = 50
_LONGEST_GAME = 1000
_SHORT_TRY = 500
_NOISE = 150


@dataclass(frozen=True)
class MaskLosses:
    game: str
    deals: int
    winnable: int  # Those that the solver wins.
    given_up: list[int]  # Winnable deals that no useful moves win.
    undecided: list[int]  # Winnable deals on which the search of useful moves ran out of budget.

    @property
    def share(self) -> float:
        """Of the winnable deals, with each undecided one counted as given up."""
        return (len(self.given_up) + len(self.undecided)) / max(self.winnable, 1)


def mask_losses(
    game: str | Rules,
    deals: int,
    split: str = "test",
    *,
    solver_budget: int = SOLVER_BUDGET,
    budget: int = SEARCH_BUDGET,
    progress: bool = False,
) -> MaskLosses:
    """Search the useful moves, with every card known, on each first deal that the solver wins."""
    rules, first = get_rules(game), SPLITS[one_of("split", split, SPLITS)].start
    whole_number("deals", deals, 1, 10**9)
    whole_number("budget", budget, 1, 10**8)
    positions = blank_positions(rules)
    found: tuple[list[int], ...] = ([], [], [])
    with progress_bar(deals, "searching", progress, "deals") as bar:
        for start in range(first, first + deals, _DEALS_AT_ONCE):
            decks = numbered_decks(start, min(_DEALS_AT_ONCE, first + deals - start))
            verdicts = solve_decks(rules, decks, solver_budget)[0]
            for row in np.flatnonzero(verdicts == VERDICTS.index("won")).tolist():
                positions["deck"] = decks[row]
                found[_search(positions, budget)].append(start + row)
            bar.update(len(decks))
    return MaskLosses(rules.name, deals, sum(map(len, found)), found[_GIVEN_UP], found[_UNDECIDED])


class _Frame(Protocol):
    position: Annotated[Position, POSITION]
    untried: Large
    moves: Annotated[Table, np.int16, (MAX_MOVES,)]


_FRAME = record_dtype(_Frame)


def _search(positions: Array, budget: int) -> int:
    """Many short tries in random orders find most wins soonest; a long one proves a loss."""
    frames = np.empty(_LONGEST_GAME, _FRAME)
    for seed, allowed in enumerate([_SHORT_TRY] * (budget // 4 // _SHORT_TRY) + [budget]):
        outcome = _depth_first(positions, frames, np.zeros(2 * allowed + 1, np.int64), seed)
        if outcome != _UNDECIDED:
            break
    return outcome


@kernel(entry=True)
def _depth_first(positions: Array, frames: Array, seen: Array, seed: int) -> int:
    """Looks at as many positions as fill half of the hash table `seen`."""
    copy_bytes(frames[0].position, positions[0], POSITION_SIZE)
    lay_out(frames[0].position)
    depth, visited = -1, 0
    while 2 * visited < len(seen) - 1:
        reached = frames[depth + 1]
        play_to_next_choice(reached.position)
        if reached.position.banked == ALL_CARDS:
            return _KEPT
        if _is_new(seen, reached.position):
            reached.untried = list_useful_moves(reached.position, reached.moves)
            depth, visited = depth + 1, visited + 1
        while frames[depth].untried == 0:
            depth -= 1
            if depth < 0:
                return _GIVEN_UP
        copy_bytes(frames[depth + 1].position, frames[depth].position, POSITION_SIZE)
        play(frames[depth + 1].position, _take_promising_move(frames[depth], seed))
    return _UNDECIDED


@kernel()
def _take_promising_move(frame: _Frame, seed: int) -> int:
    best, best_score = NO_MOVE, -1
    for index in range(frame.untried):
        move = frame.moves[index]
        noise = random_below(
            random_bits(random_bits(seed, frame.position.moves_made), move), _NOISE
        )
        score = heuristic_score(frame.position, move) + noise
        if score > best_score:
            best, best_score = index, score
    frame.untried -= 1
    move, frame.moves[best] = frame.moves[best], frame.moves[frame.untried]
    return move


@kernel()
def _is_new(seen: Array, position: Position) -> bool:
    waste = 0 if position.rules.stock_is_reserve else position.waste_size
    stock = random_bits(position.known_stock, position.redeals << 8 | waste)
    key = random_bits(hash_columns(position), stock) | 1
    slot = key % len(seen)
    while seen[slot] and seen[slot] != key:
        slot = (slot + 1) % len(seen)
    new: bool = seen[slot] == 0
    seen[slot] = key
    return new
