"""The ladder of scores, and the tasks' learning curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from trigon_agents.results.record import TRACKS
from trigon_agents.results.scale import SHIPPED_DEALS, scale_of
from trigon_agents.results.scores import Score
from trigon_env.envs.tasks import TASKS


def ladder_chart(scores: Sequence[Score]) -> Figure:
    """The overall scores with their intervals, coloured by track."""
    rows = sorted(
        (each for each in scores if each["interval"]), key=lambda each: each["score"] or 0
    )
    figure = Figure(figsize=(7, 1 + 0.36 * len(rows)), layout="constrained")
    axes, marks = figure.subplots(), {}
    for height, row in enumerate(rows):
        value, high = row["score"] or 0.0, max(row["interval"] or [0.0])
        place = TRACKS.index(row["track"])
        marks[row["track"]] = axes.errorbar(
            value, height, xerr=high - value, fmt="os^"[place], color=f"C{place}", capsize=3, ms=5
        )
        axes.annotate(f"{value:z.2f}", (high, height), (6, -3.5), textcoords="offset points")
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows], parse_math=False)
    axes.set(xlim=(-0.05, 1), xlabel="score (95%): 0 is random play, 1 is every winnable deal")
    tracks = [track for track in TRACKS if track in marks]
    axes.legend([marks[track] for track in tracks], tracks, title="track", loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.08)
    axes.grid(axis="x", alpha=0.3)
    return figure


def curves_chart(scores: Sequence[Score]) -> Figure:
    """A method has the mean and the range of its seeds; one with no curve, a level line."""
    figure = Figure(figsize=(11, 6), layout="constrained")
    lines = {}
    for task, axes in zip(TASKS, figure.subplots(2, len(TASKS) // 2).flat, strict=True):
        for place, score in enumerate(scores):
            name, played = score["name"], score["tasks"].get(task)
            if played is None:
                continue
            if curves := list(filter(None, played["curves"])):
                lines[name] = _draw_seeds(axes, task, curves, f"C{place}")
            elif played["score"] is not None:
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
    random, winnable = map(np.mean, scale_of(task, "validation", SHIPPED_DEALS))
    scores = (np.array(rates) - random) / (winnable - random)
    ends = np.nanmin(scores, axis=0), np.nanmax(scores, axis=0)
    axes.fill_between(steps, *ends, color=colour, alpha=0.2, linewidth=0)
    return axes.plot(steps, np.nanmean(scores, axis=0), color=colour, marker=".")[0]
