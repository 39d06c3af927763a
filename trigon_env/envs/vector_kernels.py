"""The kernels behind the vector environment."""

from functools import lru_cache
from typing import TypeAlias

import numpy as np

from trigon_env.engine.menus import write_mask
from trigon_env.engine.state import NO_MOVE, OBSERVATION_SIZE, Array
from trigon_env.envs.episode import (
    MIX_OF_DEAL,
    NEXT_IN_STREAM,
    PLAYING,
    TERMINATED,
    TRUNCATED,
    Episode,
    is_success,
    legal_move,
    start,
    take_action,
)
from trigon_env.jit.byte_lanes import prefetch
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, fetch_add
from trigon_env.observations.planes import write_planes

REFUSE_MASKED, REFUSE_ENDED = 1, 2
KEEP = -3  # In place of a deal number: leave this game as it is.
GAMES_IN_CHUNK = 128

# Observations, masks, numbers and flags. Numba takes a microsecond longer over a named tuple.
Outputs: TypeAlias = tuple[Array, Array, Array, Array]
# The rows of the numbers.
DEAL, BANKED, MIX = range(3)
# The rows of the flags. The last six say which games have a value for each key of the info.
SUCCESS, ILLEGAL, ENDED, CUT_OFF, PRESENT = range(5)


# NumPy takes longer over a scalar type than over its dtype.
_UINT8, _INT8, _INT64 = map(np.dtype, (np.uint8, np.int8, np.int64))


def new_outputs(games: int, actions: int, compact: bool = True) -> Outputs:
    return (
        np.empty((games if compact else 0, OBSERVATION_SIZE), _UINT8),
        np.empty((games, actions), _INT8),
        np.empty((3, games), _INT64),
        _blank_flags(games).copy(),
    )


@lru_cache(8)
def _blank_flags(games: int) -> Array:
    flags = np.zeros((PRESENT + 6, games), np.bool_)
    flags[PRESENT:] = True
    return flags


@kernel(inline=True)
def _report(episode: Episode, row: int, outputs: Outputs) -> None:
    observations, masks, numbers, _ = outputs
    if len(observations):
        copy_bytes(observations[row], episode.position, OBSERVATION_SIZE)
    write_mask(episode.menu, episode.position.rules, masks[row])
    numbers[DEAL, row], numbers[MIX, row] = episode.deal, episode.mix
    numbers[BANKED, row] = count_bits(episode.position.banked)


@kernel(entry=True)
def start_games(
    episodes: Array, deals: Array, chosen_mixes: Array, mixes: Array, outputs: Outputs
) -> None:
    for row in range(len(episodes)):
        if deals[row] != KEEP:
            start(episodes[row], deals[row], chosen_mixes[row], mixes)
        _report(episodes[row], row, outputs)
        outputs[3][SUCCESS, row] = is_success(episodes[row])


@kernel(entry=True)
def first_bad_action(episodes: Array, actions: Array, action_count: int, refusals: int) -> int:
    """The first row whose action must be refused, or -1. Comes before every step."""
    lowest = highest = 0
    for row in range(len(actions)):  # With no way out, this loop takes several rows at a time.
        lowest, highest = min(lowest, actions[row]), max(highest, actions[row])
    if lowest == 0 and highest < action_count and not refusals:
        return -1
    for row in range(len(actions)):
        if not 0 <= actions[row] < action_count:
            return row
        if episodes[row].phase >= TERMINATED:
            if refusals & REFUSE_ENDED:
                return row
        elif refusals & REFUSE_MASKED and legal_move(episodes[row], actions[row], action_count) < 0:
            return row
    return -1


@kernel(inline=True)
def _step_game(
    episode: Episode,
    row: int,
    action: int,
    mixes: Array,
    outputs: Outputs,
    finals: Outputs | None,
) -> float:
    if episode.phase >= TERMINATED:
        start(episode, NEXT_IN_STREAM, MIX_OF_DEAL, mixes)
        return 0.0
    _, masks, _, flags = outputs
    move, reward, cut_off = take_action(episode, action, masks.shape[1])
    if move == NO_MOVE:
        flags[ILLEGAL, row] = True
    episode.steps += 1
    ended, cut_off = episode.phase == TERMINATED, cut_off or episode.steps >= episode.step_limit
    if ended or cut_off:
        flags[ENDED, row], flags[CUT_OFF, row] = ended, cut_off
        won = is_success(episode)
        # A game that was decided during reset cannot go on, even if it was only cut off.
        episode.phase = TRUNCATED if episode.phase == PLAYING else TERMINATED
        if finals is None:
            flags[SUCCESS, row] = won
        else:
            _report(episode, row, finals)
            final_flags = finals[3]
            final_flags[SUCCESS, row] = won
            final_flags[ILLEGAL, row], flags[ILLEGAL, row] = move == NO_MOVE, False
            start(episode, NEXT_IN_STREAM, MIX_OF_DEAL, mixes)
    return reward


@kernel()
def _step_rows(
    episodes: Array,
    actions: Array,
    mixes: Array,
    rewards: Array,
    outputs: Outputs,
    finals: Outputs | None,
    first: int,
    end: int,
) -> None:
    """With `finals`, a game that ends shows its end there and starts again at once."""
    # Told that no row is negative, the compiler drops its tests for counting from the end.
    for row in range(max(first, 0), end):
        prefetch(episodes, row + 2)
        rewards[row] = _step_game(episodes[row], row, actions[row], mixes, outputs, finals)
        _report(episodes[row], row, outputs)


@kernel(inline=True)
def _step_chunk(
    episodes: Array,
    actions: Array,
    mixes: Array,
    rewards: Array,
    outputs: Outputs,
    finals: Outputs | None,
    planes: Array | None,
    first: int,
) -> None:
    """A chunk's records are still in the cache when its planes are written."""
    end = min(first + GAMES_IN_CHUNK, len(episodes))
    _step_rows(episodes, actions, mixes, rewards, outputs, finals, first, end)
    if planes is not None:
        for row in range(max(first, 0), end):
            prefetch(planes, row + 4)
            write_planes(episodes[row].position, planes[row])


@kernel(entry=True)
def step_alone(
    episodes: Array,
    actions: Array,
    mixes: Array,
    rewards: Array,
    outputs: Outputs,
    finals: Outputs | None,
    planes: Array | None,
    refusals: int,
) -> int:
    """Step every game and return -1, or step none and return the row of a refused action."""
    refused = first_bad_action(episodes, actions, outputs[1].shape[1], refusals)
    if refused < 0:
        for first in range(0, len(episodes), GAMES_IN_CHUNK):
            _step_chunk(episodes, actions, mixes, rewards, outputs, finals, planes, first)
    return refused


@kernel(entry=True)
def step_games(
    episodes: Array,
    actions: Array,
    mixes: Array,
    rewards: Array,
    outputs: Outputs,
    finals: Outputs | None,
    planes: Array | None,
    claims: Array,
    first_chunk: int,
) -> None:
    """Step each chunk of games that no other thread has claimed.

    `claims` has a counter for each chunk, and a last one for the chunks that are done.
    """
    chunks = len(claims) - 1
    for turn in range(chunks):
        chunk = (first_chunk + turn) % chunks
        if fetch_add(claims, chunk, 1) == 0:
            first = chunk * GAMES_IN_CHUNK
            _step_chunk(episodes, actions, mixes, rewards, outputs, finals, planes, first)
            fetch_add(claims, chunks, 1)


@kernel(entry=True)
def wait_for_chunks(claims: Array, tries: int) -> bool:
    """Spin for a while, and say whether every chunk is done."""
    chunks = len(claims) - 1
    while tries and fetch_add(claims, chunks, 0) < chunks:
        tries -= 1
    return tries > 0
