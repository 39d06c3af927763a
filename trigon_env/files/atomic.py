"""Writing a file so that a crash or a full disk leaves the old one whole."""

import io
import os
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

if sys.platform != "win32":
    import fcntl

PARTIAL_SUFFIX = ".partial"

_OURS = f".trigon{PARTIAL_SUFFIX}"
_PAUSES = [0.01 * 2**attempt for attempt in range(10)]  # Ten seconds in all.
_SECONDS_BEFORE_LEFT = 60


@contextmanager
def atomic_file(path: str | Path, *, tidy: bool = True) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block ends without error.

    A failed write names `path`, and no other error is put down to it. With `tidy`, it first removes
    the half-written files that killed processes left in its folder.
    """
    path = Path(path)
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with io.BufferedWriter(_NamedFile(path, path)) as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    if tidy:
        _remove_leftovers(target.parent)
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}{_OURS}")
    try:
        with ExitStack() as stack:
            with _blamed_on(path):
                stack.enter_context(_claimed(partial))
            with io.BufferedWriter(raw := _NamedFile(partial, path)) as file:
                yield file
                file.flush()
                raw.sync()
            with _blamed_on(path):
                _replace(partial, target)
    finally:
        with suppress(OSError):  # It may never have been made; the first error is the one to tell.
            partial.unlink()


def write_atomically(path: str | Path, content: bytes | str) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


class _NamedFile(io.FileIO):
    """Its errors name the file that was asked for. The system's name none."""

    def __init__(self, path: Path, asked_for: Path) -> None:
        self._asked_for = asked_for
        with _blamed_on(asked_for):
            super().__init__(path, "w")

    def write(self, data: Any) -> int:
        with _blamed_on(self._asked_for):
            return super().write(data)

    def sync(self) -> None:
        with _blamed_on(self._asked_for):
            os.fsync(super().fileno())

    def close(self) -> None:
        with _blamed_on(self._asked_for):
            super().close()

    def fileno(self) -> NoReturn:
        raise io.UnsupportedOperation("fileno")  # Or Pillow would write past `write`.


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def _claimed(partial: Path) -> Iterator[None]:
    """Makes the file, and marks it as in use by a lock, which ends with this process."""
    if sys.platform == "win32":  # There an open file can be neither removed nor renamed.
        yield
        return
    while True:
        with partial.open("xb") as claim:
            with suppress(OSError):  # Where nothing can be locked, nothing is removed either.
                fcntl.flock(claim, fcntl.LOCK_EX)
            if partial.exists():  # Just before the lock, it could pass for a leftover.
                yield
                return


def _remove_leftovers(folder: Path) -> None:
    with suppress(OSError):
        for file in folder.glob(f".*{_OURS}"):
            if file.is_file():
                with suppress(OSError):
                    _remove_unless_in_use(file)


def _remove_unless_in_use(file: Path) -> None:
    if sys.platform == "win32":
        if time.time() - file.stat().st_mtime > _SECONDS_BEFORE_LEFT:  # Not about to be renamed.
            file.unlink()
        return
    with file.open("rb") as opened:
        fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
        file.unlink()


def _replace(partial: Path, target: Path) -> None:
    """Windows refuses for as long as a reader or a virus scanner has either file open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(pause)
    partial.replace(target)
