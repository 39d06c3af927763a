"""The kernel as a handler of XLA's foreign function interface (FFI).

The structures are those of `xla/ffi/api/c_api.h`, which ships in jaxlib, up to their last field
that is used here. An address is a `Large`.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Protocol

import jax
import numba
import numpy as np
from numba.extending import intrinsic

from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import OBSERVATION_SIZE, RULES_SIZE, Array, Large, record_dtype
from trigon_env.jax.kernels import SETTINGS, play_rows
from trigon_env.jax.seals import SEALED
from trigon_env.jit.caching import caching_in, folder_for
from trigon_env.jit.compiler import kernel

TARGET = "trigon_env_play"
# Those in which the structures are as below. XLA accepts a handler of the oldest in them all.
_KNOWN_VERSIONS = ("0.1", "0.2", "0.3")
_MAJOR, _MINOR = 0, 1
_METADATA_EXTENSION = 1
_F32 = 11

Int = Annotated[int, np.int32]


class _Head(Protocol):
    struct_size: Large
    extension_start: Large


class _Extension(Protocol):
    struct_size: Large
    type: Int
    next: Large
    metadata: Large


class _Metadata(Protocol):
    struct_size: Large
    version_struct_size: Large
    version_extension_start: Large
    major_version: Int
    minor_version: Int
    traits: Int


class _Buffer(_Head, Protocol):
    dtype: Int
    data: Large
    rank: Large
    dims: Large


class _Buffers(_Head, Protocol):
    count: Large
    types: Large
    buffers: Large


class _Attributes(_Head, Protocol):
    count: Large
    types: Large
    names: Large
    attributes: Large  # In the order of their names.


class _ArrayAttribute(Protocol):
    dtype: Int
    count: Large
    data: Large


class _CallFrame(_Head, Protocol):
    api: Large
    context: Large
    stage: Int
    arguments: Annotated[_Buffers, record_dtype(_Buffers)]
    results: Annotated[_Buffers, record_dtype(_Buffers)]
    attributes: Annotated[_Attributes, record_dtype(_Attributes)]


_EXTENSION, _METADATA, _BUFFER, _ARRAY_ATTRIBUTE, _CALL_FRAME = map(
    record_dtype, (_Extension, _Metadata, _Buffer, _ArrayAttribute, _CallFrame)
)


def register() -> None:
    version = _ffi_version() if hasattr(jax, "ffi") else "unknown"
    if version not in _KNOWN_VERSIONS:
        raise RuntimeError(
            f"JAX {jax.__version__} has version {version} of XLA's FFI, and trigon-env knows only "
            f"{', '.join(_KNOWN_VERSIONS)}: install trigon-env with its 'jax' extra, which chooses "
            "a JAX that fits"
        )
    _registered_handler()


def _ffi_version() -> str:
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text(encoding="utf-8")
    return ".".join(re.findall(r"#define XLA_FFI_API_(?:MAJOR|MINOR) (\d+)", header))


@cache  # It also keeps the handler's code alive.
def _registered_handler() -> Any:
    with caching_in(folder_for(_handle)) as cached:
        handler = numba.cfunc("int64(int64)", cache=cached, error_model="numpy")(_handle)
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(handler.ctypes), platform="cpu")
    return handler


def _handle(address: int) -> int:
    """Returns the address of an error, so 0."""
    frame = _read(address, _CALL_FRAME)
    if (
        frame.extension_start
        and _read(frame.extension_start, _EXTENSION).type == _METADATA_EXTENSION
    ):
        metadata = _read(_read(frame.extension_start, _EXTENSION).metadata, _METADATA)
        metadata.major_version, metadata.minor_version, metadata.traits = _MAJOR, _MINOR, 0
    else:
        _play(frame)
    return 0


@kernel()
def _play(frame: _CallFrame) -> None:
    """The arguments and results are those of `Env._by_ffi`. The records are both."""
    deals, mixes, settings = _attribute(frame, 0), _attribute(frame, 1), _attribute(frame, 2)
    constants = (
        _array(settings.data, 1, SETTINGS),
        _array(mixes.data, (mixes.count // RULES_SIZE, RULES_SIZE), np.uint8),
        _array(deals.data, deals.count, np.int64),
    )
    out = frame.results
    shown, masks, rewards = _buffer(out, 1), _buffer(out, 2), _buffer(out, 3)
    rows = _size(rewards, 0)
    width = _size(shown, rewards.rank)
    is_compact, is_float = width == OBSERVATION_SIZE, shown.dtype == _F32
    observations = (
        _array(shown.data, (rows * is_compact, width), np.uint8),
        _array(shown.data, (rows * is_float, width // CARDS, CARDS), np.float32),
        _array(
            shown.data, (rows * (not is_compact and not is_float), width // CARDS, CARDS), np.uint8
        ),
    )
    results = (
        _array(masks.data, (rows, _size(masks, rewards.rank)), np.int8),
        _array(rewards.data, rows, np.float32),
        _array(_buffer(out, 4).data, rows, np.bool_),
        _array(_buffer(out, 5).data, rows, np.bool_),
        _array(_buffer(out, 6).data, rows, np.bool_),
    )
    records = _array(_buffer(out, 0).data, rows, SEALED)
    given = _array(_buffer(frame.arguments, 1).data, rows, np.int64)
    play_rows(constants, records, given, observations, results)


@kernel()
def _attribute(frame: _CallFrame, index: int) -> Any:
    addresses = _array(frame.attributes.attributes, frame.attributes.count, np.int64)
    return _read(addresses[index], _ARRAY_ATTRIBUTE)


@kernel()
def _buffer(buffers: _Buffers, index: int) -> Any:
    return _read(_array(buffers.buffers, buffers.count, np.int64)[index], _BUFFER)


@kernel()
def _size(buffer: _Buffer, first_dimension: int) -> int:
    size, dims = 1, _array(buffer.dims, buffer.rank, np.int64)
    for dimension in range(first_dimension, buffer.rank):
        size *= dims[dimension]
    return size


@kernel(inline=True)
def _read(address: int, dtype: Any) -> Any:
    return _array(address, 1, dtype)[0]


@kernel(inline=True, allocates=True)  # Only such a kernel may return an array.
def _array(address: int, shape: Any, dtype: Any) -> Array:
    return numba.carray(_pointer(address), shape, dtype)  # type: ignore[no-any-return]


def _as_pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return numba.types.voidptr(numba.int64), generate


_pointer: Callable[[int], Any] = intrinsic(_as_pointer)
