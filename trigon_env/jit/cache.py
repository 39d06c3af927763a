"""Compiled kernels, kept between runs.

Numba's own cache misses edits to a callee in another file, and its index files can be torn by two
processes. Here each compiled version is one file, which starts with its checksum.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import compiler, serialize, sigutils
from numba.core.runtime import rtsys

from trigon_env.jit.cache_folders import cache_folder, remove_unused_folders
from trigon_env.jit.linking import Library

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_tidy_once = cache(remove_unused_folders)


class KernelCache:
    """Stands in for a dispatcher's cache. A full disk or a damaged file costs a compilation."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._code = function.__code__
        # Now, since the source may be edited before the kernel is first called.
        self._folder = cache_folder(Path(self._code.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        _tidy_once(self._folder.parent)
        with suppress(Exception):  # A file that is missing, or a Numba that does not fit.
            path = self._file(signature, context)
            content = path.read_bytes()
            checksum, pickled = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if checksum == _checksum(path, pickled):
                return _restored(context, *pickle.loads(pickled))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            if not compiled.library.has_dynamic_globals:  # Such as addresses in this process.
                path = self._file(signature, compiled.target_context)
                pickled = serialize.dumps(_parts(compiled))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_checksum(path, pickled) + pickled)

    def flush(self) -> None:
        pass

    def _file(self, signature: Any, context: Any) -> Path:
        config = numba.config
        version = (
            self._code.co_firstlineno,
            str(tuple(sigutils.normalize_signature(signature)[0])),
            context.codegen().magic_tuple(),
            (sys.version, numba.__version__, llvmlite.__version__),
            (config.BOUNDSCHECK or 0, int(config.OPT), config.LOOP_VECTORIZE, config.SLP_VECTORIZE),
        )
        digest = hashlib.sha256(repr(version).encode()).hexdigest()[:16]
        return self._folder / f"{self._code.co_name}-{digest}.nbc"


def _checksum(path: Path, pickled: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + pickled).digest()


def _parts(compiled: Any) -> tuple[Any, ...]:
    library, descriptor = compiled.library, compiled.fndesc
    descriptor.typemap = descriptor.calltypes = None  # Unneeded, and not always picklable.
    return library.function, library.wrapper, descriptor, compiled.environment, compiled.signature


def _restored(
    context: Any, function: Any, wrapper: Any, descriptor: Any, environment: Any, signature: Any
) -> Any:
    rtsys.initialize(context)  # All that machine code needs; the rest of Numba is slow to load.
    library = Library(context.codegen(), descriptor.qualname)
    library.hold(function, wrapper)
    return compiler.compile_result(
        typing_context=context.typing_context,
        target_context=context,
        entry_point=context.get_executable(library, descriptor, environment),
        library=library,
        environment=environment,
        fndesc=descriptor,
        signature=signature,
        objectmode=False,
        lifted=(),
    )
