"""The published agents' win rates against their time a game."""

from collections import defaultdict
from collections.abc import Iterable

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from trigon_agents.evaluation.statistics import wilson
from trigon_agents.names import split_name
from trigon_train.results.wins import Wins


def time_chart(results: Iterable[Wins]) -> Figure:
    """For one game: a line for each agent through its budgets, with 95% intervals."""
    by_agent: dict[str, dict[str, Wins]] = defaultdict(dict)
    for wins in sorted(results, key=lambda each: len(each.won)):
        by_agent[split_name(wins.agent)[0]][wins.agent] = wins
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for agent, budgets in sorted(by_agent.items()):
        points = sorted(budgets.values(), key=lambda each: each.seconds or 0)
        seconds = [each.seconds or 0 for each in points]
        rates = [each.won.mean() for each in points]
        lows, highs = zip(*(wilson(each.won.sum(), len(each.won)) for each in points), strict=True)
        (line,) = axes.plot(seconds, rates, marker="o")
        axes.vlines(seconds, lows, highs, color=line.get_color())
        place = (seconds[0], highs[0])
        axes.annotate(agent, place, (0, 4), textcoords="offset points", color=line.get_color())
    axes.set(xscale="log", xlabel="CPU time a game", ylabel=f"{wins.rules.name} deals won")
    axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    axes.xaxis.set_major_formatter(EngFormatter("s"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    return figure
