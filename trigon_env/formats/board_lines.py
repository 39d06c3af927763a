"""Boards as other programs write them: PySolFC's text, 156 digits, and Solvitaire's JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from trigon_env.checks import brief, whole_number
from trigon_env.engine.card_sets import CARDS, RANKS, UNSEEN
from trigon_env.engine.state import COLUMNS, DEALT
from trigon_env.files.text_files import MAX_VALUE_CHARACTERS
from trigon_env.formats.boards import UNSEEN_MARK, Pile, WrittenBoard
from trigon_env.notation import CARD_NAMES, SUIT_LETTERS, in_plain_capitals, parse_card
from trigon_env.rules import Rules, get_rules

SOLVITAIRE_COLUMNS = "tableau piles"

_LABELS = {
    "TALON": "the stock",
    "STOCK": "the stock",
    "WASTE": "the waste",
    "FOUNDATION": "the foundations",
    "FOUNDATIONS": "the foundations",
    "REDEALS": "Redeals",
    "GAME": "Game",
}
_LINE = re.compile(r".+")
_COMMENT = re.compile(r"(?<!#)#(?!#(?:[\s>]|$)).*")  # Any `#` but those of an unseen card.
_DIGITS = re.compile(r"""["']?(\d[\d ]*+)["']?""")
_WORD = re.compile(r"<[^<>]*+>|(?:\d\d?|[ATJQK]) ++[CDHS]\b|\S+")  # A card may have spaces in it.
_FOUNDATION = re.compile(r"\b([CDHS]) *+[-–] *+(\d\d?|[ATJQK])\b")
_NO_CARDS = ("-", "--")
_DIGIT_CARDS = {f"{card % RANKS + 1:02}{card // RANKS + 1}": card for card in range(CARDS)}

_Line = tuple[str, str]  # Its place for messages, and its text.


@dataclass
class _Lines:
    """Those of one board."""

    place: str
    labelled: dict[str, _Line] = field(default_factory=dict)
    columns: list[_Line] = field(default_factory=list)
    digits: str = ""


def boards_in(text: str, source: str) -> Iterator[WrittenBoard]:
    """A board is its labelled lines and seven columns, or one line of digits."""
    before: _Lines | None = None
    for lines in _grouped(_lines_of(text, source)):
        is_all_labels = not lines.columns and not lines.digits
        if (
            before
            and before.columns
            and is_all_labels
            and not before.labelled.keys() & lines.labelled
        ):
            before.labelled |= lines.labelled  # They stand below their columns.
            continue
        if before:
            yield _board_of(before)
        before = lines
    if before:
        yield _board_of(before)


def _grouped(all_lines: Iterator[_Line]) -> Iterator[_Lines]:
    lines: _Lines | None = None
    for place, line in all_lines:
        if line.startswith(("{", "[")):
            raise ValueError(f"{place}: JSON follows other text; only `#` comments may come first")
        label, colon, rest = line.partition(":")
        digits, is_labelled = _DIGITS.fullmatch(line), colon and label
        if lines and (
            (digits and (lines.columns or lines.labelled.keys() != {"Game"}))
            or lines.digits
            or (is_labelled and lines.columns)
            or len(lines.columns) > COLUMNS
        ):
            yield lines
            lines = None
        lines = lines or _Lines(place)
        if digits:
            lines.digits = digits[1].replace(" ", "")
        elif not is_labelled:
            lines.columns.append((place, rest if colon else line))
        elif (name := _LABELS.get(label.strip())) is None:
            raise ValueError(
                f"{place}: {brief(label)} is none of Game, Talon, Stock, Waste, Foundations "
                "and Redeals"
            )
        elif lines.labelled.setdefault(name, (place, rest))[0] != place:
            raise ValueError(f"{place}: this board has a line for {name} already")
    if lines:
        yield lines


def _lines_of(text: str, source: str) -> Iterator[_Line]:
    number, counted = 1, 0
    for found in _LINE.finditer(text):
        number, counted = number + text.count("\n", counted, found.start()), found.start()
        place = f"{source}, line {number}"
        if len(found[0]) > MAX_VALUE_CHARACTERS:
            raise ValueError(f"{place}: over the limit of {MAX_VALUE_CHARACTERS:,} characters")
        line = _COMMENT.sub("", in_plain_capitals(found[0]).replace(",", " "))
        if line.partition(":")[0].strip() == "GAME":  # Its commas and its case count.
            yield place, "GAME:" + _COMMENT.sub("", found[0]).partition(":")[2]
        elif words := line.split():
            yield place, " ".join(words)


def _board_of(lines: _Lines) -> WrittenBoard:
    def line(name: str) -> _Line:
        return lines.labelled.get(name, (lines.place, ""))

    def pile(name: str, place: str, text: str) -> Pile:
        return _pile_of(
            name, place, [word for word in _WORD.findall(text) if word not in _NO_CARDS]
        )

    rules = _rules(*line("Game")) if "Game" in lines.labelled else None
    if lines.digits:
        return replace(_board_of_digits(lines.digits, lines.place), rules=rules)
    columns = [pile(f"column {n}", *each) for n, each in enumerate(lines.columns, 1)]
    if len(columns) > COLUMNS:
        raise ValueError(f"{columns[-1].place}: a board has only {COLUMNS} columns")
    if len(columns) < COLUMNS:
        raise ValueError(
            f"{lines.place}: a board has {COLUMNS} columns, not {len(columns)}; "
            "write `:` for a space"
        )
    (stock_place, stock), waste = line("the stock"), pile("the waste", *line("the waste"))
    if "==>" in stock and not waste.cards:  # Klondike-Solver's `Talon: waste ==> stock <==`.
        top_first, _, stock = stock.removesuffix("<==").partition("==>")
        waste = pile("the waste", stock_place, top_first)
        waste = waste._replace(cards=waste.cards[::-1])
    place, tops = line("the foundations")
    tops = _FOUNDATION.sub(lambda top: "" if top[2] == "0" else top[2] + top[1], tops)
    return WrittenBoard(
        lines.place,
        pile("the stock", stock_place, stock),
        waste,
        _up_to_tops(pile("the foundations", place, tops)),
        columns,
        _redeals(*line("Redeals")),
        line("Redeals")[0],
        rules,
    )


def _rules(place: str, text: str) -> Rules:
    try:
        return get_rules(text.strip())
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _redeals(place: str, text: str) -> int | None:
    if (text := text.strip()) in ("", "UNLIMITED"):
        return None
    if not text.isdecimal() or len(text) > 3:
        raise ValueError(f"{place}: Redeals is the number of passes left, not {brief(text)}")
    return int(text)


def _board_of_digits(digits: str, place: str) -> WrittenBoard:
    """Rank and suit for each card: the columns dealt across, row by row, and then the stock."""
    if len(digits) != 3 * CARDS:
        raise ValueError(f"{place}: a deal in digits has {3 * CARDS}, not {len(digits):,}")
    groups = [digits[start : start + 3] for start in range(0, len(digits), 3)]
    for number, group in enumerate(groups, 1):
        if group not in _DIGIT_CARDS:
            raise ValueError(
                f"{place}: card {number} is {group}, not a rank from 01 to 13 and then a suit "
                f"from 1 to 4 ({SUIT_LETTERS})"
            )
    cards = [_DIGIT_CARDS[group] for group in groups]
    across = (column for row in range(COLUMNS) for column in range(row, COLUMNS))
    columns: list[list[int]] = [[] for _ in range(COLUMNS)]
    for column, card in zip(across, cards, strict=False):
        columns[column].append(card)
    return WrittenBoard(
        place,
        Pile("the stock", place, cards[DEALT:]),
        Pile("the waste", place),
        Pile("the foundations", place),
        [Pile(f"column {n + 1}", place, column, n) for n, column in enumerate(columns)],
    )


def solvitaire_board(fields: Mapping[str, Any], place: str) -> WrittenBoard:
    """Each pile has its top card last, and a suit in lower case marks a face-down card."""

    def listed(name: str, value: Any) -> Sequence[Any]:
        if not isinstance(value, list) and value not in ("", None):  # Its own writer has "" for [].
            raise ValueError(f"{place}: {name} must be a list, not {brief(value)}")
        return value or []

    def pile(name: str, value: Any) -> Pile:
        return _pile_of(name, place, listed(name, value))

    def column(number: int, value: Any) -> Pile:
        words = listed(name := f"column {number}", value)
        return _pile_of(
            name, place, [f"<{word}>" if in_lower_case(word) else word for word in words]
        )

    columns = listed(repr(SOLVITAIRE_COLUMNS), fields[SOLVITAIRE_COLUMNS])
    if len(columns) != COLUMNS:
        raise ValueError(f"{place}: a layout has {COLUMNS} columns, not {len(columns)}")
    stock = pile("the stock", fields.get("stock"))
    # Solvitaire reads one list of cards; its early versions and lonelybot have one for each suit.
    banked = listed("the foundations", fields.get("foundations") or fields.get("foundation"))
    names = [name for one in banked if one for name in (one if isinstance(one, list) else [one])]
    redeals = fields.get("redeals")
    try:
        redeals = None if redeals is None else whole_number("redeals", redeals, 0, 99)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from None
    return WrittenBoard(
        place,
        stock._replace(cards=stock.cards[::-1]),
        pile("the waste", fields.get("waste")),
        _up_to_tops(pile("the foundations", names)),
        [column(number, value) for number, value in enumerate(columns, 1)],
        redeals,
        place,
    )


def in_lower_case(word: object) -> bool:
    return isinstance(word, str) and word.rstrip().endswith(("c", "d", "h", "s"))


def _pile_of(name: str, place: str, words: Sequence[Any]) -> Pile:
    if len(words) > CARDS:
        raise Pile(name, place).fault(f"there are {len(words):,} cards, more than a pack")
    try:
        cards = [_card(word) if isinstance(word, str) else parse_card(word) for word in words]
    except (TypeError, ValueError) as error:
        raise Pile(name, place).fault(str(error)) from None
    if not name.startswith("column"):
        return Pile(name, place, cards)
    face_down = ["<" in word or "#" in word for word in words]
    if any(face_down[sum(face_down) :]):
        beneath = CARD_NAMES[cards[face_down.index(False)]]
        raise Pile(name, place).fault(f"a face-down card lies on {beneath}, which is face up")
    return Pile(name, place, cards, sum(face_down))


@lru_cache(512)
def _card(word: str) -> int:
    return UNSEEN if word.strip("<> ") == UNSEEN_MARK else parse_card(word)


def _up_to_tops(pile: Pile) -> Pile:
    """The foundations in full, from their top cards or from all of their cards."""
    if UNSEEN in pile.cards:
        raise pile.fault("every card is face up, so each needs its name")
    cards = list(pile.cards)
    for suit in {card // RANKS for card in cards}:
        named = [card for card in cards if card // RANKS == suit]
        beneath = [card for card in range(suit * RANKS, max(named)) if card not in named]
        if beneath and len(named) > 1:
            one, other = (CARD_NAMES[card] for card in named[:2])
            raise pile.fault(f"{one} and {other} are of one suit: give its top card, or every card")
        cards += beneath
    return pile._replace(cards=cards)
