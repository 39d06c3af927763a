"""Between two turned cards the game has no chance in it, so those moves can be searched."""

from typing import Annotated, NamedTuple, Protocol

import numpy as np

from trigon_agents.expert.afterstates import is_sure_win, make_afterstate
from trigon_agents.expert.guidance import list_guided_moves
from trigon_agents.expert.value import Value, log_odds
from trigon_env.engine.state import (
    NO_MOVE,
    OBSERVATION_SIZE,
    POSITION,
    POSITION_SIZE,
    Array,
    Large,
    Position,
    record_dtype,
)
from trigon_env.engine.streams import random_bits
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes

CERTAIN = 30.0  # The log-odds of a sure win.
MOST_NODES = 2048
LONGEST_LINE = 128
ROOT = 0

_CLOSED = -1e9
_REMEMBERED = 1 << 15


class Node(Protocol):
    position: Annotated[Position, POSITION]
    log_odds: Annotated[float, np.float64]
    toll: Annotated[float, np.float64]  # Paid once, by a line that leaves the heuristic's moves.
    is_end: Large  # A card is about to turn, or the game is as good as won.
    parent: Large
    depth: Large
    move: Large


class Effort(NamedTuple):
    """A plan goes on while a node is left that is at most `margin` worse than the best end.

    After `expansions`, the node must be that much better.
    """

    expansions: int
    most_expansions: int
    margin: float  # In log-odds.


class Tree(NamedTuple):
    """Scratch, for one network and one mix."""

    nodes: Array
    keys: Array
    promise: Array  # The merit of each node that has yet to be expanded.
    moves: Array
    # The network's recent answers, by the hash of what it saw. Playouts often meet again.
    asked: Array
    answers: Array
    words: Array  # An observation, as it is hashed.
    toll: float  # In log-odds. With none, no rule of thumb guides the search.


def new_tree(toll: float = 0) -> Tree:
    return Tree(
        np.zeros(MOST_NODES, record_dtype(Node)),
        np.zeros(MOST_NODES, np.int64),
        np.zeros(MOST_NODES, np.float32),
        np.zeros(MAX_MOVES, np.int64),
        np.zeros(_REMEMBERED, np.int64),
        np.zeros(_REMEMBERED),
        np.zeros(-(-OBSERVATION_SIZE // 8), np.int64),
        float(toll),
    )


@kernel()
def plan(position: Position, effort: Effort, value: Value, tree: Tree) -> tuple[int, int]:
    """Search best first. Returns the best end of a line, or ROOT if there is no move; and the size.

    If the effort finds no end, the line stops at the most promising node.
    """
    nodes, promise = tree.nodes, tree.promise
    copy_bytes(nodes[ROOT].position, position, POSITION_SIZE)
    nodes[ROOT].depth = nodes[ROOT].is_end = 0
    nodes[ROOT].toll = 0
    tree.keys[ROOT] = _key(position)
    size, parent, best, best_odds = 1, ROOT, ROOT, _CLOSED
    expansions = 0
    while True:
        first_new, size = size, _expand(parent, size, value, tree)
        for index in range(first_new, size):
            if nodes[index].is_end and _merit(nodes[index]) > best_odds:
                best, best_odds = index, _merit(nodes[index])
        expansions += 1
        for index in range(size):
            if promise[index] > promise[parent]:
                parent = index
        if promise[parent] == _CLOSED or best_odds == CERTAIN:
            # Where every line is a dead end, any will finish the game.
            return best if best != ROOT else size - 1, size
        is_full = size + MAX_MOVES > MOST_NODES or nodes[parent].depth == LONGEST_LINE
        if is_full or expansions == effort.most_expansions:
            return best if best != ROOT else parent, size
        margin = effort.margin if expansions >= effort.expansions else -effort.margin
        if promise[parent] <= best_odds + margin:
            return best, size


@kernel(inline=True)
def _expand(parent: int, size: int, value: Value, tree: Tree) -> int:
    before = tree.nodes[parent]
    tree.promise[parent] = _CLOSED
    if tree.toll:
        count, approved = list_guided_moves(before.position, tree.moves)
    else:
        count = approved = list_useful_moves(before.position, tree.moves)
    for index in range(count):
        node = tree.nodes[size]
        turns = make_afterstate(node.position, before.position, tree.moves[index])
        key, met_before = _key(node.position), False
        for other in range(size):
            met_before |= tree.keys[other] == key
        if met_before:
            continue
        won = is_sure_win(node.position)
        node.log_odds = CERTAIN if won else _judged(node.position, value, tree)
        node.toll = 0 if won else before.toll if index < approved else tree.toll
        node.is_end = turns or won
        node.parent, node.depth, node.move = parent, before.depth + 1, tree.moves[index]
        tree.keys[size] = key
        tree.promise[size] = _CLOSED if node.is_end else _merit(node)
        size += 1
    return size


@kernel(inline=True)
def _merit(node: Node) -> float:
    return node.log_odds - node.toll


@kernel(inline=True)
def _judged(position: Position, value: Value, tree: Tree) -> float:
    copy_bytes(tree.words, position, OBSERVATION_SIZE)
    seen = 0
    for index in range(len(tree.words)):
        seen ^= random_bits(tree.words[index], index)
    slot = seen & (_REMEMBERED - 1)
    if tree.asked[slot] != seen:
        tree.asked[slot], tree.answers[slot] = seen, min(log_odds(position, value), CERTAIN - 1)
    return float(tree.answers[slot])


@kernel(inline=True)
def _key(position: Position) -> int:
    """Positions that differ only in the order of like columns or cards share it."""
    stock = (position.known_stock << 5 | position.waste_size) << 7 | position.redeals
    key = random_bits(random_bits(stock, position.banked), position.heads)
    return random_bits(random_bits(key, position.tops), position.bottoms)


@kernel()
def write_line(tree: Tree, end: int, line: Array) -> None:
    """Write the moves that lead to a node, and then NO_MOVE."""
    line[tree.nodes[end].depth] = NO_MOVE
    while end != ROOT:
        node = tree.nodes[end]
        line[node.depth - 1], end = node.move, node.parent


def best_lines(
    positions: Array, effort: Effort, most: int, value: Value, tree: Tree
) -> tuple[Array, Array]:
    """From one position: the best line and those within the margin of it, with their merits."""
    lines, odds = np.empty((most, LONGEST_LINE + 1), np.int64), np.empty(most)
    count = _write_best_lines(positions, effort, value, tree, lines, odds)
    return lines[:count], odds[:count]


@kernel(entry=True)
def _write_best_lines(
    positions: Array,
    effort: Effort,
    value: Value,
    tree: Tree,
    lines: Array,
    odds: Array,
) -> int:
    end, size = plan(positions[0], effort, value, tree)
    for count in range(len(lines)):
        write_line(tree, end, lines[count])
        odds[count], tree.nodes[end].is_end = _merit(tree.nodes[end]), False
        end, end_odds = ROOT, odds[0] - effort.margin
        for index in range(size):
            if tree.nodes[index].is_end and _merit(tree.nodes[index]) > end_odds:
                end, end_odds = index, _merit(tree.nodes[index])
        if end == ROOT:
            return count + 1
    return len(lines)
