"""The study of the rules as a chart."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trigon_env.rules import GAMES
from trigon_train.studies.rules import BASE, Measured

_MARKS = {"random": ("x", "#555555"), "greedy": ("s", "#e69f00"), "heuristic": ("o", "#0b4f8a")}


def rules_chart(measured: Mapping[str, Measured]) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    # A gap sets the changed rules apart from the named games.
    heights = [-row - 0.8 * (name not in GAMES) for row, name in enumerate(measured)]
    evaluations = [each.evaluation for each in measured.values()]
    proved, at_most = zip(*(each.solver["win_rate"] for each in measured.values()), strict=True)
    axes.barh(heights, at_most, color="#e3e3e3", label="unknown")
    axes.barh(heights, proved, color="#a9d3ee", label="winnable")
    for place, agent in enumerate(evaluations[0]["agents"]):
        marker, colour = _MARKS[agent["name"]]
        rates = [each["agents"][place]["win_rate"] for each in evaluations]
        axes.scatter(rates, heights, 26, colour, marker=marker, label=agent["name"], zorder=3)
    axes.set_yticks(heights, [name.replace(",", ", ") for name in measured])
    axes.set(xlim=(0, 1), xlabel=f"share of the same {len(measured[BASE].verdicts):,} deals")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.02)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure
