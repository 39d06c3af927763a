"""Reading text as editors on any platform save it, and the JSON values in it, one at a time."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from trigon_env.checks import brief

STANDARD_INPUT = "-"
MAX_VALUE_CHARACTERS = 2_000_000

# Tabs, no-break spaces, and the byte-order marks that joining files leaves in the middle.
_ODD_SPACE = re.compile("[\t\v\f\xa0\u2000-\u200b\u202f\u3000\ufeff]")
# What lies between values: comments, and the commas of an outermost array.
_GAP = re.compile(r"(?:[\s,\ufeff\u200b]++|#.*+)*+")


def source_name(path: str | Path) -> str:
    """What a message calls the file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def read_text(path: str | Path, max_bytes: int) -> str:
    """A file's text with plain line ends. Raises ValueError if it is not text, or is too large."""
    if str(path) == STANDARD_INPUT:
        data = sys.stdin.buffer.read(max_bytes + 1)
    else:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise ValueError(f"{source_name(path)} is larger than the limit of {max_bytes:,} bytes")
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{source_name(path)}, line {line}: not UTF-8 or UTF-16 text") from None


@contextmanager
def open_text(path: str | Path, max_bytes: int) -> Iterator[TextIO]:
    """As `read_text`, for a file that may be too large to read before it is judged."""
    if str(path) != STANDARD_INPUT and Path(path).stat().st_size > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    stream: Any = sys.stdin.buffer if str(path) == STANDARD_INPUT else io.FileIO(path)
    buffered = io.BufferedReader(stream)
    try:
        with io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek())) as text:
            yield text
    except UnicodeDecodeError:
        raise ValueError(f"{source_name(path)}: not UTF-8 or UTF-16 text") from None


def text_lines(stream: Any, longest: int) -> Iterator[str]:
    """The lines of a binary stream as they arrive, so that a program can await each answer."""
    buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)
    with io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek()), "replace") as text:
        while line := text.readline(longest + 1):
            if len(line := line.removesuffix("\n")) > longest:
                raise ValueError(f"a line is longer than the limit of {longest:,} characters")
            yield line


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
