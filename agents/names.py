"""What a name such as `expert,budget=50`, `runs/a` or `sb3:model.zip` stands for."""
# ruff: noqa: PTH110, PTH112 (unlike Path's, these never raise for text that is no path)

import os
import re
from pathlib import Path
from typing import Any

from trigon_agents.users_code import IMPORT_PATH
from trigon_env.checks import brief

POLICY_FILE = "policy.safetensors"
SB3_PREFIX = "sb3:"
LABEL = "as"  # What tables call the agent. No factory can have a parameter of this name.

SEARCHERS = ("search", "expert")  # Slow agents, which take a budget.
PRETRAINED = ("pretrained", "pretrained-full", "pretrained-onward")
BUILT_IN = ("random", "greedy", "heuristic", *SEARCHERS, *PRETRAINED)

_BEFORE_KEYWORD = re.compile(r",(?=\s*[^\W\d]\w*\s*=)")
_WHOLE = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,40})")
_FRACTION = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+)", re.I)
_WORDS = {"true": True, "false": False, "none": None}


def split_name(text: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The source and its keywords. The longest start that is a file or a folder stays whole."""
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


def policy_path(source: str) -> Path | None:
    """The policy file that `source` means, if it is a run folder or a file."""
    if source in BUILT_IN or sb3_path(source):
        return None
    path, exists = Path(source), os.path.exists(source)
    if exists and path.is_dir():
        if not (path / POLICY_FILE).is_file():
            raise ValueError(f"{path} is not a run folder with a policy: it has no {POLICY_FILE}")
        return path / POLICY_FILE
    if path.suffix.lower() == ".zip" and (exists or not IMPORT_PATH.fullmatch(source)):
        raise ValueError(
            f"{source} looks like a Stable-Baselines3 model. Such a file can run code when it is "
            f"opened, so if you trust it, name it {SB3_PREFIX}{source}"
        )
    return path if exists else None


def sb3_path(source: str) -> Path | None:
    """The file that `sb3:FILE` means. As in SB3, its ending may be left out."""
    name = source.removeprefix(SB3_PREFIX)
    if name == source or os.path.exists(source):
        return None
    if found := next(filter(os.path.isfile, (name, f"{name}.zip")), None):
        return Path(found)
    is_users_module = Path("sb3.py").exists() and not name.endswith(".zip")
    return None if is_users_module else Path(name)


def run_folders(name: str) -> list[str]:
    """The runs in a folder of several seeds, each with the keywords; or else just `name`."""
    source = split_name(name)[0]
    if source in BUILT_IN or not os.path.isdir(source) or Path(source, POLICY_FILE).exists():
        return [name]
    runs = [str(policy.parent) for policy in Path(source).glob(f"seed-*/{POLICY_FILE}")]
    runs.sort(key=lambda run: (len(run), run))
    return [run + name.removeprefix(source) for run in runs] or [name]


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
