"""Refusing, before any work is done, an output that would replace a file that the user needs."""

import os
import stat
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeAlias

File: TypeAlias = str | os.PathLike[str] | int
"""A path, or the number of an open file."""

RUN_FILES = (
    "run.json",
    "curve.json",
    "evaluation.json",
    "learning-curve.png",
    "*.safetensors",
    "*.damaged",
    "tensorboard",
    ".lock",
)

_CODE_AND_WEIGHTS = (".py", ".safetensors")  # An agent may read these without naming them.
_RUNS_BELOW = ("run.json", "*/run.json", "*/*/run.json", "*/*/*/run.json")


def require_safe_outputs(outputs: Mapping[str, File | None], inputs: Iterable[File] = ()) -> None:
    """Raises ValueError for an output that is an input, another output or a file of a run.

    Each output is given under its option's name, and is None if it is not wanted. An input that is
    a folder stands for the runs in it.
    """
    wanted = {option: file for option, file in outputs.items() if file is not None}
    if not wanted:
        return
    read = {_identity(file): file for each in inputs for file in _files_in(each)}
    written: dict[Hashable, str] = {}
    for option, file in wanted.items():
        identity = _identity(file)
        name = option if isinstance(file, int) else f"{option} {os.fspath(file)}"
        if identity in written and identity != _identity(os.devnull):
            raise ValueError(f"{written[identity]} and {name} are one file: they need a file each")
        written[identity] = name
        if identity in read:
            source = "standard input" if isinstance(read[identity], int) else read[identity]
            raise ValueError(f"{name} would overwrite {source}, an input: choose another file")
        if not isinstance(file, int) and (what := _kept_from_harm(Path(file))):
            raise ValueError(f"{name} would overwrite {what}: choose another file")


def is_regular(file: File) -> bool:
    """False too for what cannot be a file's name."""
    try:
        return stat.S_ISREG(os.stat(file).st_mode)  # noqa: PTH116 (it takes a number too)
    except (OSError, ValueError):
        return False


def _identity(file: File) -> Hashable:
    """The same by every path and link."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return file if isinstance(file, int) else os.path.normcase(os.path.realpath(file))
    return status.st_dev, status.st_ino


def _files_in(source: File) -> Iterable[File]:
    if not isinstance(source, int) and os.path.isdir(source):  # noqa: PTH112 (never raises)
        return _files_of_runs(Path(source))
    return [source] if is_regular(source) else []


def _kept_from_harm(output: Path) -> str | None:
    target = Path(os.path.realpath(output))
    for path in (output.absolute(), target):  # A run's own file may be a link.
        for part in (path, path.parent):
            if _is_run_file(part):
                return f"a file of the run {part.parent}"
    if not is_regular(target):
        return None
    if target.suffix in _CODE_AND_WEIGHTS:
        return "code or a network's weights"
    if target.stat().st_nlink > 1:  # A file does not know its other names, so look near by.
        for folder in (target.parent, Path.cwd()):
            for file in _files_of_runs(folder):
                if _identity(file) == _identity(target):
                    return f"{file}, a file of a run"
    return None


def _files_of_runs(folder: Path) -> Iterator[Path]:
    for run in (record.parent for pattern in _RUNS_BELOW for record in folder.glob(pattern)):
        yield from filter(_is_run_file, run.glob("*"))
        yield from run.glob("tensorboard/*")


def _is_run_file(path: Path) -> bool:
    if not any(fnmatch(path.name, pattern) for pattern in RUN_FILES):
        return False
    with suppress(OSError):
        weights = ("policy.safetensors", "checkpoint.safetensors")
        if any((path.parent / name).exists() for name in weights):
            return True
        # A result that the user happened to call run.json makes no run.
        if is_regular(record := path.parent / "run.json"):
            with record.open("rb") as file:
                return b'"settings"' in file.read(10_000)
    return False
