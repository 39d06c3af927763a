"""Running pieces of work here, on the local cores or on a Dask cluster, with results in order."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from multiprocessing import current_process, resource_tracker
from typing import Any, Protocol, TypeVar

import loky
from tqdm import tqdm

from trigon_env.checks import whole_number

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_SECONDS_TO_START = 3.0  # About what processes need to import the libraries and load the kernels.
_POOL_RESTARTS = 3  # In a row, with no result between them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Pool(Protocol):
    def map(self, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
        """Only a few pieces are under way at once, so memory stays flat however many there are."""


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
        with self.pool(long=long) as pool:
            yield from pool.map(work, pieces)

    @contextmanager
    def pool(self, *, long: bool = False) -> Iterator[Pool]:
        """The same processes for several maps, one after another. `long` starts them at once."""
        if self.cluster is not None:
            from trigon_agents.evaluation.cluster import connected

            with connected(self.cluster) as cluster:
                yield cluster
            return
        # A daemon, such as a worker of a `multiprocessing.Pool`, may start no process.
        count = 1 if current_process().daemon else self.count or loky.cpu_count()
        local = _LocalPool(count, time.monotonic() + (0 if long else _SECONDS_TO_START))
        try:
            yield local
            local.dismiss()
        finally:
            local.stop()


class _LocalPool:
    """Works in this process until `share_from`, so that a short job starts no other.

    The processes are those of loky, joblib's pool. `joblib.Parallel` itself would keep all results
    that wait for a slow piece, and use one pool for the whole program, with its stale imports.
    """

    def __init__(self, count: int, share_from: float) -> None:
        self._count, self._share_from = count, share_from
        self._executor: Any = None
        self._size, self._is_busy = 0, False

    def map(self, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
        pieces = iter(pieces)
        while time.monotonic() < self._share_from and (first := list(islice(pieces, 1))):
            yield work(*first)
        # No more processes than pieces, since each costs memory and time to start.
        ahead = list(islice(pieces, self._count))
        if len(ahead) > 1:
            yield from self._on_processes(len(ahead), work, chain(ahead, pieces))
        else:
            yield from map(work, chain(ahead, pieces))

    def dismiss(self) -> None:
        """Idle workers leave by themselves, which needs neither psutil nor pgrep."""
        if self._executor and not self._is_busy:
            self._executor.shutdown()
            self._executor = None

    def stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor, self._size = None, 0

    def _on_processes(
        self, count: int, work: Callable[[Piece], Result], pieces: Iterator[Piece]
    ) -> Iterator[Result]:
        unfinished: deque[Piece] = deque()
        deaths = 0
        while deaths <= _POOL_RESTARTS:
            executor = self._executor_of(count)
            try:
                futures = deque(_submit(executor, work, piece) for piece in unfinished)
                while True:
                    for piece in islice(pieces, 4 * count - len(futures)):
                        unfinished.append(piece)
                        futures.append(_submit(executor, work, piece))
                    if not futures:
                        return
                    result = futures.popleft().result()
                    unfinished.popleft()
                    deaths, self._is_busy = 0, bool(futures)
                    yield result
            except loky.BrokenProcessPool:
                deaths += 1
                self.stop()
        raise ChildProcessError("the worker processes keep dying; --workers 1 may show why")

    def _executor_of(self, count: int) -> Any:
        if self._size < count:
            self.stop()
            self._size = count
            self._executor = loky.ProcessPoolExecutor(
                count, env=_ONE_THREAD, initializer=_prepare_worker, initargs=(os.getpid(),)
            )
        return self._executor


def _submit(executor: Any, work: Callable[[Piece], Result], piece: Piece) -> Any:
    """A worker that this starts inherits the block, so Ctrl-C cannot break into its imports."""
    if sys.platform == "win32":
        return executor.submit(work, piece)
    resource_tracker.ensure_running()  # Started by the pool instead, it would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return executor.submit(work, piece)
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
    """Also once this worker is dismissed, so that no thread of a user's agent holds it up."""
    lives = _watch(parent)
    while lives() and threading.main_thread().is_alive():
        time.sleep(0.1)
    with suppress(OSError, ValueError):
        sys.stderr.flush()
    os._exit(0 if lives() else 1)


def _watch(parent: int) -> Callable[[], bool]:
    if sys.platform != "win32":
        return lambda: os.getppid() == parent
    import psutil  # On Windows an orphan goes on naming its dead parent.

    try:
        return psutil.Process(parent).is_running
    except psutil.NoSuchProcess:
        return lambda: False
