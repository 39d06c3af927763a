"""The tasks' learning curves, one panel a task."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from trigon_agents.scores.results import Score, normalised
from trigon_env.envs.tasks import TASKS


def curves_chart(results: Mapping[str, Score]) -> Figure:
    """A method has the mean and the range of its seeds; one with no curve, a level line."""
    figure = Figure(figsize=(11, 6), layout="constrained")
    lines = {}
    for task, axes in zip(TASKS, figure.subplots(2, len(TASKS) // 2).flat, strict=True):
        for place, (name, result) in enumerate(results.items()):
            if (played := result["tasks"].get(task)) is None:
                continue
            if curves := list(filter(None, played["curves"])):
                lines[name] = _draw_seeds(axes, task, curves, f"C{place}")
            else:
                level = axes.axhline(played["score"], color=f"C{place}", linestyle="--", lw=1)
                lines.setdefault(name, level)
        axes.set_title(task, fontsize=10)
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.locator_params("x", nbins=4)
        axes.grid(alpha=0.3)
    figure.supylabel("score: 0 is random play, 1 is every winnable deal", fontsize=10)
    legend = figure.legend(
        list(lines.values()),
        list(lines),
        title="Curves: validation deals against training steps. Dashes: a score with no curve.",
        loc="outside lower center",
        ncols=min(len(lines), 4) or 1,
        frameon=False,
    )
    for label in legend.get_texts():
        label.set_parse_math(False)
    return figure


def _draw_seeds(axes: Axes, task: str, curves: Sequence[list[list[float]]], colour: str) -> Any:
    """Each step counts the seeds whose curves cover it."""
    steps = sorted({point[0] for curve in curves for point in curve})
    points = map(np.array, curves)
    rates = [np.interp(steps, xy[:, 0], xy[:, 1], left=np.nan, right=np.nan) for xy in points]
    scores = normalised(task, rates)
    ends = np.nanmin(scores, axis=0), np.nanmax(scores, axis=0)
    axes.fill_between(steps, *ends, color=colour, alpha=0.2, linewidth=0)
    return axes.plot(steps, np.nanmean(scores, axis=0), color=colour, marker=".")[0]
