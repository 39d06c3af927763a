"""The decorator that compiles a function with the project's settings."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.core import event
from numba.extending import typeof_impl

from trigon_env.jit import shortcuts
from trigon_env.jit.caching import caching_in, folder_for
from trigon_env.jit.locking import lock_while_saving

Function = TypeVar("Function", bound=Callable[..., Any])

_dispatchers: set[object] = set()


def kernel(
    *, entry: bool = False, inline: bool = False, allocates: bool = False
) -> Callable[[Function], Function]:
    """Compile a function on first use.

    Only an `entry` kernel can be called from Python, and only one that `allocates` can make an
    array. A small kernel is `inline` for speed.
    """

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:
            return cast(Function, _refuse_to_be_interpreted)
        with caching_in(folder := folder_for(function)) as cache:
            dispatcher = numba.njit(
                cache=cache,
                nogil=True,
                error_model="numpy",
                forceinline=inline,
                **shortcuts.counting_references(allocates),
                **shortcuts.without_wrappers(entry),
            )(function)
        shortcuts.widen_integer_arguments(dispatcher)
        _dispatchers.add(dispatcher)
        if folder:
            lock_while_saving(dispatcher, folder)
        return cast(Function, dispatcher if entry else InnerKernel(dispatcher))

    return decorate


class InnerKernel:
    """Stands for its dispatcher in other kernels. A call from Python would crash."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def __call__(self, *arguments: object) -> NoReturn:
        raise TypeError("only a kernel marked entry=True can be called from Python")


typeof_impl.register(InnerKernel)(lambda inner, context: numba.typeof(inner.dispatcher))


def _refuse_to_be_interpreted(*arguments: object) -> NoReturn:
    raise ValueError(
        "trigon-env cannot run with NUMBA_DISABLE_JIT set, since its kernels need machine "
        "integers and instructions: unset that variable"
    )


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first call is slow."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"] in _dispatchers:
            self.shown = True
            print(
                "trigon-env: compiling kernels on their first use, which can take up to a minute",
                file=sys.stderr,
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())
