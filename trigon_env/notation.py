"""Cards and moves as text."""

import re
import unicodedata
from functools import cache

import numpy as np

from trigon_env.checks import brief, whole_number
from trigon_env.engine.card_sets import CARDS, KING, RANKS
from trigon_env.engine.state import Array
from trigon_env.rules import EVERY_MOVE, Rules, blank_positions

RANK_LETTERS = "A23456789TJQK"
SUIT_LETTERS = "CDHS"
CARD_NAMES = tuple(rank + suit for suit in SUIT_LETTERS for rank in RANK_LETTERS)

_CARD_NUMBERS = {name: card for card, name in enumerate(CARD_NAMES)}
# Suit symbols, filled and outlined, and the invisible marks that come with pasted text.
_TYPED = str.maketrans("♣♦♥♠♧♢♡♤→", "CDHSCDHS>", "\ufe0e\ufe0f\ufeff\u200b")

_RANK_NUMBER = re.compile(r"(?<!\d)1[0-3]?(?!\d)")  # Solvitaire counts from 1 to 13.


def in_plain_capitals(text: str) -> str:
    """With letters for suit symbols, and without the invisible marks."""
    return unicodedata.normalize("NFKC", text.translate(_TYPED)).upper()


def _tidy(text: object, kind: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a {kind} must be text, not {brief(text)}")
    squeezed = "".join(in_plain_capitals(text).split())
    lettered = _RANK_NUMBER.sub(lambda rank: RANK_LETTERS[int(rank[0]) - 1], squeezed)
    return lettered.replace("->", ">")


def parse_card(text: str) -> int:
    """The number of a card written as `TH`, `10h`, `T♥` or, as PySolFC hides one, `<TH>`."""
    name = _tidy(text, "card")
    card = _CARD_NUMBERS.get(name[1:-1] if name.startswith("<") and name.endswith(">") else name)
    if card is None:
        raise ValueError(
            f"{brief(text)} is not a card: write a rank ({RANK_LETTERS}, or 1 to 13) "
            f"and then a suit ({SUIT_LETTERS})"
        )
    return card


@cache
def action_names(rules: Rules) -> tuple[str, ...]:
    """The text of each action. A King's unused actions name an Ace, and are never legal."""
    packed = blank_positions(rules)["rules"][0]

    def place(block: int, card: int) -> str:
        suit, rank = divmod(card, RANKS)
        if block == 0:
            return "F"
        if block == packed["space_block"] and (rules.spaces == "any" or rank == KING):
            return "_"
        onto_suit = suit ^ int(packed["first_suit_change"]) + block - 1
        return CARD_NAMES[onto_suit * RANKS + (rank + 1) % RANKS]

    return (
        "draw",
        *(
            f"{CARD_NAMES[card]}>{place(block, card)}"
            for block in range(packed["blocks"])
            for card in range(CARDS)
        ),
    )


@cache
def _action_numbers(rules: Rules) -> dict[str, int]:
    return {name.upper(): action for action, name in enumerate(action_names(rules))}


@cache
def shared_actions(rules: Rules) -> Array:
    """The shared number of each of a game's own actions."""
    numbers = np.array([_action_numbers(EVERY_MOVE)[name.upper()] for name in action_names(rules)])
    numbers.flags.writeable = False
    return numbers


def fits(rules: Rules, card: int, onto: int) -> bool:
    is_king = card % RANKS == KING
    return not is_king and f"{CARD_NAMES[card]}>{CARD_NAMES[onto]}" in _action_numbers(rules)


def action_name(rules: Rules, action: int) -> str:
    return action_names(rules)[whole_number("action", action, 0, rules.action_count - 1)]


def parse_action(rules: Rules, text: str) -> int:
    """The action for `draw`, `7H>F`, `7H>8H` or `KH>_`, whether or not it is legal just now."""
    move = _tidy(text, "move")
    action = _action_numbers(rules).get(move)
    if action is not None:
        return action
    card, arrow, place = move.partition(">")
    if not arrow or not place:
        raise ValueError(f"{brief(text)} is not a move: write draw, 7H>F, 7H>8H or KH>_")
    parse_card(card)
    if place == "_":
        raise ValueError(f"{move} is not a move in {rules.name}: only a King takes a space")
    parse_card(place)
    raise ValueError(f"{move} is not a move in {rules.name}: {card} does not fit on {place}")
