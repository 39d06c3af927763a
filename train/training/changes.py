"""Changes to a config, by dotted keys such as `stages.0.steps`."""

import copy
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from trigon_env.checks import brief
from trigon_env.rules import Rules

Changes: TypeAlias = Mapping[str, Any]
NO_CHANGES: Changes = MappingProxyType({})

_MOST_PARTS = 20


def changed(fields: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """A copy of a config's fields. A change that is a table adds to the table that is there."""
    fields = copy.deepcopy(fields)
    for key, value in changes.items():
        parts = [part.strip() for part in key.split(".")] if isinstance(key, str) else []
        if not 0 < len(parts) <= _MOST_PARTS or not all(parts):
            raise ValueError(f"a setting has a key such as stages.0.steps, not {brief(key)}")
        _change(fields, parts, _plain(value), "")
    return fields


def _change(holder: Any, parts: list[str], value: Any, place: str) -> None:
    first, *rest = parts
    slot: int | str
    if isinstance(holder, list):
        if not (first.isdecimal() and len(first) < 9 and int(first) < len(holder)):
            raise ValueError(
                f"there is no {place}{first[:60]}: {place[:-1]} has {len(holder)}, numbered from 0"
            )
        slot, present = int(first), holder[int(first)]
    elif isinstance(holder, dict):
        slot = first if place.startswith("network.keywords.") else first.lower()
        present = holder.setdefault(slot, [{}] if slot == "stages" else {})
    else:
        raise ValueError(f"there is no {place}{first[:60]}: {place[:-1]} is not a table")
    if rest:
        _change(present, rest, value, f"{place}{slot}.")
    elif isinstance(value, dict) and isinstance(present, dict):
        for key, entry in value.items():
            _change(present, [key], entry, f"{place}{slot}.")
    else:
        holder[slot] = value


def _plain(value: Any) -> Any:
    """What a sweep may hand over, as a config file would have it."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Rules):
        return value.name
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if callable(value) and hasattr(value, "__qualname__"):
        return f"{value.__module__}:{value.__qualname__}"
    return value
