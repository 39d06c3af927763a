"""Choosing among the planner's best lines by playing each on."""

import numpy as np

from trigon_agents.expert.planner import Effort, Tree
from trigon_agents.expert.rollouts import orders_of, roll_out
from trigon_agents.expert.value import Value
from trigon_env.engine.state import Array

_TURNS = 4  # Cards turned in a playout, before the network judges what is left.
_EFFORT = Effort(0, 12, 0.0)  # Of the planner within a playout.
_ROUND = 12  # Fewest orders between two looks at the standings.
_OWN_VALUE = 12  # How many playouts a line's own value counts as.
_HOPELESS = 1.5  # Standard errors behind the leader.
_NO_MATTER = 0.002  # A line is dropped unless it could be this much better than the leader.


def race(
    positions: Array,
    lines: Array,
    log_odds: Array,
    unseen: Array,
    budget: int,
    value: Value,
    tree: Tree,
    generator: np.random.Generator,
) -> int:
    """The index of the best line, after at most `budget` playouts. They come best first."""
    own = 1 / (1 + np.exp(-log_odds))
    if own[0] * (1 - own[0]) < _NO_MATTER:
        return 0
    # Whole sets of rotations, so that every card is the first to turn equally often.
    rotations = max(len(unseen), 1)
    count = -(-_ROUND // rotations) * rotations if len(unseen) > 2 else rotations
    alive = np.arange(min(len(lines), max(budget // count, 2)))
    chances, leader = np.empty((len(alive), 0)), 0
    while len(alive) > 1 and budget >= len(alive):
        orders = orders_of(unseen, min(count, budget // len(alive)), generator)
        new = np.empty((len(alive), len(orders)))
        roll_out(positions, lines[alive], orders, _TURNS, _EFFORT, value, tree, new)
        budget -= new.size
        chances = np.hstack([chances, new])
        weight = chances.shape[1] + _OWN_VALUE
        means = (chances.sum(axis=1) + _OWN_VALUE * own[alive]) / weight
        ahead = means.argmax()
        leader = int(alive[ahead])
        errors = (chances - chances[ahead]).std(axis=1) / np.sqrt(weight)
        kept = means + _HOPELESS * errors > means[ahead] + _NO_MATTER
        kept[ahead] = True
        alive, chances = alive[kept], chances[kept]
        if len(unseen) <= 2:  # There is no other order to try.
            break
    return leader
