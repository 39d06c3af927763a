"""What an agent is made from, so that work kept for it is not used once any of that changes."""

import hashlib
import json
import os
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path, PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_OWN_PACKAGES = ("trigon_env", "trigon_agents", "trigon_train")
_NO_INPUTS = (".pyc", ".nbc", ".nbi")  # Made from source files, which count instead.
_WATCHING: ContextVar["FilesRead | None"] = ContextVar("watching", default=None)


class FilesRead:
    """The user's modules, the files that an agent's keywords name, and those that it opens.

    A file that it writes, such as a log, does not count.
    """

    def __init__(self, module: str, named: Iterable[object]) -> None:
        self._package = module.partition(".")[0]
        self._stamps: dict[str, list[int] | None] = {}
        self._written: set[str] = set()
        for value in named:
            if isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113 (never raises)
                self._note(value)

    @contextmanager
    def watching(self) -> Iterator[None]:
        _add_hook()
        token = _WATCHING.set(self)
        try:
            yield
        finally:
            _WATCHING.reset(token)
        for module in list(sys.modules.values()):
            if file := _users_file(module, self._package):
                self._note(file)

    def as_text(self) -> str:
        read = self._stamps.keys() - self._written
        return json.dumps({path: self._stamps[path] for path in read})

    def opened(self, path: str, flags: int) -> None:
        path = os.path.abspath(path)  # noqa: PTH100 (a link may be pointed elsewhere)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif not path.startswith(_library_folders()) and not path.endswith(_NO_INPUTS):
            self._note(path)

    def _note(self, path: str) -> None:
        path = os.path.abspath(path)  # noqa: PTH100
        if path not in self._stamps:
            self._stamps[path] = stamp(path)


def unchanged(files_read: str) -> bool:
    return all(stamp(path) == then for path, then in json.loads(files_read).items())


def stamp(path: str | Path) -> list[int] | None:
    """The time of the last change counts too, since a copy may keep the time of writing."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def state_digest(agent: object, module: str) -> str:
    """Of what a fresh agent and its module hold, wherever it came from.

    Arrays count at any depth. Numbers and text count in the user's objects and one level into a
    library's; deeper down they are addresses and counters, which differ in every run.
    """
    digest, package = hashlib.sha256(), module.partition(".")[0]
    waiting: deque[tuple[Any, int]] = deque([(agent, 0), (sys.modules.get(module), 0)])
    seen: dict[int, object] = {}
    while waiting:
        value, depth = waiting.popleft()
        if value is None or isinstance(value, int | float | str | bytes | PurePath | np.generic):
            if depth < 2:
                digest.update(repr(value).encode())
        elif id(value) not in seen:
            seen[id(value)] = value
            with suppress(Exception):  # A user's object may fail at anything.
                if (array := _array_of(value)) is not None:
                    digest.update(array.tobytes())
                    continue
                is_plain = isinstance(value, Mapping | list | tuple | set | frozenset)
                is_users = _users_file(sys.modules.get(_module_of(value)), package)
                below = depth if is_plain else 0 if is_users else depth + 1
                waiting.extend((part, below) for part in _parts(value, bool(is_users)))
    return digest.hexdigest()


def _array_of(value: Any) -> Any:
    if hasattr(type(value), "detach") and hasattr(type(value), "double"):  # A torch tensor.
        return value.detach().cpu().double().numpy()
    if hasattr(type(value), "__array__") and (array := np.asarray(value)).dtype != object:
        return array
    return None


def _module_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return (value if isinstance(value, type | FunctionType) else type(value)).__module__


def _parts(value: Any, is_users: bool) -> list[Any]:
    if isinstance(value, Mapping):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, set | frozenset):
        return sorted(str(part) for part in value if isinstance(part, int | float | str))
    if isinstance(value, list | tuple | deque | np.ndarray):
        return list(value)
    if isinstance(value, MethodType):
        return [value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, ModuleType | type | FunctionType) and not is_users:
        return []
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__defaults__, value.__kwdefaults__, *cells]
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    return [type(value), *(getattr(value, name, None) for name in names if name[:2] != "__")]


def _users_file(module: object, package: str) -> str | None:
    """A module's file, if it is in the agent's own package or is no installed library."""
    attributes = vars(module) if isinstance(module, ModuleType) else {}
    file, top = attributes.get("__file__"), str(attributes.get("__name__")).partition(".")[0]
    if not isinstance(file, str) or top in _OWN_PACKAGES:
        return None
    return file if top == package or not file.startswith(_library_folders()) else None


@cache
def _library_folders() -> tuple[str, ...]:
    installed = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")]
    installed += [folder for folder in sys.path if folder.endswith("-packages")]
    return tuple(folder + os.sep for folder in (*installed, "/proc", "/sys", "/dev"))


@cache
def _add_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (files := _WATCHING.get()) and not isinstance(arguments[0], int):
            files.opened(os.fsdecode(arguments[0]), arguments[2])

    sys.addaudithook(hook)
