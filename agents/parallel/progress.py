"""The progress bar, on standard error."""

import sys
from typing import Never

from tqdm import tqdm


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
        initial=done,
        delay=1 if on_terminal else 10,
        mininterval=0.2 if on_terminal else 10,
        disable=not shown,
    )
