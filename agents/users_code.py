"""Reaching code that the user has named as `module:factory`."""

import importlib
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

Made = TypeVar("Made")

IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*(\.\w+)*")


def import_from_here() -> None:
    # As for `python -m`, but last, so that a stray file hides no library.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


def imported(name: str) -> Any:
    module, _, attributes = name.partition(":")
    import_from_here()
    found: Any = importlib.import_module(module)
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    return found


def call_factory(
    name: str, factory: Callable[..., Made], offered: Mapping[str, Any], keywords: Mapping[str, Any]
) -> Made:
    """The factory gets `keywords`, and what it accepts of `offered`. `name` is for messages."""
    signature = inspect.signature(factory)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    taken = {key: offered[key] for key in offered if takes_any or key in signature.parameters}
    try:
        signature.bind(**taken, **keywords)
    except TypeError as error:
        raise ValueError(f"{name} cannot be made: {error}") from None
    return factory(**taken, **keywords)
