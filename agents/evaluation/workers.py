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

_WORTH_STARTING_PROCESSES = 2.0  # Seconds of work done here first; a short job needs no pool.
_WORTH_SHARING = 8.0  # Seconds of work left, unless workers were asked for: each may import torch.
_LOOK_AHEAD = 32  # Pieces, to tell how much is left.
_POOL_RESTARTS = 3  # In a row, with no result between them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Crew(Protocol):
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
        with self.crew(long=long) as crew:
            yield from crew.map(work, pieces)

    @contextmanager
    def crew(self, *, long: bool = False) -> Iterator[Crew]:
        """The same processes for several maps, one after another. `long` starts them at once."""
        if self.cluster is not None:
            from trigon_agents.evaluation.cluster import connected

            with connected(self.cluster) as cluster:
                yield cluster
            return
        local = _LocalCrew(self.count, long)
        try:
            yield local
            local.dismiss()
        finally:
            local.stop()


class _LocalCrew:
    """Works in this process until the job proves long enough to be worth starting others."""

    def __init__(self, count: int | None, long: bool) -> None:
        # A daemon, such as a worker of a `multiprocessing.Pool`, may start no process.
        self._count: int = 1 if current_process().daemon else count or loky.cpu_count()
        self._seconds_first = 0.0 if long else _WORTH_STARTING_PROCESSES
        self._seconds_left_needed = 0.0 if long or count else _WORTH_SHARING
        self._pool: Any = None
        self._pool_size = 0
        self._is_busy = False

    def map(self, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
        pieces, last_took = iter(pieces), 0.0
        ahead: deque[Piece] = deque()
        while True:
            ahead.extend(islice(pieces, max(self._count, _LOOK_AHEAD) - len(ahead)))
            if not ahead:
                return
            # No more processes than pieces, since each costs memory and time to start.
            count = min(self._count, len(ahead))
            if count > 1 and (self._pool or self._worth_starting(len(ahead), last_took)):
                yield from self._on_processes(count, work, chain(ahead, pieces))
                return
            started = time.monotonic()
            result = work(ahead.popleft())
            last_took = time.monotonic() - started
            self._seconds_first -= last_took
            yield result

    def dismiss(self) -> None:
        """Idle workers leave by themselves, which needs neither psutil nor pgrep."""
        if self._pool and not self._is_busy:
            self._pool.shutdown()
            self._pool = None

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool, self._pool_size = None, 0

    def _worth_starting(self, pieces_ahead: int, last_took: float) -> bool:
        much_left = pieces_ahead * last_took >= self._seconds_left_needed
        return self._seconds_first <= 0 and (much_left or pieces_ahead >= _LOOK_AHEAD)

    def _on_processes(
        self, count: int, work: Callable[[Piece], Result], pieces: Iterator[Piece]
    ) -> Iterator[Result]:
        unfinished: deque[Piece] = deque()
        deaths = 0
        while deaths <= _POOL_RESTARTS:
            pool = self._pool_of(count)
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
                    deaths, self._is_busy = 0, bool(futures)
                    yield result
            except loky.BrokenProcessPool:
                deaths += 1
                self.stop()
        raise ChildProcessError("the worker processes keep dying; --workers 1 may show why")

    def _pool_of(self, count: int) -> Any:
        if self._pool_size < count:
            self.stop()
            self._pool_size = count
            self._pool = loky.ProcessPoolExecutor(
                count, env=_ONE_THREAD, initializer=_prepare_worker, initargs=(os.getpid(),)
            )
        return self._pool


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
