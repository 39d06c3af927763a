"""Reading text as editors on any platform save it."""

import codecs
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

STANDARD_INPUT = "-"

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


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
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ValueError(f"{source_name(path)}, line {line}: not UTF-8 or UTF-16 text") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_lines(stream: BinaryIO, longest: int) -> Iterator[str]:
    """The lines of a stream as they arrive, so that another program can await each answer."""
    head = stream.read(2)
    decoder = codecs.getincrementaldecoder(_encoding(head))("replace")
    line, after_return = "", False
    for data in chain([head], iter(lambda: stream.read(1), b"")):
        for character in decoder.decode(data):
            if character not in "\r\n":
                line += character
            elif not (after_return and character == "\n"):
                yield line
                line = ""
            after_return = character == "\r"
        if len(line) > longest:
            raise ValueError(f"a line of input is longer than the limit of {longest:,} characters")
    if line:
        yield line


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    if b"\0" in data[:2]:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8-sig"
