"""Calls whose target is compiled only when a game first needs it.

A kernel is compiled with all that it could call, so the first step of any game would wait for the
code of every rule and mode. Only kernels can call the functions here.
"""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError
from numba.extending import intrinsic

from trigon_env.jit.compiler import widened

_RETURN_TYPES = {int: types.int64, bool: types.boolean, float: types.float64, None: types.none}

_Result = TypeVar("_Result")


class _Call(Protocol):
    def __call__(self, kernel: Callable[..., _Result], /, *arguments: Any) -> _Result: ...


def _function_and_kinds(target: Any, arguments: Any) -> tuple[Any, tuple[Any, ...]]:
    function = target.dispatcher.py_func
    if target.dispatcher.targetoptions["no_cpython_wrapper"]:
        raise TypingError(f"{function.__name__} needs entry=True to be compiled on demand")
    return function, tuple(map(widened, arguments))


def _on_demand(typing_context: Any, target: Any, *arguments: Any) -> Any:
    function, kinds = _function_and_kinds(target, arguments)
    returns = _RETURN_TYPES[function.__annotations__["return"]]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        pointer = builder.bitcast(
            _address(context, builder, function, kinds),
            convention.get_function_type(returns, kinds).as_pointer(),
        )
        given = cgutils.unpack_tuple(builder, values[1])
        status, result = convention.call_function(builder, pointer, returns, kinds, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return returns(target, types.StarArgTuple(kinds)), generate


def _prepare(typing_context: Any, target: Any, *arguments: Any) -> Any:
    function, kinds = _function_and_kinds(target, arguments)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _address(context, builder, function, kinds)
        return context.get_dummy_value()

    return types.none(target, types.StarArgTuple(kinds)), generate


def _address(context: Any, builder: Any, function: Any, kinds: tuple[Any, ...]) -> Any:
    """Code that asks Python for the kernel's address the first time, and then remembers it."""
    name = builder.module.get_unique_name("address")
    known = ir.GlobalVariable(builder.module, cgutils.voidptr_t, name)
    known.linkage, known.initializer = "internal", cgutils.voidptr_t(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(known))):
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        ask = partial(_compiled_address, function.__module__, function.__name__, kinds)
        answer = python.call_function_objargs(python.unserialize(python.serialize_object(ask)), [])
        with builder.if_then(cgutils.is_null(builder, answer)):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        builder.store(python.long_as_voidptr(answer), known)
        python.decref(answer)
        python.gil_release(lock)
    return builder.load(known)


def _compiled_address(module: str, name: str, kinds: tuple[Any, ...]) -> int:
    kernel = getattr(importlib.import_module(module), name)
    kernel.compile(kinds)
    compiled, annotation = kernel.overloads[kinds], kernel.py_func.__annotations__["return"]
    if types.unliteral(compiled.signature.return_type) != _RETURN_TYPES[annotation]:
        raise TypeError(f"{name} returns {compiled.signature.return_type}, not {annotation}")
    with global_compiler_lock:
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


# (kernel, *arguments): calls an entry kernel that returns an int, a bool, a float or None.
on_demand: _Call = intrinsic(_on_demand)
# (kernel, *arguments): compiles for such a call now, so that a later step need not wait.
prepare: Callable[..., None] = intrinsic(_prepare)
