"""A copy of a user's environment that shares nothing that can change with it.

`copy.deepcopy` shares functions and classes, so a wrapper would go on updating the statistics in
its closure, and reading the environment that it was written for. cloudpickle leaves out what can
be imported, and gives a class that it knows the copy's methods.
"""

import dis
import io
import pickle
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from trigon_agents.policies.layers import RECORDERS, is_environment, library_name

_OURS = ("trigon_env", "trigon_agents", "trigon_train")
_MADE_WITH_A_CLASS = ("__dict__", "__weakref__", "_abc_impl", "__orig_bases__", "__parameters__")
_NO_RECORDING: dict[str, Any] = {
    **dict.fromkeys(("results_writer", "window", "clock")),
    "recorded_frames": (),
    "recording": False,
}


def true_copy(envs: Any) -> Any:
    try:
        return _Copier().copy(envs)
    except Exception as error:
        raise no_true_copy(f"{type(error).__name__}: {error}") from error


def no_true_copy(cause: str) -> ValueError:
    return ValueError(
        f"no true copy of the environment can be made ({cause}). Give a factory in its place: a "
        "function of no arguments that makes one, with its wrappers and their statistics"
    )


class _Copier(pickle.Pickler):
    """Pickles data. A function, cell or class gets an empty twin, which is filled in afterwards."""

    def __init__(self) -> None:
        super().__init__(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        self._buffer = buffer
        self._twins = {id(each): each for each in (sys.stdout, sys.stderr)}  # By original.
        self._globals: dict[int, dict[str, Any]] = {}
        self._to_fill: list[tuple[Any, dict[str, Any]]] = []

    def copy(self, value: Any) -> Any:
        self.dump(value)
        for _, contents in self._to_fill:  # It grows meanwhile.
            self.dump(contents)
        loader = _Loader(io.BytesIO(self._buffer.getvalue()))
        loader.twins = self._twins
        copy = loader.load()
        for twin, _ in self._to_fill:
            for name, each in loader.load().items():
                if isinstance(twin, dict):
                    twin[name] = each
                else:
                    setattr(twin, name, each)
        return copy

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, FunctionType | type | ModuleType | CellType):
            self._twin(value)
        return id(value) if id(value) in self._twins else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Connection):
            raise TypeError("it talks to another process")
        if isinstance(value, MethodType):
            return MethodType, (value.__func__, value.__self__)
        if not is_environment(type(value)):
            return NotImplemented
        state = dict(vars(value))  # VecNormalize's own pickling leaves its environment out.
        if library_name(value) in RECORDERS:
            state |= {name: _NO_RECORDING[name] for name in state.keys() & _NO_RECORDING}
        if members := state.get("class_attributes"):  # SB3's list of a class's members.
            self._twins[id(members)] = members
        return _blank, (type(value),), state, None, None, _fill

    def _twin(self, value: Any) -> Any:
        if id(value) not in self._twins:
            self._twins[id(value)] = self._new_twin(value)
        return self._twins[id(value)]

    def _new_twin(self, value: Any) -> Any:
        """What a library defines once, and what is no code, stands for itself."""
        if isinstance(value, CellType):
            self._to_fill.append((cell := CellType(), _contents(value)))
            return cell
        if isinstance(value, FunctionType):
            is_shared = _is_library(value.__globals__) and "<" not in value.__qualname__
            return value if is_shared else self._function(value)
        if isinstance(value, type) and is_environment(value):
            module = sys.modules.get(value.__module__)
            return value if module and _is_library(vars(module)) else self._class(value)
        return value

    def _function(self, function: FunctionType) -> FunctionType:
        names = own = function.__globals__
        if not _is_library(own):
            names = self._globals.setdefault(id(own), dict(own))
            used = own.keys() & _globals_used(function.__code__)
            self._to_fill.append((names, {name: own[name] for name in used}))
        cells = tuple(map(self._twin, function.__closure__ or ()))
        twin = FunctionType(function.__code__, names, function.__name__, None, cells)
        parts = ("__defaults__", "__kwdefaults__", "__dict__")
        self._to_fill.append((twin, {name: getattr(function, name) for name in parts}))
        return twin

    def _class(self, cls: type) -> type:
        own = {name: each for name, each in vars(cls).items() if name not in _MADE_WITH_A_CLASS}
        members = {name: self._member(each) for name, each in own.items()}
        twin: type = type(cls)(cls.__name__, tuple(map(self._twin, cls.__bases__)), members)
        data = (
            name for name in own if not (name.startswith("__") or hasattr(own[name], "__get__"))
        )
        self._to_fill.append((twin, {name: own[name] for name in data}))
        return twin

    def _member(self, member: Any) -> Any:
        if isinstance(member, property):
            return property(*map(self._member, (member.fget, member.fset, member.fdel)))
        if isinstance(member, staticmethod | classmethod):
            return type(member)(self._member(member.__func__))
        return self._twin(member) if isinstance(member, FunctionType) else member


class _Loader(pickle.Unpickler):
    twins: dict[int, Any]

    def persistent_load(self, original: int) -> Any:
        return self.twins[original]


def _blank(cls: type) -> Any:
    return object.__new__(cls)


def _fill(value: Any, state: dict[str, Any]) -> None:
    vars(value).update(state)


def _contents(cell: CellType) -> dict[str, Any]:
    try:
        return {"cell_contents": cell.cell_contents}
    except ValueError:  # Its variable has no value yet.
        return {}


def _globals_used(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if "GLOBAL" in each.opname)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_used(inner)


def _is_library(names: dict[str, Any]) -> bool:
    """Of a module, by its global names."""
    package = str(names.get("__name__")).partition(".")[0]
    if package in (*_OURS, *sys.stdlib_module_names):
        return True
    return package != "__main__" and "-packages" in str(names.get("__file__"))
