"""Running pieces of work here, on the local cores or on a Dask cluster, with results in order."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

import loky

from trigon_env.checks import whole_number

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_WORTH_STARTING_PROCESSES = 2.0  # Seconds of work done here first; a short job needs no pool.
_POOL_RESTARTS = 3
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Workers:
    """`count` local processes, by default one a core; or the Dask scheduler at `cluster`."""

    count: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.count is not None:
            whole_number("workers", self.count, 1, 1024)
            if self.cluster is not None:
                raise ValueError("give a number of local workers or a cluster, not both")

    def map(
        self, work: Callable[[Piece], Result], pieces: Iterable[Piece], *, long: bool = False
    ) -> Iterator[Result]:
        """Only a few pieces are under way at once, so memory stays flat however many there are."""
        pieces = iter(pieces)
        if self.cluster is not None:
            from trigon_agents.cluster import map_on_cluster

            yield from map_on_cluster(self.cluster, work, pieces)
            return
        count = self.count or loky.cpu_count()
        if count == 1:
            yield from map(work, pieces)
            return
        deadline = time.monotonic() + (0 if long else _WORTH_STARTING_PROCESSES)
        for piece in pieces:
            if time.monotonic() >= deadline:
                yield from _map_on_processes(count, work, chain([piece], pieces))
                return
            yield work(piece)


def _map_on_processes(
    count: int, work: Callable[[Piece], Result], pieces: Iterator[Piece]
) -> Iterator[Result]:
    unfinished: deque[Piece] = deque()
    for _ in range(_POOL_RESTARTS + 1):
        pool = loky.ProcessPoolExecutor(count, env=_ONE_THREAD, initializer=_end_with_parent)
        try:
            futures: deque[Any] = deque(pool.submit(work, piece) for piece in unfinished)
            while True:
                for piece in islice(pieces, 4 * count - len(futures)):
                    unfinished.append(piece)
                    futures.append(pool.submit(work, piece))
                if not futures:
                    return
                result = futures.popleft().result()
                unfinished.popleft()
                yield result
        except loky.BrokenProcessPool:
            continue
        finally:
            pool.shutdown(kill_workers=True)
    raise ChildProcessError("the worker processes keep dying; --workers 1 may show why")


def _end_with_parent() -> None:
    """The parent ends its workers on Ctrl-C; if it is killed outright, they end themselves."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
