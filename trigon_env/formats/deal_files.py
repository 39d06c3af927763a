"""Deal files, in every form: JSON layouts, game records, and other programs' boards."""

import dataclasses
import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trigon_env.checks import brief
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import COLUMNS, Array
from trigon_env.files.text_files import first_mark, read_text, source_name, values_in
from trigon_env.formats.board_lines import (
    SOLVITAIRE_COLUMNS,
    boards_in,
    in_lower_case,
    solvitaire_board,
)
from trigon_env.formats.boards import Pile, WrittenBoard
from trigon_env.formats.layouts import deck_of, layout_of
from trigon_env.formats.records import FORMAT, GameRecord
from trigon_env.rules import GAMES, TASK_GAMES, Rules, get_rules

MAX_FILE_BYTES = 256 * 2**20

_FORMS = (
    'JSON holds {"columns": [["QH"], ["7H", "TS"], ...], "stock": ["4H", ...]}, '
    'Solvitaire\'s {"tableau piles": [...], "stock": [...]}, or a game record; '
    "several go in an array, or one on each line."
)
_PILES_OF_A_GAME_UNDER_WAY = ("waste", "foundation", "foundations")

_named_rules = lru_cache(64)(get_rules)


class Entry(NamedTuple):
    """One deal or position of a file, with all that the file says about it."""

    place: str  # For messages: `deals.json, line 3`.
    deck: Array | None  # None where the deal is not known.
    fields: dict[str, Any]
    board: WrittenBoard | None = None  # Where the deck does not say it all.

    def fresh_deck(self) -> Array:
        if self.deck is not None:
            return self.deck
        is_unseen = self.board is not None and self.board.unseen_pile()
        what = "the board has unseen cards" if is_unseen else "this is a game under way"
        raise ValueError(f"{self.place}: {what}, and only a fresh deal will do here")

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
            if isinstance(game, str) and (
                game in TASK_GAMES or game.partition(",")[0].strip().lower() in GAMES
            ):
                return _named_rules(game)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self.place}: its rules cannot be read: {error}") from None
        return None

    def game(self, rules: Rules) -> GameRecord:
        """A game from the deal or board, with no move made."""
        if self.board is not None:
            return GameRecord(rules, None, board=self.board.in_full(rules).text())
        if (record := self.record()) is not None:
            return dataclasses.replace(record, rules=rules, moves=())
        return GameRecord(rules, layout_of(self.fresh_deck()))

    def observation(self, rules: Rules) -> Array:
        """What the player sees of it: in a record, after the moves."""
        if self.board is not None:
            return self.board.observation(rules)
        game = self.record() or self.game(rules)
        if game.rules != rules:
            raise ValueError(f"{self.place} is a game of {game.rules.name}, not of {rules.name}")
        *_, (observation, _) = game.positions()
        return observation


def read_deals(path: str | Path) -> Array:
    """The checked decks of a file, one row of 52 cards a deal. `-` is standard input.

    A game record gives its cards as dealt; `GameRecord.load` also reads its rules and moves.
    """
    return stacked(entry.fresh_deck() for entry in read_entries(path))


def read_board(text: str, game: str | Rules | None = None) -> Array:
    """The compact observation of one board. Raises ValueError for one that cannot arise.

    Without `game` it is of the game that the text names, or else of Trigon, as in `board_text`.
    """
    if not isinstance(text, str):
        raise TypeError(f"a board must be text, not {brief(text)}")
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"the text is longer than the limit of {MAX_FILE_BYTES:,} characters")
    plain = io.StringIO(text, newline=None).read()
    entry, *more = islice(_entries_in(plain, "the text"), 2)
    if more:
        raise ValueError(f"{more[0].place}: a second board begins, where one is wanted")
    return entry.observation((entry.rules() or Rules()) if game is None else get_rules(game))


def stacked(decks: Iterable[Array]) -> Array:
    cards = bytearray()
    for deck in decks:
        cards += deck.data
    return np.frombuffer(cards, np.int8).reshape(-1, CARDS)


def read_entries(path: str | Path) -> Iterator[Entry]:
    return _entries_in(read_text(path, MAX_FILE_BYTES), source_name(path))


def _entries_in(text: str, source: str) -> Iterator[Entry]:
    if first_mark(text) in ("{", "["):
        entries = (
            _json_entry(place + f" (layout {number:,} of the file)" * (number > 1), value)
            for number, (place, value) in enumerate(values_in(text, source), 1)
        )
    else:
        entries = (_board_entry(board, {"rules": board.rules}) for board in boards_in(text, source))
    if (first := next(entries, None)) is None:
        raise ValueError(f"{source} holds no deals")
    yield first
    yield from entries


def _board_entry(board: WrittenBoard, fields: dict[str, Any]) -> Entry:
    deck = board.deck()
    says_more = deck is None or board.redeals is not None
    return Entry(board.place, deck, fields, board if says_more else None)


def _json_entry(place: str, value: Any) -> Entry:
    """Other keys are passed over: a layout must hold all 52 cards, so they cannot change it."""
    try:
        if isinstance(value, dict) and value.get("format") == FORMAT and "layout" not in value:
            layout = GameRecord.from_fields(value).layout
            return Entry(place, None if layout is None else deck_of(layout), value)
        fields = _layout_fields(value)
        if SOLVITAIRE_COLUMNS not in fields:
            return Entry(place, _own_deck(fields), value)
    except (TypeError, ValueError) as error:
        forms = "" if isinstance(value, dict) else f". {_FORMS}"
        raise ValueError(f"{place}: {error}{forms}") from None
    if (deck := _solvitaire_deck(fields)) is not None:
        return Entry(place, deck, value)
    return _board_entry(solvitaire_board(fields, place), value)


def _layout_fields(value: Any) -> dict[str, Any]:
    if isinstance(value, dict) and "layout" in value:
        _at_most_one(value, "layout", "columns", SOLVITAIRE_COLUMNS)
        value = value["layout"]
    if not isinstance(value, dict):
        raise ValueError(f"a layout is an object with 'columns' and 'stock', not {brief(value)}")
    _at_most_one(value, "columns", SOLVITAIRE_COLUMNS)
    return value


def _own_deck(fields: dict[str, Any]) -> Array:
    for key in ("columns", "stock"):
        if key not in fields:
            raise ValueError(f"the layout has no {key!r}; its keys are {brief(list(fields))}")
    if pile := _pile_in_use(fields):
        raise ValueError(
            f"a deal starts with no card in {pile!r}; "
            "write a game under way as a board, or in Solvitaire's form"
        )
    return deck_of({"columns": fields["columns"], "stock": fields["stock"]})


def _solvitaire_deck(fields: dict[str, Any]) -> Array | None:
    """A fresh deal may be in any case. So one with a deal's shape is a game under way only if
    its lower case marks other cards than a deal's, and leaves runs face up."""
    columns = fields[SOLVITAIRE_COLUMNS]
    try:
        deck = deck_of({"columns": columns, "stock": fields["stock"][::-1]})
    except (KeyError, TypeError, ValueError):
        return None
    if _pile_in_use(fields):
        return None
    marks = [sum(map(in_lower_case, column)) for column in columns]
    if marks == [*range(COLUMNS)]:
        return deck
    piles = np.split(deck, np.cumsum(range(1, COLUMNS + 1)))
    runs = (Pile("", "", pile.tolist(), n) for pile, n in zip(piles, marks, strict=False))
    return None if all(map(Pile.descends, runs)) else deck


def _pile_in_use(fields: dict[str, Any]) -> str | None:
    for pile in filter(fields.__contains__, _PILES_OF_A_GAME_UNDER_WAY):
        cards = fields[pile]
        if any(cards) if isinstance(cards, list) else cards:
            return pile
    return None


def _at_most_one(value: dict[str, Any], *keys: str) -> None:
    if len(value.keys() & keys) > 1:
        given = [repr(key) for key in keys if key in value]
        raise ValueError(f"give one of {' and '.join(given)}, not both")
