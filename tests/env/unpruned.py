"""A search that skips nothing, to compare the solvers with.

It tries every legal move, each draw too, and merges only positions that look exactly alike. The
moves are the engine's, since the plain game is too slow; other tests compare the two.
"""

import numpy as np

from trigon_env.engine.menus import MENU, offer_legal_moves, write_mask
from trigon_env.engine.play import play
from trigon_env.engine.state import FULL, OBSERVATION_SIZE, POSITION, POSITION_SIZE
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, on_stack

_WORDS = -(-OBSERVATION_SIZE // 8)


def most_bankable(positions, budget):
    """The most cards that any line of play banks, or None past `budget` positions."""
    stack = np.empty(budget + 1, POSITION)
    stack[0] = positions[0]
    keys = np.zeros(2 * budget + 1, np.int64)
    mask = np.empty(1 + 52 * int(positions["rules"]["blocks"][0]), np.int8)
    most = _search(stack, np.empty(1, POSITION), keys, np.zeros(_WORDS, np.int64), mask)
    return None if most < 0 else most


@kernel(entry=True)
def _search(stack, scratch, keys, words, mask):
    before, waiting, visited, most = scratch[0], 1, 0, 0
    menu = on_stack(MENU)
    while waiting and most < 52:
        waiting -= 1
        copy_bytes(before, stack[waiting], POSITION_SIZE)
        most = max(most, count_bits(before.banked))
        offer_legal_moves(before, FULL, menu)
        write_mask(menu, before.rules, mask)
        # The moves to the foundations go on the stack late, so that they are tried early.
        for turn in range(len(mask)):
            action = -turn % len(mask)
            if mask[action]:
                copy_bytes(stack[waiting], before, POSITION_SIZE)
                play(stack[waiting], action)
                copy_bytes(words, stack[waiting], OBSERVATION_SIZE)
                if _is_new(keys, words):
                    waiting, visited = waiting + 1, visited + 1
                    if visited == len(stack):
                        return -1
    return most


@kernel()
def _is_new(keys, words):
    key = 0
    for index in range(len(words)):
        key = random_bits(key, words[index])
    slot = key % len(keys)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) % len(keys)
    new = keys[slot] == 0
    keys[slot] = key
    return new
