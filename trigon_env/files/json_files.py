"""The JSON values in a file, one at a time, each with the line that it starts on."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trigon_env.checks import brief
from trigon_env.files.text_files import read_text, source_name

MAX_VALUE_CHARACTERS = 2_000_000

# Tabs, no-break spaces, and the byte-order marks that joining files leaves in the middle.
_ODD_SPACE = re.compile("[\t\v\f\xa0\u2000-\u200b\u202f\u3000\ufeff]")
# What lies between values: comments, and the commas of an outermost array.
_GAP = re.compile(r"(?:[\s,\ufeff\u200b]++|#.*+)*+")


def json_values(path: str | Path, max_bytes: int) -> Iterator[tuple[str, Any]]:
    return values_in(read_text(path, max_bytes), source_name(path))


def first_mark(text: str) -> str:
    """The first character that is no space or comment; empty if there is none."""
    start = _after_gap(text, 0)
    return text[start : start + 1]


def values_in(text: str, source: str) -> Iterator[tuple[str, Any]]:
    """Each value, with its place for messages: `deals.json, line 3`.

    Values may follow one another, as in JSON Lines. An outermost array gives its entries, so
    that only one is in memory at a time. Keys are put in lower case, without stray spaces.
    """
    text, decoder = _ODD_SPACE.sub(" ", text), json.JSONDecoder(object_pairs_hook=_tidy_object)
    end, counted, line, in_array = 0, 0, 1, False
    window, offset = "", 0  # The decoder sees no more, so that one value cannot fill the memory.
    while (start := _after_gap(text, end)) < len(text) or in_array:
        if text.startswith("]" if in_array else "[", start):
            end, in_array = start + 1, not in_array
            continue
        line, counted = line + text.count("\n", counted, start), start
        if not window or start - offset > MAX_VALUE_CHARACTERS:
            window, offset = text[start : start + 3 * MAX_VALUE_CHARACTERS], start
        try:
            value, end = decoder.raw_decode(window, start - offset)
        except json.JSONDecodeError as error:
            if (end := error.pos) + offset - start <= MAX_VALUE_CHARACTERS:
                raise _syntax_error(source, error.msg, text, offset + end) from None
        except RecursionError:
            raise ValueError(f"{source}, line {line}: the value is nested too deep") from None
        except ValueError as error:
            raise ValueError(f"{source}, line {line}: {error}") from None
        if (end := offset + end) - start > MAX_VALUE_CHARACTERS:
            raise ValueError(
                f"{source}, line {line}: one value is longer than the limit of "
                f"{MAX_VALUE_CHARACTERS:,} characters"
            )
        yield f"{source}, line {line}", value


def _after_gap(text: str, index: int) -> int:
    gap = _GAP.match(text, index)
    return gap.end() if gap else index


def _syntax_error(source: str, cause: str, text: str, index: int) -> ValueError:
    where = json.JSONDecodeError(cause, text, index)
    cause = cause.removesuffix(" at").lower() if index < len(text) else "the file ends too soon"
    return ValueError(
        f"{source}, line {where.lineno}, column {where.colno}: not valid JSON: {cause}"
    )


def _tidy_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    tidy: dict[str, Any] = {}
    for written, value in pairs:
        key = " ".join(written.lower().split())
        if key in tidy:
            raise ValueError(f"the key {brief(key)} is given twice")
        tidy[key] = value
    return tidy
