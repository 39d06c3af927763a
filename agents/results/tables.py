"""Tables as plain text, Markdown, LaTeX or CSV. An agent's name stays text in each."""
# ruff: noqa: RUF001 (the letters that look like others are meant)

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tabulate import tabulate

from trigon_env.files.atomic import atomic_file

WriteRows = Callable[[Iterable[Iterable[object]]], None]
Row = dict[str, Any]  # By the keys of the columns. None, or a key that is left out, is a blank.


class Column(NamedTuple):
    header: str | None  # None for a column that only CSV has.
    shown: Callable[[Any], str] = str
    is_text: bool = False
    has_interval: bool = False  # Its cells are dicts of a `value` and an `interval`.


class Table(NamedTuple):
    title: str
    columns: Mapping[str, Column]
    rows: list[Row]
    notes: Sequence[str] = ()

    def columns_in_use(self) -> dict[str, Column]:
        used = {key for row in self.rows for key in row}
        return {key: column for key, column in self.columns.items() if key in used}

    def shown_columns(self) -> dict[str, Column]:
        filled = {key for row in self.rows for key in row if row[key] is not None}
        return {key: each for key, each in self.columns.items() if each.header and key in filled}

    def headers(self) -> list[str]:
        return [str(column.header) for column in self.shown_columns().values()]

    def cells(self) -> list[list[str]]:
        columns = self.shown_columns()
        return [
            ["" if row.get(key) is None else columns[key].shown(row[key]) for key in columns]
            for row in self.rows
        ]


def percent_range(ends: Sequence[float], digits: int = 2) -> str:
    low, high = (f"{100 * end:.{digits}f}" for end in ends)
    return f"{low}%" if low == high else f"{low} to {high}%"


def with_interval(rate: float | list[float], interval: list[float], digits: int = 2) -> str:
    """`rate` is one value, or the two ends of a range."""
    ends = rate if isinstance(rate, list) else [rate, rate]
    low, high = (f"{100 * end:.{digits}f}" for end in interval)
    return f"{percent_range(ends, digits)} ({low}-{high})"


def points(difference: Mapping[str, Any], digits: int = 3) -> str:
    value, low, high = (
        f"{100 * each:+.{digits}f}" for each in (difference["value"], *difference["interval"])
    )
    return f"{value} ({low} to {high})"


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def rate_column(header: str | None, digits: int = 2) -> Column:
    def shown(rate: Mapping[str, Any]) -> str:
        return with_interval(rate["value"], rate["interval"], digits)

    return Column(header, shown, has_interval=True)


def points_column(header: str, digits: int = 3) -> Column:
    return Column(header, lambda difference: points(difference, digits), has_interval=True)


# An underscore inside a word, and a less-than sign before a digit, mean nothing in Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]|&~$@]|<(?![0-9])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
# Each sign, and then its command in LaTeX's mathematics.
_MATHS = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu "
    "νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta "
    "ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ≤leq ≥geq ≠neq ≈approx ∼sim ≪ll ≫gg "
    "±pm ×times ·cdot ⋅cdot ÷div ∞infty ∇nabla ∂partial ∑sum ∈in √surd ∗ast ℓell →rightarrow "
    "←leftarrow ↔leftrightarrow ↑uparrow ↓downarrow ♣clubsuit ♦diamondsuit ♥heartsuit ♠spadesuit"
)
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {word[0]: f"$\\{word[1:]}$" for word in _MATHS.split()}
    | dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True))  # TeX uses these.
    | {mark: f"$^{{{digit}}}$" for mark, digit in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)}
    | {mark: f"$_{{{digit}}}$" for mark, digit in zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True)}
    | {
        "−": "$-$",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)
# Beyond what pdfLaTeX sets with no package: most Latin letters with accents, dashes and quotes.
_NEEDS_A_FONT = re.compile(r"[^ -ſȘ-ț–—‘’“”…]|[«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ]")


def as_plain_text(tables: Sequence[Table]) -> str:
    parts = []
    for table in tables:
        parts += [table.title, _drawn(table, _one_line, "simple")]
    notes = "\n".join(_one_line(note) for table in tables for note in table.notes)
    return "\n\n".join(filter(None, [*parts, notes]))


def as_markdown(tables: Sequence[Table]) -> str:
    parts = []
    for table in tables:
        parts += [_paragraph(table.title), _drawn(table, _for_markdown, "pipe")]
        parts += map(_paragraph, table.notes)
    return "\n\n".join(filter(None, parts))


def as_latex(tables: Sequence[Table]) -> str:
    """Tabulars that need no package, with the titles and the findings as comments."""
    parts = []
    for table in tables:
        drawn = _drawn(table, _for_latex, "latex_raw")
        comments = [f"% {_for_latex(line)}" for line in (table.title, *table.notes)]
        if others := "".join(dict.fromkeys(_NEEDS_A_FONT.findall(drawn.replace("\n", " ")))):
            comments.append(f"% For {others}, use XeLaTeX or LuaLaTeX with a font that has them.")
        parts.append("\n".join([*comments, drawn]))
    return "\n\n".join(parts)


def as_csv(tables: Sequence[Table]) -> str:
    """Of one table. Rates are fractions in full, and an interval is two further columns."""
    columns, text = tables[0].columns_in_use(), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    ends = {key: ("", "_low", "_high") if columns[key].has_interval else ("",) for key in columns}
    writer.writerow(key + end for key in columns for end in ends[key])
    for row in tables[0].rows:
        writer.writerow(cell for key in columns for cell in _csv_cells(columns[key], row.get(key)))
    return text.getvalue().removesuffix("\n")


FORMATS = {"markdown": as_markdown, "latex": as_latex, "csv": as_csv}


@contextmanager
def csv_rows(path: Path | None, header: Sequence[str]) -> Iterator[WriteRows | None]:
    """Streams rows to a file that appears only when it is complete."""
    if path is None:
        yield None
        return
    with atomic_file(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(header)
        yield writer.writerows
        text.detach()


def as_text_cell(text: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return (
        "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in "\t\r" else text
    )


def _drawn(table: Table, escaped: Callable[[str], str], style: str) -> str:
    headers, *cells = ([*map(escaped, line)] for line in (table.headers(), *table.cells()))
    sides = ["left" if column.is_text else "right" for column in table.shown_columns().values()]
    return tabulate(cells, headers, style, disable_numparse=True, colalign=sides)


def _csv_cells(column: Column, value: Any) -> list[Any]:
    if column.has_interval:
        return [None] * 3 if value is None else [value["value"], *value["interval"]]
    return [as_text_cell(_one_line(value)) if column.is_text and value else value]


def _for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _paragraph(text: str) -> str:
    """At the start of a line, some marks would make a heading, a list, a quotation or code."""
    return re.sub(r"^(?=[-+#>=])|^([0-9]+)(?=[.)])", r"\1\\", _for_markdown(text).lstrip())


def _for_latex(text: str) -> str:
    """Braces keep dashes apart, and keep the `\\\\` before a row from taking its `[` or `*`."""
    escaped = unicodedata.normalize("NFC", _one_line(text)).translate(_LATEX)
    return re.sub(r"(?<=-)(?=-)|^(?=\s*[\[*])", "{}", escaped)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
