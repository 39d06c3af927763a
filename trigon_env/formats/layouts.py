"""A deal as a layout of card names, and as the deck that the engine deals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from trigon_env.checks import brief, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.deal import shuffle_deck
from trigon_env.engine.state import COLUMNS, STOCK, Array
from trigon_env.notation import CARD_NAMES, parse_card

LAST_DEAL = 2**63 - 1

_PILE_SIZES = [*range(1, COLUMNS + 1), STOCK]
_PACK = bytes(range(CARDS))


class _Spellings(dict[str, int]):
    """The cards of the short names met so far."""

    def __missing__(self, name: str) -> int:
        card = parse_card(name)
        if len(name) <= 8 and len(self) < 1000:
            self[name] = card
        return card


_card_named = _Spellings().__getitem__


class Layout(TypedDict):
    """Columns bottom card first; the stock first drawn first."""

    columns: list[list[str]]
    stock: list[str]


def deal_number(value: object) -> int:
    return whole_number("deal", value, 0, LAST_DEAL)


def deal_layout(deal: int) -> Layout:
    """The layout of a numbered deal, which is the same in every game."""
    deck = np.empty(CARDS, np.int8)
    shuffle_deck(deck, deal_number(deal))
    return layout_of(deck)


def layout_of(deck: Array) -> Layout:
    names = iter([CARD_NAMES[card] for card in deck.tolist()])
    columns = [[next(names) for _ in range(column + 1)] for column in range(COLUMNS)]
    return {"columns": columns, "stock": list(names)}


def deck_of(layout: Mapping[str, Any]) -> Array:
    """Check a layout, and return its cards in dealing order."""
    if not isinstance(layout, Mapping):
        raise TypeError(f"a layout must be a mapping with columns and stock, not {brief(layout)}")
    if set(layout) != {"columns", "stock"}:
        raise ValueError(f"a layout has the keys 'columns' and 'stock', not {brief(list(layout))}")
    deck = _sound_deck(layout["columns"], layout["stock"])
    return np.frombuffer(deck or _checked_deck(layout), np.int8)


def _sound_deck(columns: Any, stock: Any) -> bytearray | None:
    """The quick way for plain lists, which does not say what is wrong."""
    if type(columns) is not list or len(columns) != COLUMNS:
        return None
    names: list[str] = []
    for pile, size in zip((*columns, stock), _PILE_SIZES, strict=True):
        if type(pile) is not list or len(pile) != size:
            return None
        names += pile
    try:
        deck = bytearray(map(_card_named, names))
    except (TypeError, ValueError):
        return None
    return None if _PACK.translate(None, deck) else deck  # What is left is missing.


def _checked_deck(layout: Mapping[str, Any]) -> bytearray:
    columns = _pile("columns", layout["columns"])
    if len(columns) != COLUMNS:
        raise ValueError(f"a layout has {COLUMNS} columns, not {len(columns)}")
    piles = {f"column {number}": column for number, column in enumerate(columns, 1)}
    piles["the stock"] = layout["stock"]
    cards = {name: _cards(name, pile) for name, pile in piles.items()}
    deck = [card for pile in cards.values() for card in pile]

    faults = [
        f"{name} has {len(pile)} cards, not {size}"
        for (name, pile), size in zip(cards.items(), _PILE_SIZES, strict=True)
        if len(pile) != size
    ]
    counts = Counter(deck)
    if repeated := [CARD_NAMES[card] for card, count in counts.items() if count > 1]:
        faults.append(f"repeated: {' '.join(repeated)}")
    if missing := [name for card, name in enumerate(CARD_NAMES) if card not in counts]:
        faults.append(f"missing: {' '.join(missing)}")
    if faults:
        raise ValueError(f"the layout is not a deal of 52 different cards; {'; '.join(faults)}")
    return bytearray(deck)


def _pile(name: str, pile: Any) -> Sequence[Any]:
    if isinstance(pile, np.ndarray):
        pile = pile.tolist()
    if not isinstance(pile, list | tuple):
        raise TypeError(f"{name} must be a list, not {brief(pile)}")
    if len(pile) > CARDS:
        raise ValueError(f"{name} has {len(pile):,} entries, more than a pack")
    return pile


def _cards(name: str, pile: Any) -> list[int]:
    names = _pile(name, pile)
    try:
        return [parse_card(text) for text in names]
    except (TypeError, ValueError) as error:
        raise type(error)(f"in {name}, {error}") from None
