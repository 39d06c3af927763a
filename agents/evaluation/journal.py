"""Finished pieces of work, kept on disk so that an interrupted command goes on from them."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import tee
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import trigon_env
from trigon_agents.evaluation.workers import Pool
from trigon_agents.results.deals import Deals
from trigon_env.engine.state import Array
from trigon_env.files.atomic import atomic_file
from trigon_env.files.caches import remove_unused, user_cache

Piece = TypeVar("Piece")
Arrays = tuple[Array, ...]

FOLDER_VARIABLE = "TRIGON_UNFINISHED"

_KEPT = "What was finished is kept, but for the games of your own code: the same command goes on."


class Journal:
    """One file a piece. Only the code that wrote it ever reads it, so it needs no version."""

    def __init__(self, folder: Path | None = None) -> None:
        self._keeps = folder is not None
        self._folder = folder or Path()
        self._said: set[str] = set()

    @classmethod
    @contextmanager
    def of(cls, *settings: object, fresh: bool = False) -> Iterator["Journal"]:
        """The journal of the command with these settings. It goes once the block ends well."""
        root = _root()
        remove_unused(root, "work-" + "[0-9a-f]" * 32)
        folder = root / f"work-{_digest(*settings, _own_code())}"
        if fresh:
            shutil.rmtree(folder, ignore_errors=True)
        try:
            yield cls(folder)
        except (KeyboardInterrupt, SystemExit):
            if folder.exists():
                print(f"\n{_KEPT}", file=sys.stderr)
            raise
        shutil.rmtree(folder, ignore_errors=True)

    def map(
        self,
        pool: Pool,
        work: Callable[[Piece], Arrays],
        pieces: Iterable[Piece],
        key_of: Callable[[Piece], Iterable[object] | None] = lambda piece: [piece],
    ) -> Iterator[tuple[Piece, Arrays]]:
        """Each piece with its result, in order.

        `key_of` gives what the settings leave open, or None for a piece that must not be kept.
        """

        def marked(piece: Piece) -> tuple[Piece, Path | None, bool]:
            if not self._keeps or (key := key_of(piece)) is None:
                return piece, None, False
            file = self._folder / f"{_digest(*key)}.npz"
            return piece, file, _read(file) is not None

        in_order, ahead = tee(map(marked, pieces))
        new_results = pool.map(work, (piece for piece, _, kept in ahead if not kept))
        for piece, file, kept in in_order:
            if file and kept:
                self._say_once("Going on from an interrupted run; --fresh starts again.")
                yield piece, _read(file) or work(piece)  # Its twin may just have cleared up.
                continue
            arrays = next(new_results)
            if file:
                self._write(file, arrays)
            yield piece, arrays

    def _write(self, file: Path, arrays: Arrays) -> None:
        try:
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with atomic_file(file, tidy=False) as opened:  # The whole folder goes at the end.
                np.savez(opened, *arrays, count=len(arrays))
        except OSError as error:
            self._say_once(f"Work cannot be kept in {self._folder.parent}: {error.strerror}.")

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            print(text, file=sys.stderr)


def _read(file: Path) -> Arrays | None:
    try:
        with file.open("rb") as opened, np.load(opened) as arrays:
            return tuple(arrays[f"arr_{place}"] for place in range(arrays["count"]))
    except Exception:  # It is missing, lacks an array, or fails a checksum in one of many ways.
        return None


def _digest(*values: Any) -> str:
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, Deals):
            value = _digest(value.first, value.count, value.given, value.listed)
        data = value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
        digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()[:32]


def _own_code() -> list[object]:
    """With the shipped weights, and NumPy, whose random numbers may change with its version."""
    packages = Path(trigon_env.__file__).parent, Path(__file__).parents[1]
    files = sorted(file for package in packages for file in package.rglob("*.*"))
    code = (file for file in files if file.suffix in (".py", ".safetensors"))
    return [np.__version__, *(hashlib.sha256(file.read_bytes()).digest() for file in code)]


def _root() -> Path:
    chosen = os.environ.get(FOLDER_VARIABLE)
    return Path(chosen) if chosen else user_cache("trigon-unfinished")
