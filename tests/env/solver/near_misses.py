"""Positions that the solver calls lost, one move after it found a win.

A pruning that loses wins shows here first, since these positions have the fewest wins to spare.
"""

import numpy as np

from trigon_env.engine.legal import can_draw, legal_cards, waste_top
from trigon_env.engine.play import play
from trigon_env.engine.state import DRAW, action_for
from trigon_env.jit.compiler import kernel
from trigon_env.solver.verdicts import LOST, WON, solve_positions


def near_misses(rules, positions, steps, budget, generator):
    """Play at random from each won position, and take back each move that loses.

    Returns the won positions that this ends on, and all the lost ones.
    """
    positions = positions[solve_positions(rules, positions, budget) == WON]
    lost = [positions[:0]]
    for _ in range(steps):
        after, rows = children(rules, positions)
        if not len(after):
            break
        shuffled = generator.permutation(len(rows))
        rows, first = np.unique(rows[shuffled], return_index=True)
        after = after[shuffled[first]]
        verdicts = solve_positions(rules, after, budget)
        positions[rows[verdicts == WON]] = after[verdicts == WON]
        lost.append(after[verdicts == LOST])
    return positions, np.concatenate(lost)


def children(rules, positions):
    """The position after each legal plain move, and the row that it came from."""
    masks = np.zeros((len(positions), rules.action_count), np.bool_)
    _mark_legal(positions, masks)
    rows, actions = np.nonzero(masks)
    after = positions[rows]
    _play_each(after, np.ascontiguousarray(actions))
    return after, rows


@kernel(entry=True)
def _mark_legal(positions, masks):
    for row, position in enumerate(positions):
        masks[row, DRAW] = can_draw(position)
        for block in range(position.rules.blocks):
            cards = legal_cards(position, block, waste_top(position))
            for card in range(52):
                masks[row, action_for(block, card)] = cards >> card & 1


@kernel(entry=True)
def _play_each(positions, actions):
    for row, position in enumerate(positions):
        play(position, actions[row])
