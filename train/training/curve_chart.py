"""Learning curves as a chart."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from trigon_agents.results.statistics import wilson
from trigon_train.training.run_folder import CurvePoint

Curve = Sequence[CurvePoint]

_MARKERS = "os^Dv*X"
_DASHES = ("-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (10, 4)))
_INCHES_PER_LINE = 0.17


def seeds_chart(
    configs: Mapping[str, Sequence[Curve]],
    width: float,
    baselines: Mapping[str, float] | None = None,
) -> Figure:
    """One line and band for the seeds of each config, and a level line for each baseline."""
    levels = sorted((baselines or {}).items(), key=lambda level: -level[1])
    labels = [*configs, *(f"{name}: {rate:.1%}" for name, rate in levels)]
    legend_height = _INCHES_PER_LINE * sum(name.count("\n") + 1.4 for name in labels)
    figure = Figure(figsize=(width, 2 + width / 4 + legend_height), layout="constrained")
    axes = figure.subplots()
    few = mpl.colormaps["tab10"]
    colours = few if len(configs) <= few.N else mpl.colormaps["turbo"].resampled(len(configs))
    lines = []
    for index, (seeds, marker) in enumerate(zip(configs.values(), cycle(_MARKERS))):
        steps, rates, lows, highs = np.reshape(band(seeds), (-1, 4)).T
        lines += axes.plot(steps, rates, color=colours(index), marker=marker, markersize=4)
        axes.fill_between(steps, lows, highs, color=colours(index), alpha=0.15, linewidth=0)
        if len(steps) == 1:  # Its band has no width.
            axes.vlines(steps, lows, highs, color=colours(index), alpha=0.15, linewidth=12)
    for (_, rate), dashes in zip(levels, cycle(_DASHES)):
        lines.append(axes.axhline(rate, color="0.25", linestyle=dashes, linewidth=1))
    axes.set(xlabel="training steps", ylabel="validation deals won")
    # Left to itself, Matplotlib would spread a lone point over fractions of a step.
    most_steps = max(axes.dataLim.x1, 1)
    axes.set_xlim(-0.04 * most_steps, 1.04 * most_steps)
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params("x", nbins=round(width), integer=True)
    axes.grid(alpha=0.3)
    legend = figure.legend(lines, labels, loc="outside lower center", frameon=False)
    for name in legend.get_texts():
        name.set_parse_math(False)
    return figure


def band(seeds: Sequence[Curve]) -> list[tuple[float, ...]]:
    """Rows of steps, win rate, low and high.

    One run has its 95% interval. Several have the mean and the range of those that got so far.
    """
    if len(seeds) == 1:
        return [(each.steps, each.win_rate, *wilson(each.wins, each.deals)) for each in seeds[0]]
    rows: list[tuple[float, ...]] = []
    for steps in sorted({point.steps for curve in seeds for point in curve}):
        rates = [_rate_at(steps, curve) for curve in seeds if curve and curve[-1].steps >= steps]
        rows.append((steps, sum(rates) / len(rates), min(rates), max(rates)))
    return rows


def _rate_at(steps: int, curve: Curve) -> float:
    return float(
        np.interp(steps, [each.steps for each in curve], [each.win_rate for each in curve])
    )
