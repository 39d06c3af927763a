"""Reading a config file, with messages that name the key at fault."""

import re
import tomllib
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from trigon_env.checks import brief, one_of
from trigon_env.files.text_files import read_text
from trigon_train.training.changes import NO_CHANGES, Changes, changed
from trigon_train.training.settings import Settings, Stage

MAX_BYTES = 100_000
MAX_NESTING = 20

_CONFIGS = Path(str(resources.files("trigon_train.configs")))
_SHIPPED = {path.stem: path for path in sorted(_CONFIGS.glob("*.toml"))}
_METHODS = {
    get_args(stage.model_fields["method"].annotation)[0]: stage
    for stage in get_args(get_args(Stage)[0])
}
# What word processors and web pages put in place of spaces and quotes.
_PLAIN = str.maketrans("\xa0\u202f\u201c\u201d\u2018\u2019", "  \"\"''")
# tomllib's memory grows with the square of a dotted key's length.
_KEY = r"""(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
_DEEP = re.compile(rf"(?:\.[ \t]*{_KEY}[ \t]*){{{MAX_NESTING}}}")


def read_config(name: str, changes: Changes = NO_CHANGES) -> Settings:
    """The settings in a file, or in the shipped config of that name."""
    path = config_path(name)
    text = read_text(path, MAX_BYTES)
    try:
        fields = _parse(text)
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply for a config") from None
    except ValueError as error:
        raise ValueError(f"{name} is not valid TOML: {error}") from None
    return settings_from(_tidy(fields, name), name, changes)


def config_path(name: str) -> Path:
    path = Path(name)
    if path.exists() and not path.is_dir():
        return path
    shipped = name.removeprefix("configs/").removesuffix(".toml")
    try:
        return _SHIPPED[one_of("config", shipped, _SHIPPED)]
    except ValueError as error:
        raise ValueError(f"there is no file {name}, and it is an {error}") from None


def is_shipped(name: str) -> bool:
    return config_path(name).resolve().parent == _CONFIGS.resolve()


def parse_change(text: str) -> tuple[str, Any]:
    """`key=value`, where the value is as in TOML, though text needs no quotes."""
    key, equals, value = text.translate(_PLAIN).partition("=")
    if not equals:
        raise ValueError(f"write a setting as key=value, such as seed=3, not {brief(text)}")
    for spelling in (value, value.lower(), re.sub(r"^ *([-+]?)\.", r"\g<1>0.", value)):
        with suppress(ValueError, RecursionError):
            if len(parsed := _parse(f"value = {spelling}")) == 1:
                return key, parsed["value"]
    return key, text.partition("=")[2].strip()


def _parse(text: str) -> dict[str, Any]:
    plain = text.translate(_PLAIN)
    if _DEEP.search(text) or _DEEP.search(plain):
        raise RecursionError
    try:
        return tomllib.loads(text)  # As written first: a teacher's path may hold an apostrophe.
    except tomllib.TOMLDecodeError:
        return tomllib.loads(plain)


def settings_from(fields: dict[str, Any], source: str, changes: Changes = NO_CHANGES) -> Settings:
    if changes:
        source = f"{source} with the given settings"
        fields = _tidy(changed(fields, changes), source)
    try:
        return Settings.model_validate(fields)
    except ValidationError as error:
        faults = "; ".join(_fault(each, dotted=bool(changes)) for each in error.errors()[:5])
        raise ValueError(f"{source}: {faults}") from None


def _tidy(value: Any, source: str, depth: int = 0) -> Any:
    """Keys and fixed words in lower case without stray spaces, and 1e6 as a whole number."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if depth > 2:
        return value
    if isinstance(value, list):
        return [_tidy(entry, source, depth + 1) for entry in value]
    if not isinstance(value, dict):
        return value
    tidied = {}
    for given, entry in value.items():
        if (key := given.strip().lower()) in tidied:
            raise ValueError(f"{source} gives {brief(key)} twice")
        if isinstance(entry, str):
            entry = entry.strip() if key in ("teacher", "module") else entry.strip().lower()
        tidied[key] = entry if key == "keywords" else _tidy(entry, source, depth + 1)
    return tidied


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
    if error["type"] == "list_type":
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
