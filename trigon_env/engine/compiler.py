"""The decorator that compiles a function with the project's settings."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import event, sigutils

from trigon_env.engine.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_kernels: set[object] = set()


def kernel(
    *, entry: bool = False, inline: bool = False, paste: bool = False, allocates: bool = False
) -> Callable[[Function], Function]:
    """Compile a function on first use.

    Only an `entry` kernel can be called from Python. Only one that `allocates` counts array
    references, which costs an atomic operation for each array on each call. A small
    kernel is `inline` for speed. A thin one above large ones is `paste`d into its callers, since
    each compiled layer optimises everything beneath it again.
    """

    def decorate(function: Function) -> Function:
        compiled = numba.njit(
            nogil=True,
            error_model="numpy",
            forceinline=inline,
            inline="always" if paste else "never",
            _nrt=allocates,
            no_cpython_wrapper=not entry,
            no_cfunc_wrapper=True,
        )(function)
        if not numba.config.DISABLE_JIT:
            _widen_integer_arguments(compiled)
            _enable_cache(compiled, function.__module__.partition(".")[0])
            if not entry:
                _refuse_calls_from_python(compiled)
            _kernels.add(compiled)
        typed: Function = compiled
        return typed

    return decorate


def _refuse_calls_from_python(compiled: Any) -> None:
    """Such a call would crash, since the kernel has no wrapper for Python."""

    def refuse(*arguments: object) -> None:
        raise TypeError("only a kernel marked entry=True can be called from Python")

    # Versions compiled for other kernels stay out of the table that such calls look in first.
    compiled._insert = lambda *version: None
    compiled._compile_for_args = refuse


def _widen_integer_arguments(compiled: Any) -> None:
    """Compile one version for int64, not one more for each narrow type and each constant."""
    template_for = compiled.get_call_template

    def widened(argument: Any) -> Any:
        plain: Any = numba.types.unliteral(argument)
        return numba.int64 if plain in numba.types.signed_domain else plain

    compiled.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(widened, arguments)), keywords
    )


def _enable_cache(compiled: Any, package: str) -> None:
    folder = cache_folder(package)
    if folder is None:
        return
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Numba found no folder that it can write to.
        return
    finally:
        numba.config.CACHE_DIR = users_folder
    _survive_cache_faults(compiled._cache)


def _survive_cache_faults(cache: Any) -> None:
    """A full disk or a damaged file costs a compilation, and nothing else."""
    load, save = cache.load_overload, cache.save_overload

    def load_if_sound(signature: Any, context: Any) -> Any:
        try:
            loaded = load(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                cache.flush()
            return None
        # Two processes that save at once can leave one version under the other's file name.
        wanted = tuple(sigutils.normalize_signature(signature)[0])
        return loaded if loaded is not None and loaded.signature.args == wanted else None

    def save_if_possible(*arguments: object) -> None:
        with suppress(Exception):
            save(*arguments)

    cache.load_overload, cache.save_overload = load_if_sound, save_if_possible


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first call is slow."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"] in _kernels:
            self.shown = True
            print("trigon-env: compiling kernels, which takes some seconds", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())
