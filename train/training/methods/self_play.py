"""The games that a value network learns from: it takes the move whose afterstate it likes best."""

from typing import NamedTuple

import numpy as np

from trigon_agents.expert.afterstates import is_sure_win, make_afterstate
from trigon_agents.expert.luck import PLACES, find_turning, luck_in_odds
from trigon_agents.expert.value import Value, log_odds
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.deal import lay_out, shuffle_deck
from trigon_env.engine.decisions import safe_move, turn_through_stock
from trigon_env.engine.play import play
from trigon_env.engine.state import NO_MOVE, POSITION, POSITION_SIZE, Array, Position
from trigon_env.engine.streams import random_bits
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.envs.options import SPLITS
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, on_stack

GOES_ON, LOST, WON = -1, 0, 1

_FIRST_DEAL, _DEAL_BITS = SPLITS["train"].start, len(SPLITS["train"]) - 1
_SETTLED = 0.015  # A chance this near to 0 or 1.


class Habits(NamedTuple):
    """The shares of steps that take a random move, and of settled games that are played on."""

    exploration: float
    played_on: float


class Steps(NamedTuple):
    """One row a game and one column a step."""

    afterstates: Array
    values: Array  # The best move's chance. It has one more column, for the next step.
    explored: Array  # The move was a random one. It has that column too.
    endings: Array  # GOES_ON, or the result: for a game that was cut short, its chance.
    turning: Array  # The cards that turn up after the move.
    lucks: Array  # What they add to the best move's chance. It has the extra column, of zeros.


def blank_steps(games: int, count: int) -> Steps:
    return Steps(
        np.empty((games, count), POSITION),
        np.empty((games, count + 1), np.float32),
        np.zeros((games, count + 1), np.bool_),
        np.empty((games, count), np.float32),
        np.empty((games, count, PLACES), np.int64),
        np.zeros((games, count + 1), np.float32),
    )


def lambda_returns(steps: Steps, td_lambda: float) -> Array:
    """Each afterstate's target: the next one's value, mixed with its target less its luck.

    What follows a random move says nothing of the best one, so it gets no weight.
    """
    values, endings, targets = steps.values, steps.endings, steps.values.copy()
    for step in reversed(range(endings.shape[1])):
        weight = td_lambda * ~steps.explored[:, step + 1]
        later = targets[:, step + 1] - steps.lucks[:, step + 1]
        mixed = (1 - weight) * values[:, step + 1] + weight * later
        targets[:, step] = np.where(endings[:, step] == GOES_ON, mixed, endings[:, step])
    return targets[:, :-1]


@kernel(entry=True, allocates=True)
def deal_all(games: Array, seed: int) -> None:
    moves = np.empty(MAX_MOVES, np.int64)
    for row in range(len(games)):
        _deal(games[row], random_bits(seed, row), moves)


@kernel(entry=True, allocates=True)
def play_steps(
    games: Array, value: Value, luck: Array, habits: Habits, seed: int, steps: Steps
) -> None:
    """Step the games in place. One that ends is dealt anew.

    A game makes all its steps in a row, since its positions use nearly the same weights.
    """
    moves, unused = np.empty(MAX_MOVES, np.int64), on_stack(POSITION)
    length, turning = steps.endings.shape[1], np.empty(PLACES, np.int64)
    for row in range(len(games)):
        game = games[row]
        count = list_useful_moves(game, moves)
        for step in range(length):
            after, stream = steps.afterstates[row, step], random_bits(seed, row * length + step)
            move, chance, lucky = _best_move(game, moves[:count], value, luck, after, turning)
            explores = count > 1 and _fraction(stream, 1) < habits.exploration
            if explores:
                move = moves[int(_fraction(stream, 2) * count)]
                make_afterstate(after, game, move)
            find_turning(after, steps.turning[row, step])
            play(game, move)
            count = _settle(game, moves)
            ending: float = GOES_ON if count else WON if is_sure_win(game) else LOST
            if count and not explores and _is_cut_short(game, chance, habits):
                ending = chance + lucky
            steps.values[row, step], steps.explored[row, step] = chance, explores
            steps.endings[row, step], steps.lucks[row, step] = ending, lucky
            if ending != GOES_ON:
                count = _deal(game, stream, moves)
        steps.values[row, length] = _best_move(game, moves[:count], value, luck, unused, turning)[1]


@kernel(inline=True)
def _is_cut_short(game: Position, chance: float, habits: Habits) -> bool:
    """A settled game has little left to teach. Its deck says whether it is played on even so."""
    is_settled = min(chance, 1 - chance) < _SETTLED
    return is_settled and _fraction(game.deck[1], game.deck[CARDS - 1]) >= habits.played_on


@kernel(inline=True)
def _fraction(stream: int, number: int) -> float:
    return (random_bits(stream, number) & 0xFFFFFF) / (1 << 24)


@kernel()
def _best_move(
    game: Position, moves: Array, value: Value, luck: Array, best: Position, turning: Array
) -> tuple[int, float, float]:
    """Returns the move, its chance of winning and its luck, and writes its afterstate."""
    after, best_move, best_odds, luck_odds = on_stack(POSITION), NO_MOVE, -np.inf, 0.0
    for move in moves:
        turns = make_afterstate(after, game, move)
        odds = np.inf if is_sure_win(after) else log_odds(after, value)
        if odds > best_odds or best_move == NO_MOVE:
            best_move, best_odds, luck_odds = move, odds, 0.0
            copy_bytes(best, after, POSITION_SIZE)
            if turns:
                find_turning(after, turning)
                luck_odds = luck_in_odds(value, luck, turning)
    chance = 1 / (1 + np.exp(-best_odds))
    return best_move, chance, chance * (1 - chance) * luck_odds


@kernel()
def _settle(game: Position, moves: Array) -> int:
    """Make the safe moves, and list the useful ones. A game that is as good as won has none."""
    while not is_sure_win(game):
        move = safe_move(game)
        if move == NO_MOVE:
            return list_useful_moves(game, moves)
        play(game, move)
    return 0


@kernel()
def _deal(game: Position, stream: int, moves: Array) -> int:
    """Lay out a training deal that has a move to choose, and list its moves."""
    count = 0
    while not count:
        stream = random_bits(stream, 0)
        shuffle_deck(game.deck, _FIRST_DEAL + (stream & _DEAL_BITS))
        lay_out(game)
        turn_through_stock(game)
        count = _settle(game, moves)
    return count
