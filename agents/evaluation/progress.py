"""The progress bar, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Never

from tqdm import tqdm

_FOLLOWED: ContextVar["tqdm[Never] | None"] = ContextVar("followed", default=None)


def progress_bar(
    total: int, label: str, shown: bool = True, unit: str = "deals", done: int = 0
) -> "tqdm[Never]":
    """In a log file it appears only for long work, and seldom."""
    on_terminal = sys.stderr.isatty()
    return tqdm(
        total=total,
        desc=label,
        unit=f" {unit}",
        unit_scale=True,
        leave=False,
        miniters=1,
        initial=done,
        delay=1 if on_terminal else 10,
        mininterval=0.2 if on_terminal else 10,
        disable=not shown,
    )


@contextmanager
def following(total: int, label: str, shown: bool, unit: str) -> Iterator[Callable[[int], None]]:
    """A bar for large pieces of work. Call the result with the size of each that ends.

    A piece that runs in this thread also moves it meanwhile, through `advance`.
    """
    done = 0

    def piece_ended(size: int) -> None:
        nonlocal done
        done += size
        bar.update(done - bar.n)

    with progress_bar(total, label, shown, unit) as bar:
        token = _FOLLOWED.set(bar)
        try:
            yield piece_ended
        finally:
            _FOLLOWED.reset(token)


def advance(count: int) -> None:
    if (bar := _FOLLOWED.get()) is not None:
        bar.update(count)
