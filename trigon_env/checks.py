"""Checks on arguments, with messages that name the cause."""

import difflib
import operator
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np

_LONGEST_QUOTE = 160


class _Shortener(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print a number of thousands of digits.
        return "a number of over 38 digits" if x.bit_length() > 128 else repr(x)


def brief(value: object) -> str:
    """A user's value for a message, however long, wide or deep it is."""
    shortener = _Shortener()
    shortener.maxstring = shortener.maxother = 60
    text = shortener.repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """As in "1 deal" and "1,000 deals"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    try:
        if isinstance(value, bool | np.bool_):
            raise TypeError
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {brief(value)}") from None
    if not lowest <= number <= highest:
        raise ValueError(f"{name} must be from {lowest:,} to {highest:,}, not {brief(number)}")
    return number


def seed_number(value: object) -> int:
    return whole_number("seed", value, 0, 2**64 - 1)


def true_or_false(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be true or false, not {brief(value)}")
    return bool(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    close = difflib.get_close_matches(value[:60], choices, 1) if isinstance(value, str) else []
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    raise ValueError(f"unknown {name} {brief(value)}{hint}; choose from {', '.join(choices)}")
