"""The transposition table: a set of two-word keys, in open addressing."""

import numpy as np

from trigon_env.engine.state import Array
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel

FIRST_SLOTS = 1 << 8
MAX_SLOTS = 1 << 24  # 256 MB, and 64 MB more while the last table is copied.


@kernel()
def insert(table: Array, first: int, second: int, crowded: bool) -> bool:
    """Add a key whose first word is not 0, and say whether it is new.

    A `crowded` table forgets another key instead of filling up, which only repeats work.
    """
    last = len(table) - 1
    home = slot = random_bits(first, second) & last
    while table[slot, 0]:
        if table[slot, 0] == first and table[slot, 1] == second:
            return False
        slot = slot + 1 & last
    if crowded:
        if slot == home:
            return True
        slot = home
    table[slot, 0], table[slot, 1] = first, second
    return True


@kernel(allocates=True)
def grown(table: Array) -> Array:
    larger = np.zeros((4 * len(table), 2), np.int64)
    for slot in range(len(table)):
        if table[slot, 0]:
            insert(larger, table[slot, 0], table[slot, 1], False)
    return larger
