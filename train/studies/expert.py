"""The studies of `expert`: Vegas, its estimates, and its strength against time."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import pairwise, product

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from tabulate import tabulate

from trigon_agents.evaluation.loop import play_deals
from trigon_agents.evaluation.playouts import playouts
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.workers import Workers
from trigon_agents.expert.agent import VEGAS, ExpertAgent
from trigon_agents.loading import load
from trigon_agents.names import split_name
from trigon_agents.results.deals import Deals
from trigon_agents.results.record import Outcomes, Record, Result
from trigon_agents.results.statistics import (
    mean_and_interval,
    wilson,
)
from trigon_agents.results.tables import with_interval
from trigon_env.engine.state import Array
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import Rules

_STAKE, _FOR_A_CARD = 52, 5  # Dollars.
_PLAYED_AT_ONCE = 250
_MOST_STEPS = 30  # A deal is judged after its number modulo this many of the agent's moves.
_JUDGED_AT_ONCE = 64
_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def vegas_table(deals: Deals, budget: int, workers: Workers) -> str:
    rows = []
    with workers.pool() as pool, progress_bar(2 * len(VEGAS) * deals.count, "playing") as bar:
        for rules, agent in product(VEGAS, (f"expert,budget={budget}", "heuristic")):
            pieces = []
            for piece in pool.map(partial(_play, rules, agent), deals.parts(_PLAYED_AT_ONCE)):
                pieces.append(piece)
                bar.update(len(piece.won))
            outcomes, name = _joined(pieces), split_name(agent)[0]
            rows.append([rules.name, name, _win_rate(outcomes.won), _dollars(outcomes.banked)])
    headers = ["Game", "Agent", "Wins (95%)", "Dollars a deal (95%)"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _play(rules: Rules, agent: str, deals: Deals) -> Outcomes:
    return play_deals(load(agent, rules), agent, rules, deals)


def _joined(pieces: Iterable[Outcomes]) -> Outcomes:
    return Outcomes(*map(np.concatenate, zip(*pieces, strict=True)))


def _win_rate(won: Array) -> str:
    return with_interval(won.mean(), wilson(won.sum(), len(won)), 1)


def _dollars(banked: Array) -> str:
    mean, (low, high) = mean_and_interval((_FOR_A_CARD * banked - _STAKE).tolist())
    return f"{mean:+.2f} ({low:+.2f} to {high:+.2f})"


def estimates_and_wins(
    rules: Rules, deals: Deals, budget: int | None, workers: Workers, *, of_actions: bool = False
) -> Array:
    """Two rows: the estimate in one position of each game that got that far, and its result.

    With `of_actions` it is the value of a random action there, which the game then takes.
    """
    pieces = []
    with progress_bar(deals.count, "calibrating") as bar:
        work = partial(_judge, rules, budget, of_actions)
        for count, piece in workers.map(work, deals.pieces(_JUDGED_AT_ONCE)):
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


def time_chart(results: Iterable[Result]) -> Figure:
    """For one game: a line for each agent through its budgets, with 95% intervals."""
    by_agent: dict[str, dict[str, Record]] = defaultdict(dict)
    for result in sorted(results, key=lambda each: len(each.records[0].deals)):
        by_agent[split_name(result.name)[0]][result.name] = record = result.records[0]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for agent, budgets in sorted(by_agent.items()):
        points = sorted(budgets.values(), key=lambda each: each.seconds or 0)
        seconds = [each.seconds or 0 for each in points]
        rates = [each.rate for each in points]
        lows, highs = zip(*(wilson(each.wins, len(each.deals)) for each in points), strict=True)
        (line,) = axes.plot(seconds, rates, marker="o")
        axes.vlines(seconds, lows, highs, color=line.get_color())
        place = (seconds[0], highs[0])
        axes.annotate(agent, place, (0, 4), textcoords="offset points", color=line.get_color())
    axes.set(xscale="log", xlabel="CPU time a game", ylabel=f"{record.game.name} deals won")
    axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    axes.xaxis.set_major_formatter(EngFormatter("s"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    return figure
