"""PySolFC's numbered games."""

import re
import unicodedata

from pysol_cards.cards import createCards, ms_rearrange
from pysol_cards.random import LCRandom31, MTRandom

from trigon_env.checks import brief, whole_number
from trigon_env.engine.state import COLUMNS
from trigon_env.formats.layouts import Layout
from trigon_env.notation import RANK_LETTERS

_LAST_GAME = 10**20
_LAST_MICROSOFT_GAME = 2**33 - 1
# pysol_cards' own shuffle() changes generator one game later than PySolFC does.
_FIRST_TWISTER_GAME = 32_000
_PYSOL_SUITS = "CSHD"

# PySolFC passes over these marks wherever they stand. Here a minus in front stays a sign.
_IGNORED = re.compile(r"[\s#_.,\ufeff\u200b]")
_WRITTEN = re.compile(r"(ms)?([+-]?\d[\d-]{0,200})l?")


def pysol_number(value: object) -> int | str:
    """A game number in its standard form, from a whole number or from text such as `#12,345`.

    That is a whole number, but for a game such as `ms40000`, which is not game 40,000.
    """
    if not isinstance(value, str):
        return whole_number("a PySolFC game number", value, 1, _LAST_GAME)
    written = _WRITTEN.fullmatch(_IGNORED.sub("", unicodedata.normalize("NFKC", value).lower()))
    if written is None:
        raise ValueError(
            f"{brief(value)} is not a PySolFC game number: write one such as 12345, #12,345 "
            "or ms12345"
        )
    microsoft, digits = written.groups()
    number = int(digits[0] + digits[1:].replace("-", ""))
    if not microsoft:
        return pysol_number(number)
    whole_number("a PySolFC game number after ms", number, 1, _LAST_MICROSOFT_GAME)
    return number if number < _FIRST_TWISTER_GAME else f"ms{number}"


def pysol_layout(number: int | str) -> Layout:
    """The layout of PySolFC's game `number`, which is the same in every game."""
    number, pack = pysol_number(number), createCards(1)
    if isinstance(number, str) or number < _FIRST_TWISTER_GAME:
        generator, pack = LCRandom31(), ms_rearrange(pack)
    else:
        generator = MTRandom(number)
    generator.setSeed(int(str(number).removeprefix("ms")))
    cards = (
        RANK_LETTERS[card.rank - 1] + _PYSOL_SUITS[card.suit]
        for card in reversed(generator.shuffle(pack))
    )
    columns: list[list[str]] = [[] for _ in range(COLUMNS)]
    for leftmost in [*range(1, COLUMNS), 0]:
        for column in reversed(columns[leftmost:]):
            column.append(next(cards))
    return {"columns": columns, "stock": list(cards)}
