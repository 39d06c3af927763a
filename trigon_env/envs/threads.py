"""Helper threads for the vector environment.

The calling thread never waits for a helper to start: it takes whatever work is unclaimed. So
busy cores cost little, unlike with OpenMP, which also aborts in a forked child.
"""

import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_helpers: list[threading.Thread] = []


class SharedWork:
    """`work(start)` for each helper that comes to it before it is called off."""

    def __init__(self, work: Callable[[int], None], starts: Sequence[int]) -> None:
        self._work = work
        self._at_work = {start: threading.Lock() for start in starts}
        self._called_off = False
        self._error: BaseException | None = None

    def offer(self) -> None:
        """Hand it to the helpers, unless they have yet to pick up earlier work."""
        while len(_helpers) < len(self._at_work):
            helper = threading.Thread(target=_serve, args=(_jobs,), name="trigon-env", daemon=True)
            helper.start()
            _helpers.append(helper)
        for start in list(self._at_work)[_jobs.qsize() :]:
            _jobs.put(partial(self._help, start))

    def raise_helpers_error(self) -> None:
        if self._error is not None:
            raise self._error

    def call_off(self) -> None:
        """Once this returns, no helper is at the work and none will begin it."""
        self._called_off = True
        for lock in self._at_work.values():
            with lock:
                pass

    def _help(self, start: int) -> None:
        with self._at_work[start]:
            try:
                if not self._called_off:
                    self._work(start)
            except BaseException as error:
                self._error = error


def _serve(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


def _forget_parents_helpers() -> None:
    global _jobs
    _jobs = SimpleQueue()
    _helpers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_helpers)
