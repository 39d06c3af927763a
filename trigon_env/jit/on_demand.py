"""Kernels that are compiled only when a game first needs them.

Numba compiles a kernel with all that it could call, so the first step of any game would wait for
the code of every rule and mode. An on-demand kernel is a `cfunc`, which its callers reach through
a slot that holds its address once it is compiled.
"""

import ctypes
import zlib
from collections.abc import Callable, Sequence
from typing import Any, cast

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from trigon_env.jit import shortcuts
from trigon_env.jit.caching import caching_in, folder_for
from trigon_env.jit.compiler import Function, InnerKernel, kernel

_WORD = ir.IntType(64)

_by_key: dict[int, "_OnDemand"] = {}


def on_demand(
    *arguments: DTypeLike, returns: DTypeLike, needs: Sequence[object] = (), allocates: bool = False
) -> Callable[[Function], Function]:
    """Like `kernel`, for arguments that are records or numbers.

    No exception leaves a `cfunc`, not even Ctrl-C during a compilation. So one that calls other
    on-demand kernels `needs` them first, unless all its callers `prepare` those.
    """

    def decorate(function: Function) -> Function:
        result, *kinds = (numba.from_dtype(np.dtype(kind)) for kind in (returns, *arguments))
        return cast(Function, _OnDemand(function, result(*kinds), needs, allocates))

    return decorate


def prepare(target: object) -> None:
    """Compile an on-demand kernel now, where Ctrl-C cannot leave a step half made."""
    cast(_OnDemand, target).prepare()


class _OnDemand(InnerKernel):
    def __init__(
        self, function: Any, signature: Any, needs: Sequence[object], allocates: bool
    ) -> None:
        name = f"{function.__module__}.{function.__qualname__}"
        key = zlib.crc32(name.encode())
        self._function, self._signature, self._needs = function, signature, needs
        self._options = shortcuts.counting_references(allocates)
        self._folder = folder_for(function)  # Now, before its source can be edited.
        self._slot = ctypes.c_uint64()
        _by_key[key] = self
        llvmlite.binding.add_symbol(name, ctypes.addressof(self._slot))
        super().__init__(_caller(name, key, signature))

    def prepare(self) -> None:
        if self._slot.value or numba.config.DISABLE_JIT:
            return
        for needed in self._needs:
            prepare(needed)
        with caching_in(self._folder) as cache:  # With one signature, it needs no lock.
            compiler = numba.cfunc(
                self._signature, cache=cache, error_model="numpy", **self._options
            )
            self._compiled = compiler(self._function)
        self._slot.value = self._compiled.address


def _caller(name: str, key: int, signature: Any) -> Any:
    """The dispatcher of a kernel that calls what the slot of this name points to."""

    def read_slot(builder: Any) -> Any:
        module = builder.module
        return builder.load(module.globals.get(name) or ir.GlobalVariable(module, _WORD, name))

    def address(typing_context: Any) -> Any:
        return numba.uint64(), lambda context, builder, own, values: read_slot(builder)

    def jump(typing_context: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, own: Any, values: Any) -> Any:
            result, *kinds = map(context.get_value_type, (signature.return_type, *signature.args))
            code = builder.inttoptr(read_slot(builder), ir.FunctionType(result, kinds).as_pointer())
            given = [builder.extract_value(values[0], index) for index in range(len(kinds))]
            return builder.call(code, given)

        return signature.return_type(numba.types.Tuple(signature.args)), generate

    address_in_slot, call_slot = intrinsic(address), intrinsic(jump)

    def call(*arguments: Any) -> Any:
        if not address_in_slot():
            _prepare_from_kernel(np.int64(key))
        return call_slot(arguments)

    call.__qualname__ = name  # Cached code finds a function by its name.
    return getattr(kernel(inline=True)(call), "dispatcher", None)


def _prepare_by_key(key: int) -> None:
    _by_key[key].prepare()


def _back_in_python(key: int) -> None:
    with numba.objmode():
        _prepare_by_key(key)


with caching_in(folder_for(_back_in_python)) as _cache:
    _prepare_from_kernel = numba.njit(cache=_cache)(_back_in_python)
