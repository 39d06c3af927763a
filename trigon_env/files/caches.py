"""Folders of work that can be done again: where they lie, and how long they stay."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

UNUSED_DAYS = 30


def user_cache(name: str) -> Path:
    """Raises RuntimeError for a user with no home."""
    return platformdirs.user_cache_path(name, appauthor=False).expanduser().absolute()


def mark_as_used(folder: Path) -> None:
    os.utime(folder)


def remove_unused(root: Path, pattern: str) -> None:
    """Removes the folders that match a glob pattern, and were not changed or marked of late."""
    oldest = time.time() - UNUSED_DAYS * 24 * 3600
    for folder in root.glob(pattern):
        with suppress(OSError):  # Another process may be removing it too.
            if folder.stat().st_mtime < oldest:
                shutil.rmtree(folder)  # It refuses a file or a link.
