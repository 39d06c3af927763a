"""The report's charts, as addresses that hold the image."""

import base64
import io
import warnings
from collections.abc import Sequence

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trigon_agents.evaluation.results import REFERENCE, Evaluation
from trigon_agents.evaluation.summary import shown_agents
from trigon_train.report.runs import ReportedRun
from trigon_train.training.curve_chart import curve_chart

_LONGEST_LABEL = 32
_BLUE, _GREY = "#274b8f", "#6b7280"


def curves_image(runs: Sequence[ReportedRun]) -> str:
    labels = _labels([run.name for run in runs])
    return _address(curve_chart(dict(zip(labels, (run.curve for run in runs), strict=True))))


def comparison_image(evaluation: Evaluation) -> str:
    agents, solver = shown_agents(evaluation), evaluation["solver"]
    figure = Figure(figsize=(10, 1.2 + 0.35 * len(agents)), layout="constrained")
    rates, differences = figure.subplots(1, 2, sharey=True)
    for row, agent in enumerate(agents):
        _draw_interval(rates, row, [agent["win_rate"]], agent["interval"], _BLUE)
        if difference := agent["difference"]:
            colour = _BLUE if difference["significant"] else _GREY
            _draw_interval(differences, row, [difference["value"]], difference["interval"], colour)
    _draw_interval(rates, len(agents), solver["win_rate"], solver["interval"], "black")
    labels = _labels([*(agent["name"] for agent in agents), "solver (ceiling)"])
    rates.set_yticks(range(len(labels)), labels, parse_math=False)
    rates.set(xlabel="deals won", ylim=(len(agents) + 0.5, -0.5))
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    differences.axvline(0, color="black", linewidth=0.8)
    differences.set_xlabel(f"points over {REFERENCE}, paired (grey: not significant)")
    differences.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
    for axes in (rates, differences):
        axes.grid(alpha=0.3)
    return _address(figure)


def _draw_interval(
    axes: Axes, row: int, values: list[float], interval: list[float], colour: str
) -> None:
    axes.plot(interval, [row, row], "|-", color=colour)
    axes.plot(values, [row] * len(values), "o", color=colour)


def _labels(names: list[str]) -> list[str]:
    """The ends of long paths, which would leave no room for the chart; numbered if alike."""
    ends = [name if len(name) <= _LONGEST_LABEL else f"…{name[-_LONGEST_LABEL:]}" for name in names]
    return [f"{end} ({row})" if ends.count(end) > 1 else end for row, end in enumerate(ends, 1)]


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
