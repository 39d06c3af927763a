"""The share of winnable deals that cannot be won with the moves of useful or onward mode."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Protocol

import numpy as np
from tabulate import tabulate

from trigon_agents.baselines.advice import heuristic_score
from trigon_agents.evaluation.progress import progress_bar
from trigon_env import Positions, TrigonEnv
from trigon_env.engine.card_sets import ALL_CARDS, CARDS
from trigon_env.engine.decisions import play_to_next_choice
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import hash_columns
from trigon_env.engine.state import (
    DRAW,
    POSITION,
    POSITION_SIZE,
    Array,
    Integers,
    Large,
    Position,
    record_dtype,
)
from trigon_env.engine.streams import random_below, random_bits
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.envs.options import STEP_LIMIT
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.rules import Rules, get_rules
from trigon_env.solver.verdicts import WON, numbered_decks, solve_decks

SOLVER_BUDGET = 200_000

_KEPT, _GIVEN_UP, _UNDECIDED = range(3)
_DEALS_AT_ONCE = 50
_QUICK_TRIES, _POSITIONS_A_TRY = 100, 500
_NOISE = 150
_MOST_GUIDED_POSITIONS = 2000


@dataclass(frozen=True)
class MaskLosses:
    game: str
    winnable: int  # The deals that the solver wins.
    given_up: list[int]  # Those of them that the mode's moves cannot win.
    undecided: list[int]  # Those on which the search was cut short.

    @property
    def share(self) -> float:
        """Of the winnable deals, with each undecided one counted as given up."""
        return (len(self.given_up) + len(self.undecided)) / max(self.winnable, 1)


def mask_losses(
    game: str | Rules,
    deals: range,
    budget: int = SOLVER_BUDGET,
    *,
    mode: str = "useful",
    progress: bool = False,
) -> MaskLosses:
    """Search the mode's moves, with every card known, on each deal that the solver wins."""
    rules = get_rules(game)
    useful, onward = TrigonEnv(rules, mode="useful"), TrigonEnv(rules, mode="onward")
    frames = np.zeros(STEP_LIMIT, _FRAME)
    found: tuple[list[int], ...] = ([], [], [])
    with progress_bar(len(deals), rules.name, progress, "deals") as bar:
        for first in deals[::_DEALS_AT_ONCE]:
            decks = numbered_decks(first, min(_DEALS_AT_ONCE, deals.stop - first))
            verdicts = solve_decks(rules, decks, budget)[0]
            for deal in (first + np.flatnonzero(verdicts == WON)).tolist():
                useful.reset(options={"deal": deal})
                outcome = _win_by_useful_moves(useful, frames, budget)
                if mode == "onward":
                    line = useful.moves() if outcome == _KEPT else []
                    outcome = _win_onward(onward, deal, line, budget)
                found[outcome].append(deal)
            bar.update(len(decks))
    return MaskLosses(rules.name, sum(map(len, found)), found[_GIVEN_UP], found[_UNDECIDED])


def losses_table(measured: list[MaskLosses]) -> str:
    rows = [
        (one.game, one.winnable, len(one.given_up), len(one.undecided), f"{one.share:.2%}")
        for one in measured
    ]
    headers = ["Game", "Winnable", "Given up", "Undecided", "Share, at most"]
    return tabulate(rows, headers, "github", intfmt=",")


def _win_by_useful_moves(env: TrigonEnv, frames: Array, budget: int) -> int:
    """A win that it finds is played out in `env`."""
    outcome = _try_quickly(env.in_play.true_positions.copy(), frames)
    actions: Iterable[int] = (frame["moves"][frame["untried"]] for frame in frames)
    if outcome == _UNDECIDED:
        outcome, actions = _follow_the_solver(env.positions(), budget)
    for action in actions if outcome == _KEPT else ():
        if env.step(action)[2]:
            break
    return outcome


def _win_onward(env: TrigonEnv, deal: int, line: list[str], budget: int) -> int:
    """Most wins of useful mode can be played here too, which spares a much wider search."""
    _, info = env.reset(options={"deal": deal})
    start, over, made = env.positions(), False, 0
    to_make = [move for move in line if move != "draw" or env.rules.passes is not None]
    while not over:
        for move in (moves := env.moves())[made:]:  # The environment's own are among them.
            if move in to_make:
                to_make.remove(move)
        made, mask = len(moves), info["action_mask"]
        wanted = [*map(env.parse_action, to_make[:1]), DRAW, int(mask.argmax())]
        _, _, over, _, info = env.step(next(action for action in wanted if mask[action]))
    return _KEPT if info["is_success"] else _follow_the_solver(start, budget)[0]


def _follow_the_solver(start: Positions, budget: int) -> tuple[int, list[int]]:
    """Depth first, without the positions that the solver proves lost, and its wins first."""
    waiting, seen = [(start, list[int]())], set[bytes]()
    while waiting and len(seen) < _MOST_GUIDED_POSITIONS:
        position, line = waiting.pop()
        children, _, actions = position.expand()
        if (won := children.foundation() == CARDS).any():
            return _KEPT, [*line, actions[won.argmax()]]
        keys = list(map(bytes, children.observations()))
        is_new = np.array([key not in seen for key in keys], np.bool_)
        children, actions = children[is_new], actions[is_new]
        seen.update(keys)
        verdicts = children.solve(budget=budget)
        hopeful = [row for row in np.argsort(verdicts, kind="stable") if verdicts[row]]
        waiting += [(children[[row]], [*line, actions[row]]) for row in hopeful]
    return _UNDECIDED if waiting else _GIVEN_UP, []


class _Frame(Protocol):
    position: Annotated[Position, POSITION]
    untried: Large
    moves: Annotated[Integers, np.int16, (MAX_MOVES,)]  # The one being tried follows the untried.


_FRAME = record_dtype(_Frame)


def _try_quickly(positions: Array, frames: Array) -> int:
    """Short searches in random orders find most wins at a fraction of the solver's cost."""
    for seed in range(_QUICK_TRIES):
        seen = np.zeros(2 * _POSITIONS_A_TRY + 1, np.int64)
        if (outcome := _depth_first(positions, frames, seen, seed)) != _UNDECIDED:
            break
    return outcome


@kernel(entry=True)
def _depth_first(positions: Array, frames: Array, seen: Array, seed: int) -> int:
    """Looks at as many positions as fill half of the hash table `seen`."""
    copy_bytes(frames[0].position, positions[0], POSITION_SIZE)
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
    best, best_score, stream = 0, -1, random_bits(seed, frame.position.moves_made)
    for index in range(frame.untried):
        move = frame.moves[index]
        noise = random_below(random_bits(stream, move), _NOISE)
        score = heuristic_score(frame.position, move) + noise
        if score > best_score:
            best, best_score = index, score
    frame.untried -= 1
    move = frame.moves[best]
    frame.moves[best], frame.moves[frame.untried] = frame.moves[frame.untried], move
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
