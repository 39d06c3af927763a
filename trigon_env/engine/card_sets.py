"""Cards as numbers, and sets of cards as the bits of one integer.

A card is `suit * 13 + rank`, with suits in the order CDHS. XOR of the suit with 1 or 2 gives
the two suits of the other colour, and with 3 the other suit of the same colour; the code calls
that number a suit change.
"""

import numpy as np

from trigon_env.jit.compiler import kernel

SUITS = 4
RANKS = 13
CARDS = 52
KING = 12
UNSEEN = 52
NO_CARD = 53

ONE_SUIT = (1 << RANKS) - 1
ALL_CARDS = (1 << CARDS) - 1
ACES = 1 | 1 << 13 | 1 << 26 | 1 << 39
KINGS = ACES << KING
_CLUBS_AND_HEARTS = ONE_SUIT | ONE_SUIT << 26
_CLUBS_AND_DIAMONDS = (1 << 26) - 1


@kernel(inline=True)
def suit_and_rank(card: int) -> tuple[int, int]:
    suit = np.int64(np.uint8(card) // np.uint8(RANKS))  # Signed division takes longer.
    return int(suit), int(card - suit * RANKS)


@kernel(inline=True)
def only_if(condition: bool, cards: int) -> int:
    """The cards or none, without a branch, which is slow where chance decides it."""
    return cards & -int(condition)


@kernel(inline=True)
def change_suits(cards: int, change: int) -> int:
    if change & 1:
        cards = (cards & _CLUBS_AND_HEARTS) << 13 | cards >> 13 & _CLUBS_AND_HEARTS
    if change & 2:
        cards = (cards & _CLUBS_AND_DIAMONDS) << 26 | cards >> 26
    return cards


@kernel(inline=True)
def one_lower(cards: int) -> int:
    return (cards & ~ACES) >> 1


@kernel(inline=True)
def one_higher(cards: int) -> int:
    return (cards & ~KINGS) << 1


@kernel(inline=True)
def next_to_bank(banked: int) -> int:
    return (banked << 1 | ACES) & ~banked & ALL_CARDS
