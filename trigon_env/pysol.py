"""PySolFC's numbered games."""

from pysol_cards.cards import createCards, ms_rearrange
from pysol_cards.random import LCRandom31, MTRandom

from trigon_env.checks import whole_number
from trigon_env.engine.state import COLUMNS
from trigon_env.layouts import Layout
from trigon_env.notation import RANK_LETTERS

_LAST_GAME = 10**20 - 1
# pysol_cards' own shuffle() changes generator one game later than PySolFC does.
_FIRST_TWISTER_GAME = 32_000
_PYSOL_SUITS = "CSHD"


def pysol_layout(number: int) -> Layout:
    """The layout of PySolFC's game `number`, which is the same in every game."""
    number = whole_number("a PySolFC game number", number, 1, _LAST_GAME)
    pack = createCards(1)
    if number < _FIRST_TWISTER_GAME:
        generator, pack = LCRandom31(), ms_rearrange(pack)
    else:
        generator = MTRandom(number)
    generator.setSeed(number)
    cards = (
        RANK_LETTERS[card.rank - 1] + _PYSOL_SUITS[card.suit]
        for card in reversed(generator.shuffle(pack))
    )
    columns: list[list[str]] = [[] for _ in range(COLUMNS)]
    for leftmost in [*range(1, COLUMNS), 0]:
        for column in reversed(columns[leftmost:]):
            column.append(next(cards))
    return {"columns": columns, "stock": list(cards)}
