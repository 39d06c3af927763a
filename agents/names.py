"""An agent's name as it is typed: `expert,budget=50`, `runs/a`, `sb3:model.zip,mode=useful`."""

import os
import re
from typing import Any

from trigon_env.checks import brief

SB3_PREFIX = "sb3:"
LABEL = "as"  # What tables call the agent. No factory can have a parameter of this name.

_BEFORE_KEYWORD = re.compile(r",(?=\s*[^\W\d]\w*\s*=)")
_WHOLE = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,40})")
_FRACTION = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+)", re.I)
_WORDS = {"true": True, "false": False, "none": None}


def split_name(text: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The agent and its keywords. The longest start that is a file or a folder stays whole."""
    if not isinstance(text, str | os.PathLike):
        raise TypeError(f"an agent is named by text or a path, not {brief(text)}")
    text = os.fspath(text)
    ends = [comma.start() for comma in _BEFORE_KEYWORD.finditer(text)] + [len(text)]
    end = next((end for end in reversed(ends) if _exists(text[:end])), None)
    if end is None:
        end = ends[0]
        head, comma, rest = text[:end].partition(",")
        if comma and not text.startswith(SB3_PREFIX) and os.sep not in text[:end]:
            raise ValueError(f"write a keyword of {brief(head)} as name=value, not {brief(rest)}")
    keywords: dict[str, Any] = {}
    for written in _BEFORE_KEYWORD.split(text[end:])[1:]:
        key, _, value = (part.strip() for part in written.partition("="))
        if key in keywords:
            raise ValueError(f"the keyword {key} is given twice in {brief(text)}")
        keywords[key] = value if key == LABEL else _value(value)
    return text[:end], keywords


def _exists(name: str) -> bool:
    return any(map(os.path.exists, (name, name.removeprefix(SB3_PREFIX))))


def _value(text: str) -> Any:
    if _WHOLE.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text):
        return float(text)
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    return _WORDS.get(text.lower(), text)
