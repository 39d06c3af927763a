"""A table as Markdown, LaTeX or CSV. Whatever an agent is called, its name stays text."""

import csv
import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.summary import p_text, points, with_interval
from trigon_train.results.csv_file import as_text_cell
from trigon_train.results.tables import Table


class Column(NamedTuple):
    header: str
    shown: Callable[[Any], str]


COLUMNS = {
    "game": Column("Game", str),
    "rank": Column("Rank", str),
    "agent": Column("Agent", str),
    "wins": Column("Wins", "{:,}".format),
    "deals": Column("Deals", "{:,}".format),
    "win_rate": Column(
        "Win rate (95%)", lambda rate: with_interval(rate["value"], rate["interval"])
    ),
    "over_reference": Column("Points over {reference}", partial(points, digits=2)),
    "p": Column("p", p_text),
    "behind_best": Column("Points behind the best", partial(points, digits=2)),
    "corrected_p": Column("p, corrected", p_text),
    "cpu_seconds": Column(
        "CPU seconds a game",
        partial(np.format_float_positional, precision=2, fractional=False, trim="-"),
    ),
}

_TEXT = ("game", "agent")
_WITH_INTERVAL = ("win_rate", "over_reference", "behind_best")
# An underscore inside a word, and a less-than sign before a digit, mean nothing in Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]|&~$@]|<(?![0-9])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def as_markdown(table: Table) -> str:
    parts = [_for_markdown(table.title), _drawn(table, _for_markdown, "pipe")]
    return "\n\n".join([*parts, *map(_for_markdown, table.notes)])


def as_latex(table: Table) -> str:
    """A tabular that needs no package, with the title and the findings as comments."""
    comments = [f"% {_for_latex(line)}" for line in (table.title, *table.notes)]
    return "\n".join([*comments, _drawn(table, _for_latex, "latex_raw")])


def as_csv(table: Table) -> str:
    """Rates are fractions at full precision, and an interval is two further columns."""
    keys, text = _keys(table), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    ends = {key: ("", "_low", "_high") if key in _WITH_INTERVAL else ("",) for key in keys}
    writer.writerow([*(key + end for key in keys for end in ends[key]), "reference"])
    for row in table.rows:
        cells = [cell for key in keys for cell in _csv_cells(key, row.get(key))]
        writer.writerow([*cells, *_csv_cells("agent", table.reference)])
    return text.getvalue().removesuffix("\n")


FORMATS = {"markdown": as_markdown, "latex": as_latex, "csv": as_csv}


def _keys(table: Table) -> list[str]:
    return [key for key in COLUMNS if any(key in row for row in table.rows)]


def _drawn(table: Table, escaped: Callable[[str], str], style: str) -> str:
    keys = _keys(table)
    headers = [escaped(COLUMNS[key].header.format(reference=table.reference)) for key in keys]
    cells = [
        [escaped(COLUMNS[key].shown(row[key])) if key in row else "" for key in keys]
        for row in table.rows
    ]
    sides = ["left" if key in _TEXT else "right" for key in keys]
    return tabulate(cells, headers, style, disable_numparse=True, colalign=sides)


def _csv_cells(key: str, value: Any) -> list[Any]:
    if key in _WITH_INTERVAL:
        return [None] * 3 if value is None else [value["value"], *value["interval"]]
    return [as_text_cell(_one_line(value)) if key in _TEXT else value]


def _for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _for_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
