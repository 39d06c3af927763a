"""How fast puzzles are made, and what cheap tricks earn on them."""

import time
from collections.abc import Sequence

import numpy as np
from tabulate import tabulate

from trigon_agents.loading import load
from trigon_agents.puzzles import Puzzle, puzzles
from trigon_agents.results.statistics import mean_and_interval
from trigon_env.formats.deal_files import read_board
from trigon_env.notation import parse_action
from trigon_env.rules import get_rules


def trick_rewards(some: Sequence[Puzzle]) -> dict[str, list[float]]:
    """For each trick, the value that it earns on each puzzle. `best` is the most there is."""
    earned = [_earned(puzzle) for puzzle in some]
    return {trick: [each[trick] for each in earned] for trick in earned[0]}


def _earned(puzzle: Puzzle) -> dict[str, float]:
    moves, values = puzzle["moves"], np.array(puzzle["values"])

    def preferring(ending: str) -> float:
        """A trick picks at random among the moves that it likes, or else among all."""
        liked = np.array([move.endswith(ending) for move in moves])
        return float(values[liked].mean() if liked.any() else values.mean())

    return {
        "first": values[0],
        "last": values[-1],
        "draw": preferring("draw"),
        "bank": preferring(">F"),
        "random": values.mean(),
        "heuristic": values[_heuristics_choice(puzzle)],
        "best": values.max(),
    }


def _heuristics_choice(puzzle: Puzzle) -> int:
    rules = get_rules(puzzle["game"])
    actions = [parse_action(rules, move) for move in puzzle["moves"]]
    masks = np.isin(np.arange(rules.action_count), actions)[None]
    observations = read_board(puzzle["board"], rules)[None]
    return actions.index(load("heuristic", rules).act(observations, masks)[0])


def puzzles_table(games: Sequence[str], count: int, split: str, seed: int) -> str:
    rows, widest = [], 0.0
    for game in games:
        puzzles(game, 1, split, seed)  # So that compiling is not timed.
        started = time.process_time()
        some = puzzles(game, count, split, seed)
        row = {"game": game, "a CPU minute": f"{60 * count / (time.process_time() - started):,.0f}"}
        for trick, rewards in trick_rewards(some).items():
            mean, (_, high) = mean_and_interval(rewards)
            row[trick], widest = f"{mean:.2f}", max(widest, high - mean)
        rows.append(row)
    return (
        f"{tabulate(rows, 'keys', 'github', disable_numparse=True)}\n\nMean values on {count:,} "
        f"{split} puzzles a game. No 95% interval is wider than ±{widest:.3f}."
    )
