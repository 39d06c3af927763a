"""Running pieces of work here, on the local cores or on a Dask cluster, with results in order."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import loky
from tqdm import tqdm

from trigon_env.checks import whole_number

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_WORTH_STARTING_PROCESSES = 2.0  # Seconds of work done here first; a short job needs no pool.
_POOL_RESTARTS = 3  # In a row, with no result between them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Workers:
    """`count` local processes, by default one a core; or the Dask scheduler at `cluster`."""

    count: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.cluster is not None and not self.cluster.strip():
            raise ValueError("the address of the cluster is empty")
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
            from trigon_agents.parallel.cluster import map_on_cluster

            yield from map_on_cluster(self.cluster, work, pieces)
            return
        # No more processes than pieces, since each costs memory and time to start.
        first_pieces = list(islice(pieces, self.count or loky.cpu_count()))
        count, pieces = len(first_pieces), chain(first_pieces, pieces)
        if count <= 1:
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
    deaths = 0
    while deaths <= _POOL_RESTARTS:
        pool = loky.ProcessPoolExecutor(
            count, env=_ONE_THREAD, initializer=_prepare_worker, initargs=(os.getpid(),)
        )
        try:
            futures: deque[Any] = deque(_submit(pool, work, piece) for piece in unfinished)
            while True:
                for piece in islice(pieces, 4 * count - len(futures)):
                    unfinished.append(piece)
                    futures.append(_submit(pool, work, piece))
                if not futures:
                    return
                result = futures.popleft().result()
                unfinished.popleft()
                deaths = 0
                yield result
        except loky.BrokenProcessPool:
            deaths += 1
        finally:
            pool.shutdown(kill_workers=True)
    raise ChildProcessError("the worker processes keep dying; --workers 1 may show why")


def _submit(pool: Any, work: Callable[[Piece], Result], piece: Piece) -> Any:
    """A worker that this starts inherits the block, so Ctrl-C cannot break into its imports."""
    if sys.platform == "win32":
        return pool.submit(work, piece)
    resource_tracker.ensure_running()  # Started by the pool instead, it would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.submit(work, piece)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare_worker(parent: int) -> None:
    # What a user's agent prints must not spoil the command's own output.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which a killed worker would leak.
    # The parent ends its workers on Ctrl-C; if it is killed outright, they end themselves.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
