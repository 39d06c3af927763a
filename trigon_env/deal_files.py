"""Files of deals: one layout, a JSON array or JSON Lines, in this form or in Solvitaire's."""

from pathlib import Path
from typing import Any

import numpy as np

from trigon_env.checks import brief
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.files.json_files import json_values
from trigon_env.files.text_files import source_name
from trigon_env.layouts import deck_of

MAX_FILE_BYTES = 256 * 2**20

_SOLVITAIRE_COLUMNS = "tableau piles"


def read_deals(path: str | Path) -> Array:
    """The checked decks of a file, one row of 52 cards a deal. `-` is standard input."""
    decks = bytearray()
    for place, value in json_values(path, MAX_FILE_BYTES):
        try:
            decks += deck_of(_layout_in(value)).tobytes()
        except (TypeError, ValueError) as error:
            number = len(decks) // CARDS + 1
            which = f" (layout {number:,} of the file)" if number > 1 else ""
            raise ValueError(f"{place}{which}: {error}") from None
    if not decks:
        raise ValueError(f"{source_name(path)} holds no deals")
    return np.frombuffer(decks, np.int8).reshape(-1, CARDS)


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
    for pile in ("waste", "foundation", "foundations"):
        cards = value.get(pile)
        if any(cards) if isinstance(cards, list) else cards:
            raise ValueError(f"a deal starts with no card in {pile!r}; this is a game under way")
    stock = value["stock"]
    if columns == _SOLVITAIRE_COLUMNS and isinstance(stock, list):
        stock = stock[::-1]  # Solvitaire draws from the end.
    return {"columns": value[columns], "stock": stock}


def _at_most_one(value: dict[str, Any], *keys: str) -> None:
    given = [repr(key) for key in keys if key in value]
    if len(given) > 1:
        raise ValueError(f"give one of {' and '.join(given)}, not both")
