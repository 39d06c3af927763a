"""A queue of arrangements without repeats, for the breadth-first searches inside a step."""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.state import (
    POSITION,
    POSITION_SIZE,
    Array,
    Large,
    Position,
    Table,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes


class _Arrangement(Protocol):
    position: Annotated[Position, POSITION]
    key: Large
    children: Annotated[Table, np.int32, (2,)]  # In a binary tree of the keys; 0 is none.
    must_use: Large
    first_move: Large


_ARRANGEMENT = record_dtype(_Arrangement)
_FIRST_LENGTH = 16


@kernel(allocates=True)
def new_queue(position: Position, key: int) -> Array:
    queue = np.empty(_FIRST_LENGTH, _ARRANGEMENT)
    copy_bytes(queue[0].position, position, POSITION_SIZE)
    is_new(queue, 0, key)
    return queue


@kernel(allocates=True)
def doubled(queue: Array) -> Array:
    longer = np.empty(2 * len(queue), _ARRANGEMENT)
    copy_bytes(longer, queue, len(queue) * queue.itemsize)
    return longer


@kernel()
def is_new(queue: Array, index: int, key: int) -> bool:
    """Enter an arrangement in the tree of earlier ones, which random keys keep shallow."""
    new = queue[index]
    new.key = key
    new.children[0] = new.children[1] = 0
    node = queue[0]
    while node.key != key:
        side = int(key > node.key)
        if node.children[side] == 0:
            node.children[side] = index
            return True
        node = queue[node.children[side]]
    return False
