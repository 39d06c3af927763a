"""The report's charts, as addresses that hold the image.

Each is drawn wide and narrow, since shrinking one to a phone would shrink its text.
"""

import base64
import io
import warnings
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trigon_agents.results.evaluations import Evaluation, agents_in
from trigon_env.engine.state import Array
from trigon_train.report.names import short_names, wrapped
from trigon_train.report.runs import ReportedRun, seeds_by_config
from trigon_train.training.curve_chart import seeds_chart

_WIDE, _NARROW = 7.5, 3.3  # Inches: a printed page, and a phone.
_LINE = 0.16  # Inches.
_BLUE, _GREY = "#274b8f", "#6b7280"


def curves_image(runs: Sequence[ReportedRun], narrow: bool) -> str:
    configs = seeds_by_config(runs)
    curves, letters = {}, 30 if narrow else 72
    for name, short in short_names(configs).items():
        seeds = configs[name]
        label = short if len(seeds) == 1 else f"{short} ({len(seeds)} seeds)"
        curves[wrapped(label, letters)] = [run.curve for run in seeds]
    levels = {wrapped(label, letters): rate for label, rate in _baselines(runs).items()}
    return _address(seeds_chart(curves, _NARROW if narrow else _WIDE, levels))


def _baselines(runs: Sequence[ReportedRun]) -> dict[str, float]:
    """Where runs had different validation deals, a baseline has its rate on the most of them."""
    by_deals = sorted(runs, key=lambda run: run.curve[-1].deals)
    return {label: rate for run in by_deals for label, rate in run.baselines.items()}


def comparison_image(evaluation: Evaluation, narrow: bool) -> str:
    agents, solver = agents_in(evaluation), evaluation["solver"]
    names = list(short_names(agent["name"] for agent in agents).values())
    if solver:
        names.append("solver (ceiling)")
    labels = [wrapped(name, 32) for name in names]
    lines = np.array([label.count("\n") + 1 for label in labels])
    # On a phone a name stands above its row, since beside it there is no room for a whole word.
    heights = _LINE * lines + (0.26 if narrow else 0.1)
    rows, height = heights.cumsum() - (0.13 if narrow else heights / 2), heights.sum() + 0.8
    figure = Figure((_NARROW, 2 * height) if narrow else (_WIDE, height), layout="constrained")
    rates, differences = figure.subplots(*((2, 1) if narrow else (1, 2)), sharey=True)
    for row, agent in zip(rows, agents, strict=False):
        _draw_interval(rates, row, [agent["win_rate"]], agent["interval"], _BLUE)
        if difference := agent["difference"]:
            colour = _BLUE if difference["significant"] else _GREY
            _draw_interval(differences, row, [difference["value"]], difference["interval"], colour)
    if solver:
        _draw_interval(rates, rows[-1], solver["win_rate"], solver["interval"], "black")
    rates.set(xlabel="deals won", ylim=(heights.sum(), 0))
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    differences.axvline(0, color="black", linewidth=0.8)
    differences.set_xlabel("points over reference\n(grey: not significant)")
    differences.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
    for axes in (rates, differences):
        _name_rows(axes, rows, labels, above=narrow)
        axes.locator_params("x", nbins=4)
        axes.grid(alpha=0.3)
    return _address(figure)


def _name_rows(axes: Axes, rows: Array, labels: list[str], above: bool) -> None:
    if not above:
        axes.set_yticks(rows, labels, parse_math=False)
        return
    axes.set_yticks(rows, [""] * len(rows))
    axes.tick_params("y", length=0)
    for row, label in zip(rows, labels, strict=True):
        place, ground = axes.get_yaxis_transform(), {"color": "white", "pad": 0}
        axes.text(
            0.02, row - 0.08, label, transform=place, va="bottom", bbox=ground, parse_math=False
        )


def _draw_interval(
    axes: Axes, row: float, values: list[float], interval: list[float], colour: str
) -> None:
    axes.plot(interval, [row, row], "|-", color=colour)
    axes.plot(values, [row] * len(values), "o", color=colour)


def _address(figure: Figure) -> str:
    """The browser draws the text, so a name may be in any script that the reader has a font for."""
    svg = io.BytesIO()
    # With a fixed salt and no date, the same runs give the same page.
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "trigon"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
