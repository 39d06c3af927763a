"""The progress bar, on standard error."""

import sys
from typing import Never

from tqdm import tqdm


def progress_bar(total: int, label: str, shown: bool = True, unit: str = "deals") -> "tqdm[Never]":
    return tqdm(
        total=total,
        desc=label,
        unit=f" {unit}",
        unit_scale=True,
        leave=False,
        delay=1,
        mininterval=0.2 if sys.stderr.isatty() else 10,
        disable=not shown,
    )
