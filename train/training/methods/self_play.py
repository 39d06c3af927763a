"""Games in which the value network always takes the move whose afterstate it likes best."""

from typing import NamedTuple

import numpy as np
import torch

from trigon_agents.expert.afterstates import is_sure_win, make_afterstate
from trigon_agents.policies.value_network import ValueNetwork
from trigon_env.engine.deal import lay_out, shuffle_deck
from trigon_env.engine.decisions import safe_move, turn_through_stock
from trigon_env.engine.play import play
from trigon_env.engine.state import NO_MOVE, POSITION, POSITION_SIZE, Array, Position
from trigon_env.engine.streams import random_bits
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.envs.options import SPLITS
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes

GOES_ON, LOST, WON = -1, 0, 1

_FIRST_DEAL, _DEAL_BITS = SPLITS["train"].start, len(SPLITS["train"]) - 1


class Steps(NamedTuple):
    """One row a step and one column a game."""

    afterstates: Array
    values: Array  # The network's chance of winning. It has one more row, for the next step.
    endings: Array


def play_steps(network: ValueNetwork, games: Array, count: int, seed: int) -> Steps:
    """Step the games in place. One that ends is dealt anew."""
    steps = Steps(
        np.empty((count + 1, len(games)), POSITION),
        np.empty((count + 1, len(games)), np.float32),
        np.empty((count, len(games)), np.int8),
    )
    children = np.empty(len(games) * MAX_MOVES, POSITION)
    moves, (ends, chosen) = np.empty(len(children), np.int64), np.empty((2, len(games)), np.int64)
    generator = np.random.default_rng(seed)
    for step in range(count + 1):
        _expand(games, children, moves, ends)
        with torch.inference_mode():
            values = network(children[: ends[-1]]).sigmoid().cpu().numpy()
        _choose(children, values, ends, chosen, steps.afterstates[step])
        steps.values[step] = values[chosen]
        if step < count:
            _move(games, moves[chosen], steps.endings[step])
            deal_anew(games, steps.endings[step] != GOES_ON, int(generator.integers(2**63)))
    return steps._replace(afterstates=steps.afterstates[:count])


def lambda_returns(steps: Steps, weight: float) -> Array:
    """Each afterstate's target: the next one's value, mixed with the next one's target."""
    targets = steps.values.copy()
    for step in reversed(range(len(steps.endings))):
        mixed = (1 - weight) * steps.values[step + 1] + weight * targets[step + 1]
        targets[step] = np.where(steps.endings[step] == GOES_ON, mixed, steps.endings[step])
    return targets[:-1]


@kernel()
def _settle(position: Position, room: Array) -> int:
    """Make the safe moves, and say how the game stands."""
    move = safe_move(position)
    while move != NO_MOVE and not is_sure_win(position):
        play(position, move)
        move = safe_move(position)
    if is_sure_win(position):
        return WON
    return GOES_ON if list_useful_moves(position, room) else LOST


@kernel(entry=True, allocates=True)
def deal_anew(games: Array, rows: Array, seed: int) -> None:
    """Each of these games gets a training deal that has a move to choose."""
    room = np.empty(MAX_MOVES, np.int64)
    for row in range(len(games)):
        game, stream, standing = games[row], random_bits(seed, row), LOST
        while rows[row] and standing != GOES_ON:
            stream = random_bits(stream, 0)
            shuffle_deck(game.deck, _FIRST_DEAL + (stream & _DEAL_BITS))
            lay_out(game)
            turn_through_stock(game)
            standing = _settle(game, room)


@kernel(entry=True)
def _expand(games: Array, children: Array, moves: Array, ends: Array) -> None:
    """A game's children end at its entry of `ends`."""
    size = 0
    for row in range(len(games)):
        for _ in range(list_useful_moves(games[row], moves[size:])):
            make_afterstate(children[size], games[row], moves[size])
            size += 1
        ends[row] = size


@kernel(entry=True)
def _choose(children: Array, values: Array, ends: Array, chosen: Array, afterstates: Array) -> None:
    for row in range(len(ends)):
        best = ends[row - 1] if row else 0
        for child in range(best, ends[row]):
            if is_sure_win(children[child]):
                values[child] = 1
            if values[child] > values[best]:
                best = child
        chosen[row] = best
        copy_bytes(afterstates[row], children[best], POSITION_SIZE)


@kernel(entry=True, allocates=True)
def _move(games: Array, moves: Array, endings: Array) -> None:
    room = np.empty(MAX_MOVES, np.int64)
    for row in range(len(games)):
        play(games[row], moves[row])
        endings[row] = _settle(games[row], room)
