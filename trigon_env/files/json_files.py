"""The JSON values in a file, one at a time, each with the line that it starts on."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trigon_env.checks import brief
from trigon_env.files.text_files import read_text, source_name

MAX_VALUE_CHARACTERS = 2_000_000
MAX_NESTING = 20

# Tabs, no-break spaces, and the byte-order marks that joining files leaves in the middle.
_ODD_SPACE = re.compile("[\t\v\f\xa0\u2000-\u200b\u202f\u3000\ufeff]")
_SPACE = re.compile(r"[ \n]*")
_NO_BRACKET = r'"[^"\\]*+"[, ]*+|[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+"'
_UP_TO_BRACKET = re.compile(rf"(?:{_NO_BRACKET})*+([\[\]{{}}])")


def _bracketed(levels: int) -> str:
    inside = f"{_NO_BRACKET}|{_bracketed(levels - 1)}" if levels > 1 else _NO_BRACKET
    return rf"[\[{{](?:{inside})*+[\]}}]"


_SHALLOW_VALUE = re.compile(_bracketed(4))


class NotJsonError(ValueError):
    """A file whose text is not JSON, whatever it may hold."""


def json_values(path: str | Path, max_bytes: int) -> Iterator[tuple[str, Any]]:
    """Each value of a file, with its place for messages: `deals.json, line 3`.

    Values may follow one another, as in JSON Lines. An outermost array gives its entries, so
    that only one is in memory at a time. Keys are put in lower case, without stray spaces.
    """
    reader = _Reader(_ODD_SPACE.sub(" ", read_text(path, max_bytes)), source_name(path))
    while first := reader.peek():
        if first != "[":
            yield reader.value()
            continue
        reader.take("[")
        while not reader.take("]"):
            yield reader.value()
            if not reader.take(",") and reader.peek() != "]":
                raise reader.syntax_error("expecting ',' or ']'")


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self._text, self._source = text, source
        self._index, self._line = 0, 1
        self._decoder = json.JSONDecoder(object_pairs_hook=_tidy_object, parse_int=_integer)

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        start = self._next_start()
        return self._text[start : start + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        if found:
            self._move_to(self._next_start() + 1)
        return found

    def value(self) -> tuple[str, Any]:
        start = self._next_start()
        if start == len(self._text):
            raise self.syntax_error("the file ends too soon")
        self._move_to(start)
        place = f"{self._source}, line {self._line}"
        end, broken_limit = self._extent()
        text = self._text[self._index : end]
        try:
            value, length = self._decoder.raw_decode(text)
        except json.JSONDecodeError as error:
            ran_out = error.pos >= len(text) or error.msg.startswith("Unterminated")
            if ran_out and broken_limit:
                raise ValueError(f"{place}: {broken_limit}") from None
            # A missing comma or bracket belongs after the last thing read, not on the next line.
            missing = ran_out or "delimiter" in error.msg
            self._move_to(self._index + (len(text[: error.pos].rstrip()) if missing else error.pos))
            cause = error.msg[0].lower() + re.sub("( starting)? at$", "", error.msg[1:])
            raise self.syntax_error("the file ends too soon" if ran_out else cause) from None
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        self._move_to(self._index + length)
        return place, value

    def syntax_error(self, cause: str) -> NotJsonError:
        column = self._index - self._text.rfind("\n", 0, self._index)
        rest = self._text[self._index : self._index + 20].partition("\n")[0]
        return NotJsonError(
            f"{self._source}, line {self._line}, column {column}: not valid JSON: {cause}"
            + (f" at {rest!r}" if rest else "")
        )

    def _extent(self) -> tuple[int, str | None]:
        """How far the decoder may read, and the limit that stops it there, if one does."""
        index, depth, last = self._index, 0, self._index + MAX_VALUE_CHARACTERS
        if shallow := _SHALLOW_VALUE.match(self._text, index, last):
            return shallow.end(), None
        while bracket := _UP_TO_BRACKET.match(self._text, index, last):
            index = bracket.end()
            depth += 1 if bracket[1] in "[{" else -1
            if depth <= 0:
                return index, None
            if depth > MAX_NESTING:
                return index, f"nested deeper than the limit of {MAX_NESTING} levels"
        too_long = f"one value is longer than the limit of {MAX_VALUE_CHARACTERS:,} characters"
        return last, too_long if last < len(self._text) else None

    def _next_start(self) -> int:
        spaces = _SPACE.match(self._text, self._index)
        return spaces.end() if spaces else self._index

    def _move_to(self, index: int) -> None:
        self._line += self._text.count("\n", self._index, index)
        self._index = index


def _tidy_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    tidy: dict[str, Any] = {}
    for written, value in pairs:
        key = " ".join(written.lower().split())
        if key in tidy:
            raise ValueError(f"the key {brief(key)} is given twice")
        tidy[key] = value
    return tidy


def _integer(digits: str) -> int:
    if len(digits) > 100:
        raise ValueError(f"a number has {len(digits):,} digits, over the limit of 100")
    return int(digits)
