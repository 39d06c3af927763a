"""The kernels behind the vector environment."""

from typing import Any, NamedTuple

import numpy as np

from trigon_env.engine.state import OBSERVATION_SIZE, Array
from trigon_env.episode import (
    NEXT_IN_STREAM,
    TERMINATED,
    TRUNCATED,
    Episode,
    WinnableOnly,
    advance,
    is_legal,
    is_success,
    show,
    start,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, fetch_add

NEXT_STEP, SAME_STEP, NO_AUTORESET = range(3)
KEEP = -3  # In place of a deal number: leave this game as it is.
GAMES_IN_CHUNK = 128

DEAL, BANKED = range(2)
SUCCESS, ILLEGAL, ENDED, CUT_OFF = range(4)


class Outputs(NamedTuple):
    observations: Array
    masks: Array
    numbers: Array  # The rows DEAL and BANKED.
    flags: Array  # The rows SUCCESS, ILLEGAL, ENDED and CUT_OFF.


def new_outputs(games: int, actions: int) -> Outputs:
    return Outputs(
        np.empty((games, OBSERVATION_SIZE), np.uint8),
        np.empty((games, actions), np.int8),
        np.zeros((2, games), np.int64),
        np.zeros((4, games), np.bool_),
    )


@kernel(inline=True)
def _report(episode: Episode, row: int, outputs: Outputs) -> None:
    show(episode, outputs.observations[row], outputs.masks[row])
    outputs.numbers[DEAL, row] = episode.deal
    outputs.numbers[BANKED, row] = count_bits(episode.position.banked)
    outputs.flags[SUCCESS, row] = is_success(episode)


@kernel(entry=True)
def start_games(
    episodes: Array, deals: Array, winnable_only: WinnableOnly, outputs: Outputs
) -> None:
    for row in range(len(episodes)):
        if deals[row] != KEEP:
            start(episodes[row], deals[row], winnable_only)
        _report(episodes[row], row, outputs)


@kernel(entry=True)
def first_bad_action(
    episodes: Array, actions: Array, action_count: int, autoreset: int, refuse_masked: bool
) -> int:
    """The first row whose action must be refused, or -1."""
    inspect_games = refuse_masked or autoreset == NO_AUTORESET
    for row in range(len(actions)):
        if not 0 <= actions[row] < action_count:
            return row
        if inspect_games:
            if episodes[row].phase >= TERMINATED:
                if autoreset == NO_AUTORESET:
                    return row
            elif refuse_masked and not is_legal(episodes[row], actions[row]):
                return row
    return -1


@kernel(inline=True)
def _step_game(
    episode: Episode,
    row: int,
    action: int,
    winnable_only: WinnableOnly,
    outputs: Outputs,
    finals: Outputs | None,
) -> float:
    reward, illegal = 0.0, False
    if episode.phase >= TERMINATED:
        start(episode, NEXT_IN_STREAM, winnable_only)
    else:
        illegal = not is_legal(episode, action)
        if not illegal:
            reward = advance(episode, action)
        episode.steps += 1
        ended, cut_off = episode.phase == TERMINATED, episode.steps >= episode.step_limit
        if ended or cut_off:
            outputs.flags[ENDED, row], outputs.flags[CUT_OFF, row] = ended, cut_off
            episode.phase = TERMINATED if ended else TRUNCATED
            if finals is not None:
                _report(episode, row, finals)
                finals.flags[ILLEGAL, row], illegal = illegal, False
                start(episode, NEXT_IN_STREAM, winnable_only)
    _report(episode, row, outputs)
    outputs.flags[ILLEGAL, row] = illegal
    return reward


@kernel(entry=True)
def step_games(
    episodes: Array,
    actions: Array,
    winnable_only: WinnableOnly,
    rewards: Array,
    outputs: Outputs,
    finals: Outputs | None,
    claims: Array,
    first_chunk: int,
) -> None:
    """Step each chunk of games that no other thread has claimed.

    With `finals`, a game that ends shows its end there and starts again at once.
    `claims` has a counter for each chunk, and a last one for the chunks that are done.
    """
    chunks = len(claims) - 1
    for turn in range(chunks):
        chunk = (first_chunk + turn) % chunks
        if fetch_add(claims, chunk, 1) == 0:
            first = chunk * GAMES_IN_CHUNK
            for index in range(first, min(first + GAMES_IN_CHUNK, len(episodes))):
                row: Any = np.uint64(index)  # Spares every array a test for a negative index.
                rewards[row] = _step_game(
                    episodes[row], row, actions[row], winnable_only, outputs, finals
                )
            fetch_add(claims, chunks, 1)


@kernel(entry=True)
def wait_for_chunks(claims: Array, tries: int) -> bool:
    """Spin for a while, and say whether every chunk is done."""
    chunks = len(claims) - 1
    while tries and fetch_add(claims, chunks, 0) < chunks:
        tries -= 1
    return tries > 0
