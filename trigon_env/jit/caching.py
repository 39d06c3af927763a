"""Where Numba keeps compiled kernels.

Numba's cache notices an edit to a kernel's own file, but not one to a callee's. So each module has
a folder that is named by all the source that its kernels could call, and an edit or an upgrade
leaves it behind. The name covers the processor too, since a cluster's machines share one home.
"""

import hashlib
import importlib.util
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba

from trigon_env.files.caches import mark_as_used, remove_unused, user_cache
from trigon_env.jit import shortcuts
from trigon_env.jit.locking import lock_of

_IMPORT = re.compile(rb"^ *from (trigon_\w+|tests)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_FOLDER_NAMES = "*-" + "[0-9a-f]" * 16
_CACHE_FILES = "*/*.nb[ci]"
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
    # Another locator would pass the folder by, and so bring stale kernels back.
    ours = {"CACHE_DIR": str(folder), "CACHE_LOCATOR_CLASSES": shortcuts.LOCATOR} if folder else {}
    with _changing_folder:
        users_own = {name: getattr(numba.config, name, "") for name in ours}
        vars(numba.config).update(ours)
        try:
            yield folder is not None
        finally:
            vars(numba.config).update(users_own)


def cache_folder(source: Path) -> Path:
    reached, waiting = {source}, [source]
    while waiting:
        new = _read(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    settings = numba.__version__, numba.config.BOUNDSCHECK or 0, shortcuts.AVAILABLE, _processor()
    hashes = [repr(settings).encode(), *sorted(_read(path)[0] for path in reached)]
    return _cache_root() / f"{source.stem}-{hashlib.sha256(b''.join(hashes)).hexdigest()[:16]}"


@cache
def _usable_folder(source: Path) -> Path:
    folder = cache_folder(source)
    _open_root(folder.parent)
    folder.mkdir(exist_ok=True)
    mark_as_used(folder)
    if not all(path.stat().st_size for path in folder.glob(_CACHE_FILES)):
        # As a power cut leaves one, on which Numba would fail for ever. All go, and the code before
        # its index, so that a new index never names old code.
        with lock_of(folder):
            for path in sorted(folder.glob(_CACHE_FILES), key=lambda path: path.suffix):
                path.unlink(missing_ok=True)
    return folder


@cache
def _open_root(root: Path) -> None:
    """Raises OSError for a disk that is full, read-only or without locks, before Numba fails."""
    root.mkdir(parents=True, exist_ok=True)
    remove_unused(root, _FOLDER_NAMES)
    with lock_of(root), tempfile.TemporaryFile(dir=root) as trial:
        trial.write(bytes(_LEAST_FREE_BYTES))


@cache
def _processor() -> tuple[object, ...]:
    """This one, and the one that the user has told Numba to compile for."""
    llvm, config, features = llvmlite.binding, numba.config, ""
    with suppress(RuntimeError):  # LLVM cannot list them on every platform.
        features = llvm.get_host_cpu_features().flatten()
    chosen = config.CPU_NAME, config.CPU_FEATURES, bool(config.ENABLE_AVX)
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features, chosen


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
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen).absolute() / "trigon-env" if chosen else user_cache("trigon-env")
