"""Whether `expert` wins as often as it says that it will."""

from functools import partial
from itertools import pairwise

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.statistics import wilson
from trigon_agents.evaluation.summary import with_interval
from trigon_agents.evaluation.workers import Workers
from trigon_agents.expert.agent import ExpertAgent
from trigon_agents.playing_out import playouts
from trigon_env.engine.state import Array
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import Rules

_MOST_STEPS = 30  # A deal is judged after its number modulo this many of the agent's moves.
_LARGEST_PIECE = 64
_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def estimates_and_wins(
    rules: Rules, deals: Deals, budget: int | None, workers: Workers, *, of_actions: bool = False
) -> Array:
    """Two rows: the estimate in one position of each game that got that far, and its result.

    With `of_actions` it is the value of a random action there, which the game then takes.
    """
    pieces = []
    with progress_bar(deals.count, "calibrating") as bar:
        work = partial(_judge, rules, budget, of_actions)
        for count, piece in workers.map(work, deals.pieces(_LARGEST_PIECE)):
            pieces.append(piece)
            bar.update(count)
    return np.hstack(pieces)


def calibration_table(estimates: Array, won: Array) -> str:
    bins = np.digitize(estimates, _EDGES[1:-1])
    groups = {
        f"{low:.0%} to {high:.0%}": bins == number
        for number, (low, high) in enumerate(pairwise(_EDGES))
    }
    rows = []
    for name, chosen in (groups | {"all": bins >= 0}).items():
        if count := int(chosen.sum()):
            wins = int(won[chosen].sum())
            result = with_interval(wins / count, wilson(wins, count), 0)
            rows.append([name, f"{count:,}", f"{estimates[chosen].mean():.0%}", result])
    headers = ["Estimate", "Positions", "Mean estimate", "Won (95%)"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _judge(rules: Rules, budget: int | None, of_actions: bool, deals: Deals) -> tuple[int, Array]:
    agent = ExpertAgent(rules, 0, budget)
    envs = TrigonVectorEnv(deals.count, rules, mode=agent.mode)
    envs.reset(options=deals.reset_options())
    dealt, judged = envs.positions(), []
    for row, number in enumerate(deals.numbers()):
        game = dealt[[row]]
        for _ in range(number % _MOST_STEPS):
            game.step(agent.act(game.observations(), game.masks()))
        if game.over()[0]:
            continue
        if of_actions:
            action = np.random.default_rng(number).choice(np.flatnonzero(game.masks()))
            estimate = agent.values(game.observations(), game.masks())[0, action]
            game.step([action])
        else:
            estimate = agent.chances(game.observations())[0]
        judged.append([estimate, playouts(game, agent)[0]])
    return deals.count, np.reshape(judged, (-1, 2)).T
