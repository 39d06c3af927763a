"""Many positions searched in turn, with a return to Python often enough to hear Ctrl-C."""

from typing import Annotated, NamedTuple, Protocol

import numpy as np

from trigon_env.engine.state import Array, Large, Small, record_dtype
from trigon_env.jit.compiler import kernel
from trigon_env.solver.moves import FRAME
from trigon_env.solver.replay import REPLAY, Replay, replays_to_a_win
from trigon_env.solver.search import MAX_DEPTH, PAUSED, SEARCH, WON, Search, begin, go_on
from trigon_env.solver.transpositions import ENTRY, FIRST_SIZE, copy_entries, size_wanted

POSITIONS_BETWEEN_PAUSES = 1 << 17  # About 30 ms.
_COST_OF_A_ROW = 32  # In positions.


class _Batch(Protocol):
    search: Annotated[Search, SEARCH]
    replay: Annotated[Replay, REPLAY]
    row: Large
    begun: Small


class _Outcome(Protocol):
    verdict: Small
    most_banked: Small
    visited: Large


_BATCH, _OUTCOME = record_dtype(_Batch), record_dtype(_Outcome)


class Searched(NamedTuple):
    """An entry for each position."""

    verdicts: Array
    most_banked: Array  # On the lines that were tried.
    visited: Array
    lines: list[list[int]]  # Only if asked for: the actions of a win, or none.


def search_positions(positions: Array, budget: int, *, with_lines: bool = False) -> Searched:
    batches, frames = np.zeros(1, _BATCH), np.empty(MAX_DEPTH, FRAME)
    batches["search"]["budget"] = budget
    table, outcomes = np.zeros(FIRST_SIZE, ENTRY), np.empty(len(positions), _OUTCOME)
    positions, lines = np.ascontiguousarray(positions), []
    for end in range(1, len(positions) + 1) if with_lines else [len(positions)]:
        while size := _work(
            batches, positions[:end], frames, table, outcomes, POSITIONS_BETWEEN_PAUSES
        ):
            if size > batches["search"]["usage"]["size"][0]:
                table = _grown(batches, table, size)
        if with_lines:
            replay = batches["replay"][0]
            lines.append(replay["actions"][: replay["length"]].tolist())
    return Searched(outcomes["verdict"].copy(), outcomes["most_banked"], outcomes["visited"], lines)


def _grown(batches: Array, table: Array, size: int) -> Array:
    usage, larger = batches["search"]["usage"], np.zeros(size, ENTRY)
    used = table[: usage["size"][0]]
    for start in range(0, len(used), POSITIONS_BETWEEN_PAUSES):
        copy_entries(used[start : start + POSITIONS_BETWEEN_PAUSES], larger)
    usage["size"] = size
    return larger


@kernel(entry=True)
def _work(
    batches: Array, positions: Array, frames: Array, table: Array, outcomes: Array, patience: int
) -> int:
    """Returns 0 once every row is done, and at a pause the size that the table should have."""
    batch = batches[0]
    search = batch.search
    search.patience = patience
    while batch.row < len(positions):
        position, outcome = positions[batch.row], outcomes[batch.row]
        if not batch.begun:
            begin(search, table, position)
            batch.begun, batch.replay.length = True, 0
        verdict = go_on(search, frames, table)
        if verdict == PAUSED:
            return size_wanted(search.usage)
        if verdict == WON and not replays_to_a_win(batch.replay, position, frames[: search.depth]):
            raise RuntimeError("the solver found a win that the rules refuse: please report it")
        outcome.verdict, outcome.visited = verdict, search.visited
        outcome.most_banked = search.most_banked
        batch.row, batch.begun = batch.row + 1, False
        search.patience -= _COST_OF_A_ROW
    return 0
