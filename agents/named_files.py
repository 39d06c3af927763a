"""The files that an agent's name leads to, so that no output is written over one."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from trigon_agents.names import LABEL, SB3_PREFIX, split_name
from trigon_agents.users_code import IMPORT_PATH


def named_files(name: str | os.PathLike[str]) -> Iterator[str]:
    """Each path that the name or one of its keywords could mean. None of them need exist."""
    texts = [os.fspath(name)]
    with suppress(ValueError):  # Whatever loads the agent says what is wrong.
        source, keywords = split_name(name)
        texts += [source, *(str(value) for key, value in keywords.items() if key != LABEL)]
    for text in texts:
        yield text
        if (model := text.removeprefix(SB3_PREFIX)) != text:
            yield from (model, f"{model}.zip")
        if IMPORT_PATH.fullmatch(text):
            yield from _module_files(text.partition(":")[0])


def _module_files(module: str) -> Iterator[str]:
    """Its own file and those of its packages, found with nothing imported."""
    folders = [*sys.path, str(Path.cwd())]
    for part in module.split("."):
        if (found := PathFinder.find_spec(part, folders)) is None:
            return
        if found.origin:
            yield found.origin
        folders = list(found.submodule_search_locations or ())
