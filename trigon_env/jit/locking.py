"""One process at a time adds to a folder of the cache.

Numba reads a kernel's index, takes the next free file name, and writes both. Two processes that do
so at once can pair one signature with the other's code, which then runs with no error.

Numba saves after the event `numba:compile` ends, and before the `numba:compiler_lock` around it
does. The lock is held between those two, so no process waits while another compiles.
"""

import threading
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock
from numba.core import event

_folders: dict[object, Path] = {}


def lock_of(folder: Path) -> BaseFileLock:
    return FileLock(folder / "lock")


def lock_while_saving(dispatcher: object, folder: Path) -> None:
    _folders[dispatcher] = folder


class _Thread(threading.local):
    depth = 0
    """How many times over it holds Numba's compiler lock."""

    def __init__(self) -> None:
        self.locks_by_depth: dict[int, BaseFileLock] = {}


_thread = _Thread()


class _Compiled(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        pass

    def on_end(self, ended: Any) -> None:
        if folder := _folders.get(ended.data["dispatcher"]):
            lock = _thread.locks_by_depth[_thread.depth] = lock_of(folder)
            lock.acquire()


class _Saved(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        _thread.depth += 1

    def on_end(self, ended: Any) -> None:
        _thread.depth -= 1
        if lock := _thread.locks_by_depth.pop(_thread.depth + 1, None):
            lock.release()


event.register("numba:compile", _Compiled())
event.register("numba:compiler_lock", _Saved())
