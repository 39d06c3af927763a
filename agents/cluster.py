"""Running pieces of work on Dask distributed."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any, TypeVar

import distributed

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_CONNECT_SECONDS = 4
_ATTEMPTS = 3


def map_on_cluster(
    address: str, work: Callable[[Piece], Result], pieces: Iterator[Piece]
) -> Iterator[Result]:
    """The scheduler gives the pieces of a worker that dies to another."""
    with _connect(address) as client:
        if not client.nthreads():
            print(f"waiting for the scheduler at {address} to get a worker", file=sys.stderr)
        under_way: deque[tuple[Piece, Any]] = deque()
        while True:
            room = 4 * max(sum(client.nthreads().values()), 2) - len(under_way)
            for piece in islice(pieces, max(room, 0)):
                under_way.append((piece, _submit(client, work, piece)))
            if not under_way:
                return
            yield _result(client, address, work, *under_way.popleft())


def _connect(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _submit(client: distributed.Client, work: Callable[[Piece], Result], piece: Piece) -> Any:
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
            future = _submit(client, work, piece)
        except (CancelledError, distributed.client.FutureCancelledError) as error:
            raise ConnectionError(f"lost the Dask scheduler at {address}") from error
        else:
            return result
    raise ChildProcessError(f"the workers of {address} keep dying on the same piece of work")
