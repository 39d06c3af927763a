"""Running pieces of work on Dask distributed."""

import logging
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import distributed
from distributed.utils import silence_logging_cmgr

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_CONNECT_SECONDS = 4
_ATTEMPTS = 3


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    # Dask logs a traceback for each broken connection, which our own error names.
    with silence_logging_cmgr(logging.CRITICAL), _connect(address) as client:
        if not _threads(client, address):
            print(f"waiting for the scheduler at {address} to get a worker", file=sys.stderr)
        yield Cluster(client, address)


class Cluster:
    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client, self._address = client, address

    def map(self, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
        """The scheduler gives the pieces of a worker that dies to another."""
        client, address, pieces = self._client, self._address, iter(pieces)
        under_way: deque[tuple[Piece, Any]] = deque()
        while True:
            free = 4 * max(_threads(client, address), 2) - len(under_way)
            for piece in islice(pieces, max(free, 0)):
                under_way.append((piece, _submit(client, address, work, piece)))
            if not under_way:
                return
            yield _result(client, address, work, *under_way.popleft())


def _connect(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"cannot reach a Dask scheduler at {address}: {error}") from None


@contextmanager
def _talking_to(client: distributed.Client, address: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A client that has lost its scheduler fails in many ways.
        if isinstance(error, OSError) or client.status != "running":
            raise _lost(address) from error
        raise


def _lost(address: str) -> ConnectionError:
    return ConnectionError(f"lost the Dask scheduler at {address}")


def _threads(client: distributed.Client, address: str) -> int:
    with _talking_to(client, address):
        return int(sum(client.nthreads().values()))


def _submit(
    client: distributed.Client, address: str, work: Callable[[Piece], Result], piece: Piece
) -> Any:
    with _talking_to(client, address):
        # Inside a closure, Dask does not take a piece apart to look for futures.
        return client.submit(lambda: work(piece), pure=False)


def _result(
    client: distributed.Client,
    address: str,
    work: Callable[[Piece], Result],
    piece: Piece,
    future: Any,
) -> Result:
    for _ in range(_ATTEMPTS):
        try:
            result: Result = future.result()
        except distributed.KilledWorker:  # It was on several workers when they died.
            future = _submit(client, address, work, piece)
        except (CancelledError, distributed.client.FutureCancelledError) as error:
            raise _lost(address) from error
        except Exception as error:
            if client.status != "running":
                raise _lost(address) from error
            raise
        else:
            return result
    raise ChildProcessError(f"the workers of {address} keep dying on the same piece of work")
