"""Per-deal results as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from trigon_env.files.atomic import atomic_file

WriteRows = Callable[[Iterable[Iterable[object]]], None]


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
