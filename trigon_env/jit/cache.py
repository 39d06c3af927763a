"""Compiled kernels, kept between runs.

Numba's own cache misses edits to a callee in another file, and its index files can be torn by two
processes. Here a module's folder is named by all the source that its kernels could call, and each
compiled version is one file.
"""

import hashlib
import importlib.util
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import compiler, serialize, sigutils

from trigon_env.files.atomic import write_atomically

_IMPORT = re.compile(rb"^from (trigon_\w+|tests)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache:
    """Stands in for a dispatcher's cache. A full disk or a damaged file costs a compilation."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            path = self._file(signature, context.codegen())
            name, payload = pickle.loads(path.read_bytes())
            if name != path.name:
                return None
            return compiler.CompileResult._rebuild(context, *payload)
        except Exception:  # Unpickling damaged bytes can raise anything.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            if not compiled.library.has_dynamic_globals:
                path = self._file(signature, compiled.codegen)
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, serialize.dumps((path.name, compiled._reduce())))

    def flush(self) -> None:
        pass

    def _file(self, signature: Any, codegen: Any) -> Path:
        code = self._function.__code__
        version = (
            code.co_firstlineno,
            str(tuple(sigutils.normalize_signature(signature)[0])),
            codegen.magic_tuple(),
            numba.__version__,
            numba.config.BOUNDSCHECK or 0,
            sys.version,
        )
        digest = hashlib.sha256(repr(version).encode()).hexdigest()[:16]
        return cache_folder(Path(code.co_filename)) / f"{code.co_name}-{digest}.nbc"


@cache
def cache_folder(source: Path) -> Path:
    """The folder for a module's kernels, named by its source and all that it imports from here."""
    reached, waiting = {source}, [source]
    while waiting:
        new = _read(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    digest = hashlib.sha256(b"".join(sorted(_read(path)[0] for path in reached)))
    return _cache_root() / "trigon-env" / f"{source.stem}-{digest.hexdigest()[:16]}"


def note_source(function: Callable[..., Any]) -> None:
    """Read the source now, since the file may be edited before the kernel is first called."""
    cache_folder(Path(function.__code__.co_filename))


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
    return Path(chosen) if chosen else Path.home() / ".cache"
