"""Where Numba keeps compiled kernels, and for how long.

Numba's cache notices an edit to a kernel's own file, but not one to a callee's. So each module has
a folder that is named by all the source that its kernels could call, and an edit or an upgrade
leaves it behind. Folders that nothing has used for a month are removed.
"""

import hashlib
import importlib.util
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from trigon_env.jit import shortcuts

UNUSED_DAYS = 30

_IMPORT = re.compile(rb"^ *from (trigon_\w+|tests)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_FOLDER_NAME = re.compile(r"(\w+-)?[0-9a-f]{16}")
_LEAST_FREE_BYTES = 2**20

_changing_folder = threading.RLock()


def folder_for(function: Callable[..., Any]) -> Path | None:
    """None for a function that its source file does not describe, and with nowhere to write."""
    if function.__closure__ is None:
        with suppress(OSError, RuntimeError):  # The latter is for a user with no home.
            return _usable_folder(Path(function.__code__.co_filename))
    return None


@contextmanager
def caching_in(folder: Path | None) -> Iterator[bool]:
    """Gives the value for Numba's option `cache`, for a function that is decorated inside."""
    with _changing_folder:
        users_own = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder or users_own)
        try:
            yield folder is not None
        finally:
            numba.config.CACHE_DIR = users_own


def cache_folder(source: Path) -> Path:
    reached, waiting = {source}, [source]
    while waiting:
        new = _read(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    settings = numba.__version__, numba.config.BOUNDSCHECK or 0, shortcuts.AVAILABLE
    hashes = [repr(settings).encode(), *sorted(_read(path)[0] for path in reached)]
    return _cache_root() / f"{source.stem}-{hashlib.sha256(b''.join(hashes)).hexdigest()[:16]}"


@cache
def _usable_folder(source: Path) -> Path:
    folder = cache_folder(source)
    _open_root(folder.parent)
    folder.mkdir(exist_ok=True)
    os.utime(folder)  # It now counts as in use.
    for path in folder.glob("*/*.nb[ci]"):
        if not path.stat().st_size:  # As a power cut leaves it. Numba would fail on it for ever.
            path.unlink(missing_ok=True)
    return folder


@cache
def _open_root(root: Path) -> None:
    """Raises OSError for a disk that is full or read-only, on which Numba would fail later."""
    root.mkdir(parents=True, exist_ok=True)
    remove_unused_folders(root)
    with tempfile.TemporaryFile(dir=root) as trial:
        trial.write(bytes(_LEAST_FREE_BYTES))


def remove_unused_folders(root: Path) -> None:
    oldest = time.time() - UNUSED_DAYS * 24 * 3600
    with suppress(OSError):
        for folder in root.iterdir():
            with suppress(OSError):  # Another process may be removing it too.
                if _FOLDER_NAME.fullmatch(folder.name) and not _used_since(folder, oldest):
                    shutil.rmtree(folder)  # It refuses a file or a link.


def _used_since(folder: Path, moment: float) -> bool:
    if folder.stat().st_mtime > moment:
        return True
    # The first release leaves no mark but the time at which it last read a file.
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return any(max(file.st_atime, file.st_mtime) > moment for file in files)


@cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """A file's hash, and the project's files that it imports."""
    text, imported = source.read_bytes(), set()
    for package, inner, names in _IMPORT.findall(text):
        module = _package_folder(package.decode()).joinpath(*inner.decode().split("."))
        if not module.is_dir():
            imported.add(module.with_suffix(".py"))
            continue
        for name in re.findall(r"\w+", names.decode()):
            submodule = module / f"{name}.py"
            imported.add(submodule if submodule.is_file() else module / "__init__.py")
    return hashlib.sha256(text).digest(), frozenset(filter(Path.is_file, imported))


@cache
def _package_folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise FileNotFoundError(package)
    return Path(spec.origin).parent


def _cache_root() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return (Path(chosen) if chosen else Path.home() / ".cache").absolute() / "trigon-env"
