"""Reading text as editors on any platform save it."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

STANDARD_INPUT = "-"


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
