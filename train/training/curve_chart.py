"""Learning curves as a chart."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from trigon_agents.evaluation.statistics import wilson
from trigon_train.training.run_folder import CurvePoint


def curve_chart(curves: Mapping[str, Sequence[CurvePoint]]) -> Figure:
    """One line for each named run, in its 95% band."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    lines = []
    for points in curves.values():
        steps = [point.steps for point in points]
        intervals = [wilson(point.wins, point.deals) for point in points]
        (line,) = axes.plot(steps, [point.win_rate for point in points], marker=".")
        lows, highs = [low for low, _ in intervals], [high for _, high in intervals]
        axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    axes.set(xlabel="training steps", ylabel="validation deals won")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    for name in axes.legend(lines, list(curves), loc="lower right").get_texts():
        name.set_parse_math(False)
    return figure
