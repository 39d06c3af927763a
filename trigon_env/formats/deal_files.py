"""Files of deals: one layout, a JSON array or JSON Lines, in this form or in Solvitaire's."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trigon_env.checks import brief
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.files.json_files import json_values
from trigon_env.files.text_files import source_name
from trigon_env.formats.layouts import deck_of
from trigon_env.formats.records import FORMAT, GameRecord
from trigon_env.rules import GAMES, Rules, get_rules

MAX_FILE_BYTES = 256 * 2**20

_SOLVITAIRE_COLUMNS = "tableau piles"
_FORMS = (
    'A deal file is JSON: {"columns": [["QH"], ["7H", "TS"], ...], "stock": ["4H", ...]}, '
    'Solvitaire\'s {"tableau piles": [...], "stock": [...]}, or a game record; '
    "several go in an array, or one on each line."
)

_named_rules = lru_cache(64)(get_rules)


class Entry(NamedTuple):
    """One deal of a file, with all that the file says about it."""

    place: str  # For messages: `deals.json, line 3`.
    deck: Array
    fields: dict[str, Any]

    def record(self) -> GameRecord | None:
        """The checked record, if the entry is one."""
        if self.fields.get("format") != FORMAT:
            return None
        try:
            return GameRecord.from_fields(self.fields)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self.place}: {error}") from None

    def rules(self) -> Rules | None:
        """What its `rules` or `game` names. A `game` that is no known game's name is a label."""
        rules, game = self.fields.get("rules"), self.fields.get("game")
        try:
            if rules is not None:
                return Rules(**rules) if isinstance(rules, dict) else get_rules(rules)
            if isinstance(game, str) and game.partition(",")[0].strip().lower() in GAMES:
                return _named_rules(game)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self.place}: its rules cannot be read: {error}") from None
        return None


def read_deals(path: str | Path) -> Array:
    """The checked decks of a file, one row of 52 cards a deal. `-` is standard input.

    A game record gives its cards as dealt; `GameRecord.load` also reads its rules and moves.
    """
    return decks_of(read_entries(path))


def decks_of(entries: Iterable[Entry]) -> Array:
    decks = bytearray()
    for entry in entries:
        decks += entry.deck.data
    return np.frombuffer(decks, np.int8).reshape(-1, CARDS)


def read_entries(path: str | Path) -> Iterator[Entry]:
    number = 0
    for number, (place, value) in enumerate(json_values(path, MAX_FILE_BYTES), 1):
        if number > 1:
            place += f" (layout {number:,} of the file)"
        try:
            deck = _deck_in(value)
        except (TypeError, ValueError) as error:
            forms = "" if isinstance(value, dict) else f". {_FORMS}"
            raise ValueError(f"{place}: {error}{forms}") from None
        yield Entry(place, deck, value)
    if not number:
        raise ValueError(f"{source_name(path)} holds no deals")


def _deck_in(value: Any) -> Array:
    if isinstance(value, dict) and value.get("format") == FORMAT and "layout" not in value:
        return deck_of(GameRecord.from_fields(value).layout)
    return deck_of(_layout_in(value))


def _layout_in(value: Any) -> dict[str, Any]:
    """Other keys are passed over: a layout must hold all 52 cards, so they cannot change it."""
    if isinstance(value, dict) and "layout" in value:
        _at_most_one(value, "layout", "columns", _SOLVITAIRE_COLUMNS)
        value = value["layout"]
    if not isinstance(value, dict):
        raise ValueError(f"a layout is an object with 'columns' and 'stock', not {brief(value)}")
    _at_most_one(value, "columns", _SOLVITAIRE_COLUMNS)
    columns = _SOLVITAIRE_COLUMNS if _SOLVITAIRE_COLUMNS in value else "columns"
    for key in (columns, "stock"):
        if key not in value:
            raise ValueError(f"the layout has no {key!r}; its keys are {brief(list(value))}")
    for pile in filter(value.__contains__, ("waste", "foundation", "foundations")):
        cards = value[pile]
        if any(cards) if isinstance(cards, list) else cards:
            raise ValueError(f"a deal starts with no card in {pile!r}; this is a game under way")
    stock = value["stock"]
    if columns == _SOLVITAIRE_COLUMNS and isinstance(stock, list):
        stock = stock[::-1]  # Solvitaire draws from the end.
    return {"columns": value[columns], "stock": stock}


def _at_most_one(value: dict[str, Any], *keys: str) -> None:
    if len(value.keys() & keys) > 1:
        given = [repr(key) for key in keys if key in value]
        raise ValueError(f"give one of {' and '.join(given)}, not both")
