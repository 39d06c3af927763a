"""Helper threads for the vector environment.

The calling thread never waits for a helper to start: it takes whatever work is unclaimed. So
busy cores cost little, unlike with OpenMP, which also aborts in a forked child.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_helpers: list[threading.Thread] = []


def offer(jobs: list[Callable[[], None]]) -> None:
    """Hand jobs to the helpers, unless they have yet to pick up earlier ones."""
    while len(_helpers) < len(jobs):
        helper = threading.Thread(target=_serve, args=(_jobs,), name="trigon-env", daemon=True)
        helper.start()
        _helpers.append(helper)
    for job in jobs[_jobs.qsize() :]:
        _jobs.put(job)


def _serve(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


def _forget_parents_helpers() -> None:
    global _jobs
    _jobs = SimpleQueue()
    _helpers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_helpers)
