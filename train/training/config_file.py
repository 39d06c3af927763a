"""A run's settings, from a config and the changes to it. Messages name the key at fault."""

import copy
import os
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias, get_args

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from trigon_env.checks import brief, one_of
from trigon_env.envs.tasks import TASKS
from trigon_env.files.text_files import read_text
from trigon_env.rules import Rules
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings, Stage

Changes: TypeAlias = Mapping[str, Any]  # By dotted keys, such as `stages.0.steps`.

DEFAULT_CONFIG = "trigon"
MAX_BYTES = 100_000

_NO_CHANGES: Changes = MappingProxyType({})
_MOST_DOTS_IN_LINE = 500  # tomllib's memory grows with the square of a dotted key's length.
_MOST_PARTS_OF_KEY = 20
_CONFIGS = Path(str(resources.files("trigon_train.configs")))
_SHIPPED = {path.stem: path for path in sorted(_CONFIGS.glob("*.toml"))}
_METHODS = {
    get_args(stage.model_fields["method"].annotation)[0]: stage
    for stage in get_args(get_args(Stage)[0])
}


def default_folder(config: str | None) -> Path:
    return Path("runs", Path(config or DEFAULT_CONFIG).stem)


def chosen_settings(
    config: str | None, changes: Changes, resumed: RunFolder | None
) -> tuple[str, Settings]:
    """The config's name too. With no config, a resumed run keeps its own."""
    name = DEFAULT_CONFIG if config is None else config
    if not (resumed and resumed.record_file.exists()):
        return name, read_config(name, changes)
    record = resumed.record()
    stored = record.settings.model_dump()
    # Another release had its own defaults, and its own shipped configs.
    if config is None or (name == record.config and not (record.is_current or _is_users(name))):
        name, source, given = record.config, str(resumed.record_file), {}
    else:
        source, given = name, _fields_of(name, changes)
        stored = {"seed": record.seed} if record.is_current else stored
    settings = _settings_from(_filled_from(stored, given), source, changes)
    _require_named_again(settings, [given, changes], resumed)
    return name, settings


def read_config(name: str, changes: Changes = _NO_CHANGES) -> Settings:
    """The settings in a file or a shipped config. A task's id means the config `task` on it."""
    settings = _settings_from(_fields_of(name, changes), name, changes)
    if settings.validation.on_held_out_mixes:
        raise ValueError(f"{name}: a new run cannot be validated on the mixes that test it")
    return settings


def parse_change(text: str) -> tuple[str, Any]:
    """`key=value`, where the value is as in TOML, though text needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ValueError(f"write a setting as key=value, such as seed=3, not {brief(text)}")
    for spelling in (value, value.lower()):  # As in True.
        with suppress(ValueError, RecursionError):
            if len(parsed := _parse(f"value = {spelling}")) == 1:
                return key, parsed["value"]
    with suppress(ValueError):
        return key, float(value)  # As in .5
    return key, value


def _fields_of(name: str, changes: Changes) -> dict[str, Any]:
    if name.startswith("Patience/") and not Path(name).is_file():
        if changes.get("game", one_of("task", name, TASKS)) != name:
            raise ValueError(f"{name} has its own game: to set another, name the config task")
        return _fields_of(str(_SHIPPED["task"]), changes) | {"game": name}
    text = read_text(_config_path(name), MAX_BYTES)
    try:
        fields: dict[str, Any] = _with_whole_numbers(_parse(text))
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply for a config") from None
    except ValueError as error:
        raise ValueError(f"{name} is not valid TOML: {error}") from None
    return fields


def _filled_from(stored: Any, given: Any) -> Any:
    """`given`, with the stored value of each key that it leaves out."""
    if isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        return list(map(_filled_from, stored, given))
    are_tables = isinstance(stored, dict) and isinstance(given, dict)
    if are_tables and stored.get("method") == given.get("method"):
        return stored | {key: _filled_from(stored.get(key), value) for key, value in given.items()}
    return given


def _config_path(name: str) -> Path:
    path = Path(name)
    if path.exists() and not path.is_dir():
        return path
    shipped = name.removeprefix("configs/").removesuffix(".toml")
    try:
        return _SHIPPED[one_of("config", shipped, _SHIPPED)]
    except ValueError as error:
        raise ValueError(f"there is no file {name}, and it is an {error}") from None


def _is_users(config: str) -> bool:
    """Whether it is the user's own file, or was. Shipped configs have bare names or task ids."""
    path = Path(config)
    if path.exists() and not path.is_dir():
        return path.resolve().parent != _CONFIGS.resolve()
    return path.suffix == ".toml" and path.parent != Path("configs")


def _require_named_again(settings: Settings, given: list[Changes], resumed: RunFolder) -> None:
    """Anyone may have written the record, so its word alone runs no code."""
    named = set(_texts_in(_plain(given)))
    for key, name in settings.users_code.items():
        if name not in named:
            raise ValueError(
                f"{resumed.record_file} names the code {brief(name)}, and resuming imports nothing "
                "unasked. If you trust it, name it again: give the run's config file, or add "
                f"--set {shlex.quote(f'{key}={name}')} (in Python, settings={ {key: name} })"
            )


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(entry)


def _parse(text: str) -> dict[str, Any]:
    if any(line.count(".") > _MOST_DOTS_IN_LINE for line in text.split("\n")):
        raise RecursionError
    return tomllib.loads(text)


def _with_whole_numbers(value: Any) -> Any:
    """Steps may be written as 1e6. The keywords of a user's network stay as they are."""
    if isinstance(value, list):
        return list(map(_with_whole_numbers, value))
    if isinstance(value, dict):
        return {
            key: entry if key == "keywords" else _with_whole_numbers(entry)
            for key, entry in value.items()
        }
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _settings_from(fields: dict[str, Any], source: str, changes: Changes) -> Settings:
    if changes:
        source = f"{source} with the given settings"
        fields = _with_whole_numbers(_changed(fields, changes))
    try:
        return Settings.model_validate(fields)
    except ValidationError as error:
        faults = "; ".join(_fault(each, dotted=bool(changes)) for each in error.errors()[:5])
        raise ValueError(f"{source}: {faults}") from None


def _changed(fields: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """A copy of a config's fields. A change that is a table adds to the table that is there."""
    fields = copy.deepcopy(fields)
    for key, value in changes.items():
        parts = [part.strip() for part in key.split(".")] if isinstance(key, str) else []
        if not 0 < len(parts) <= _MOST_PARTS_OF_KEY or not all(parts):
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
        slot, present = first, holder.setdefault(first, [{}] if first == "stages" else {})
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


def _fault(error: ErrorDetails, dotted: bool) -> str:
    """A file's stages count from 1. With `dotted` they count from 0, as in a change's key."""
    parts = list(error["loc"])
    if parts[:1] == ["stages"]:
        del parts[2:3]  # pydantic puts the method after a stage's number.
    place = "".join(
        f"[{part + 1}]" if isinstance(part, int) and not dotted else f".{str(part)[:60]}"
        for part in parts
    ).lstrip(".")
    if error["type"] == "extra_forbidden":
        try:
            one_of("key", parts[-1], _table_at(error["loc"][:-1]).model_fields)
        except ValueError as unknown:
            return f"{place}: {unknown}"
    if error["type"] == "missing":
        return f"{place} is missing"
    if error["type"] == "list_type" and parts == ["stages"]:
        return f"begin each stage with [[{place}]], in double brackets"
    if error["type"].startswith(("union_tag", "model_")) and not isinstance(error["input"], dict):
        return f"{place} must be a table of settings, not {brief(error['input'])}"
    if error["type"].startswith("union_tag"):
        given = brief(error["input"].get("method"))
        return f"{place}.method must be one of {', '.join(_METHODS)}, not {given}"
    if error["type"] == "value_error":
        return ": ".join(filter(None, [place, str(error["ctx"]["error"])]))
    return f"{place}: {error['msg'][0].lower()}{error['msg'][1:]}, not {brief(error['input'])}"


def _table_at(place: tuple[int | str, ...]) -> type[BaseModel]:
    if not place:
        return Settings
    table: Any = _METHODS.get(place[-1]) or Settings.model_fields[str(place[0])].annotation
    return table  # type: ignore[no-any-return]
