"""The decorator that compiles a function with the project's settings.

Whatever rests on Numba's private parts only saves time, and is left out where it does not fit.
"""

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import event

try:
    from trigon_env.jit.cache import KernelCache
    from trigon_env.jit.pipeline import Pipeline

    _PATCHES_FIT = True
except (ImportError, AttributeError):
    _PATCHES_FIT = False

Function = TypeVar("Function", bound=Callable[..., Any])

_kernels: set[object] = set()


def kernel(
    *, entry: bool = False, inline: bool = False, allocates: bool = False
) -> Callable[[Function], Function]:
    """Compile a function on first use.

    Only an `entry` kernel can be called from Python, or `on_demand`. Only one that `allocates`
    counts array references, which costs an atomic operation for each array on each call. A small
    kernel is `inline` for speed. An index must not be negative, but for a lone constant.
    """

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:
            return _refusing_to_be_interpreted(function)
        compiled = numba.njit(
            nogil=True,
            error_model="numpy",
            forceinline=inline,
            _nrt=allocates,
            no_cpython_wrapper=not entry,
            no_cfunc_wrapper=True,
            **({"pipeline_class": Pipeline} if _PATCHES_FIT else {}),
        )(function)
        with suppress(AttributeError):
            _widen_integer_arguments(compiled)
        # A kernel made by a function is not named by its source alone.
        if _PATCHES_FIT and function.__closure__ is None:
            with suppress(AttributeError, OSError, RuntimeError):  # No source file, or no home.
                compiled._cache = KernelCache(function)
        if not entry:
            _refuse_calls_from_python(compiled)
        _kernels.add(compiled)
        typed: Function = compiled
        return typed

    return decorate


def _refusing_to_be_interpreted(function: Function) -> Function:
    @functools.wraps(function)
    def refuse(*arguments: object) -> None:
        raise ValueError(
            "trigon-env cannot run with NUMBA_DISABLE_JIT set, since its kernels need machine "
            "integers and instructions: unset that variable"
        )

    return refuse  # type: ignore[return-value]


def _refuse_calls_from_python(compiled: Any) -> None:
    """Such a call would crash, since the kernel has no wrapper for Python."""

    def refuse(*arguments: object) -> None:
        raise TypeError("only a kernel marked entry=True can be called from Python")

    # Versions compiled for other kernels stay out of the table that such calls look in first.
    compiled._insert = lambda *version: None
    compiled._compile_for_args = refuse


def widened(argument: Any) -> Any:
    """One version is compiled for int64, not one more for each narrow type and each constant."""
    plain: Any = numba.types.unliteral(argument)
    return numba.int64 if isinstance(plain, numba.types.Integer) and plain.signed else plain


def _widen_integer_arguments(compiled: Any) -> None:
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(widened, arguments)), keywords
    )


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first call is slow."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"] in _kernels:
            self.shown = True
            print(
                "trigon-env: compiling kernels on their first use, which can take up to a minute",
                file=sys.stderr,
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())
