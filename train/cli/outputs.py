"""The guard that every command passes before it starts: no output replaces a file that is needed.

A parameter is an output if its type is one of those here. Any other text on the command line may
name an input, so a command has nothing to declare and nothing to forget.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TextIO

import click

from trigon_agents.named_files import named_files
from trigon_agents.names import BUILT_IN
from trigon_env.files.overwriting import RUN_FILES, File, is_regular, require_safe_outputs
from trigon_env.files.text_files import STANDARD_INPUT
from trigon_env.rules import GAMES

OUTPUT = click.Path(dir_okay=False, path_type=Path)
RUN_FOLDER = click.Path(file_okay=False, path_type=Path)


def guard(command: click.Command) -> None:
    """Also the commands under it."""
    for inner in getattr(command, "commands", {}).values():
        guard(inner)
    if (callback := command.callback) is None:
        return

    @wraps(callback)
    def guarded(**values: Any) -> Any:
        _check(command.params, values)
        return callback(**values)

    command.callback = guarded


def _check(parameters: list[click.Parameter], values: dict[str, Any]) -> None:
    outputs: dict[str, File] = {}
    inputs: list[File] = []
    folders: list[Path] = []
    for parameter in parameters:
        given = values.get(parameter.name or "")
        for value in given if isinstance(given, tuple) else [given]:
            if not isinstance(value, str | Path) or isinstance(parameter.type, click.Choice):
                continue
            if parameter.type in (OUTPUT, RUN_FOLDER):
                outputs[parameter.opts[0]] = value
                folders += [Path(value)] if parameter.type is RUN_FOLDER else []
            elif value == STANDARD_INPUT:
                inputs += _redirected(sys.stdin)
            elif parameter.name == "file" or value not in (*BUILT_IN, *GAMES):
                inputs += named_files(value)
    if outputs:
        printed = {"standard output": next(_redirected(sys.stdout), None)}
        require_safe_outputs(outputs | printed, inputs)
    for folder in folders:
        _require_inputs_outside(folder, inputs)


def _require_inputs_outside(run: Path, inputs: list[File]) -> None:
    for file in (file for pattern in RUN_FILES for file in run.glob(pattern)):
        for source in filter(is_regular, inputs):
            if is_regular(file) and not isinstance(source, int) and file.samefile(source):
                raise ValueError(f"the run would overwrite {source}, an input, as its {file.name}")


def _redirected(stream: TextIO) -> Iterator[int]:
    """The stream's number, if the shell has tied it to a file."""
    with suppress(OSError, ValueError, AttributeError):  # It is closed, or only stands for one.
        if is_regular(stream.fileno()):
            yield stream.fileno()
