"""Single positions where the choice matters, with the value of each move on offer."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TypedDict

import numpy as np

from trigon_agents.baselines.simple import random_actions
from trigon_agents.expert.agent import ExpertAgent
from trigon_env.checks import one_of, seed_number, whole_number
from trigon_env.engine.state import NOT_SEEN, Array
from trigon_env.envs.options import SPLITS, options_for
from trigon_env.envs.positions import Positions
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.formats.boards import board_text
from trigon_env.observations.compact import observation_views
from trigon_env.rules import Rules
from trigon_env.text.prompts import Question

SMALLEST_GAP = 0.2  # Between the best move and the worst.

_MODE = "useful"
_SLIPS = 0.1  # The share of random moves on the way, so that not all positions are an expert's.
_SOLVER_BUDGET = 5000
_SOLVED_OF_A_GAME = 6
_FIRST_BATCH, _LARGEST_BATCH = 16, 2048
_MOST_BARREN_DEALS = 20_000


class Puzzle(TypedDict):
    prompt: str
    board: str
    game: str
    moves: list[str]
    values: list[float]  # The chance of winning after each move.
    exact: bool  # The values are the solver's, and the prompt shows every card.


def puzzles(game: str | Rules, count: int, split: str = "train", seed: int = 0) -> list[Puzzle]:
    """Each is from a deal of its own, and lists its moves in random order.

    The moves are those of useful mode, since in the others a free draw puts any choice off.
    A larger `count` adds to the same list.
    """
    count = whole_number("count", count, 0, 10**7)
    split = one_of("split", split, SPLITS)
    maker = _Maker(options_for(game, split=split).mixes, split, seed_number(seed))
    return list(islice(maker.puzzles(), count))


class _Maker:
    def __init__(self, mixes: tuple[Rules, ...], split: str, seed: int) -> None:
        self._mixes, self._split = mixes, split
        self._chance = np.random.default_rng([seed, SPLITS[split].start])
        self._expert = cache(lambda rules: ExpertAgent(rules, seed=0, budget=0))

    def puzzles(self) -> Iterator[Puzzle]:
        numbers, size, barren = SPLITS[self._split], _FIRST_BATCH, 0
        while barren < _MOST_BARREN_DEALS:
            deals = numbers.start + self._chance.choice(len(numbers), size, replace=False)
            found: dict[int, Puzzle] = {}
            for number, rules in enumerate(self._mixes):
                if len(of_mix := deals[deals % len(self._mixes) == number]):
                    found |= self._one_of_each(rules, of_mix)
            yield from (found[deal] for deal in deals.tolist() if deal in found)
            size, barren = min(2 * size, _LARGEST_BATCH), 0 if found else barren + size
        raise ValueError(
            f"{self._mixes[0].name} has too few choices that matter: in {barren:,} deals running, "
            f"no two moves differed by {SMALLEST_GAP}"
        )

    def _one_of_each(self, rules: Rules, deals: Array) -> dict[int, Puzzle]:
        """For the deals that have one."""
        is_exact = rules.visibility != "hidden"
        choices, values, games = self._choices_in_play(rules, deals)
        order = self._chance.permutation(len(games))
        if is_exact:
            values = self._solved(choices, games, order)
        else:  # Once every card has turned, an estimate would stand where the truth is plain.
            cards = observation_views(choices.observations()).cards
            values[(cards != NOT_SEEN).all(axis=(1, 2))] = np.nan
        telling = order[_gaps(values)[order] >= SMALLEST_GAP]
        rows = _first_of_each(games, telling)
        chosen = choices[rows]
        return {
            int(deals[games[row]]): self._puzzle(Question(rules, _MODE, *seen), values[row])
            for row, *seen in zip(rows, chosen.observations(), chosen.masks(), strict=True)
        }

    def _choices_in_play(self, rules: Rules, deals: Array) -> tuple[Positions, Array, Array]:
        """Each position of these games, with the expert's values and its game's place."""
        envs = TrigonVectorEnv(len(deals), rules, mode=_MODE, split=self._split)
        envs.reset(options={"deal": deals})
        batch, games = envs.positions(), np.arange(len(deals))
        envs.close()
        met = []
        while len(games):
            masks = batch.masks()
            values = self._expert(rules).values(batch.observations(), masks)
            rows = masks.sum(axis=1) > 1
            met.append((batch[rows], values[rows], games[rows]))
            slips = self._chance.random(len(games)) < _SLIPS
            batch.step(
                np.where(slips, random_actions(masks, self._chance), np.nanargmax(values, axis=1))
            )
            batch, games = batch[~batch.over()], games[~batch.over()]
        batches, values_met, games_met = zip(*met, strict=True)
        return Positions.concatenate(batches), np.concatenate(values_met), np.concatenate(games_met)

    def _solved(self, choices: Positions, games: Array, order: Array) -> Array:
        """The solver's values, for a few positions of each game or until one tells; else NaN."""
        values = np.full(choices.masks().shape, np.nan)
        for _ in range(_SOLVED_OF_A_GAME):
            rows = _first_of_each(games, order)
            verdicts = choices[rows].solve_moves(_SOLVER_BUDGET)
            is_proved = (verdicts >= 0).all(axis=1, keepdims=True)
            values[rows] = np.where(is_proved & (choices[rows].masks() != 0), verdicts, np.nan)
            done = games[rows[_gaps(values[rows]) >= SMALLEST_GAP]]
            order = order[~np.isin(order, rows) & ~np.isin(games[order], done)]
        return values

    def _puzzle(self, question: Question, values: Array) -> Puzzle:
        actions, rules = question.moves(), question.rules
        # In the order of the actions, a move's place tells its kind, and so hints at its value.
        moves: list[str] = self._chance.permutation(list(actions)).tolist()
        return {
            "prompt": question.prompt(moves),
            "board": board_text(question.observation, rules),
            "game": rules.name,
            "moves": moves,
            "values": [float(values[actions[move]]) for move in moves],
            "exact": rules.visibility != "hidden",
        }


def _gaps(values: Array) -> Array:
    """NaN for a row with no values."""
    gaps: Array = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    return gaps


def _first_of_each(games: Array, rows: Array) -> Array:
    """Of these rows, the first that each game has."""
    first: Array = rows[np.unique(games[rows], return_index=True)[1]]
    return first
