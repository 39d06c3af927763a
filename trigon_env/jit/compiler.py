"""The decorator that compiles a function with the project's settings."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import event

from trigon_env.jit.cache import KernelCache, note_source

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
            _enable_cache(compiled, function)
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


def _enable_cache(compiled: Any, function: Callable[..., Any]) -> None:
    with suppress(OSError, RuntimeError):  # It has no source file, or the user no home folder.
        note_source(function)
        compiled._cache = KernelCache(function)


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
