"""Where cards can go, found by counting.

A run may cross from one card that it fits to another, and back. So it never matters which card a
run lies on, only whether all the runs of a rank can lie somewhere at once. That is a matching of at
most four cards to four, and any larger matching is reached by single moves (Berge's lemma).
"""

from trigon_env.engine.card_sets import (
    ACES,
    ALL_CARDS,
    KINGS,
    ONE_SUIT,
    change_suits,
    one_higher,
    one_lower,
)
from trigon_env.engine.state import PackedRules
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits

# Suit changes.
_OTHER_COLOUR, _OTHER_PAIR, _TWIN = 1, 2, 3


@kernel(inline=True)
def room_for(rules: PackedRules, loose: int, shown: int, free_columns: int) -> tuple[int, int]:
    """The cards that could join the `loose` ones, and the `shown` ones that could be cleared.

    Each loose card needs a shown card to lie on, or else one of the free columns.
    """
    placeable, clearable, housed = _room_on_cards(rules, loose, one_lower(shown))
    clearable = one_higher(clearable) | ACES
    if count_bits(loose) - housed >= free_columns:
        return placeable, clearable
    if rules.any_card_in_space:
        return ALL_CARDS, ALL_CARDS
    return placeable | KINGS, clearable


@kernel(inline=True)
def _room_on_cards(rules: PackedRules, loose: int, places: int) -> tuple[int, int, int]:
    """The cards that find a place, the places that can be spared, and how many are taken.

    A place is a card that can be built on, moved down to the rank of the cards that it takes.
    """
    if rules.parents == 1:
        spare = places & ~loose
        return spare, spare, count_bits(places & loose)
    if rules.parents == 2:
        return _room_by_colour(loose, change_suits(places, _OTHER_COLOUR))
    return _room_by_rank(loose, places, not rules.twins_take_alike)


@kernel(inline=True)
def _room_by_colour(loose: int, places: int) -> tuple[int, int, int]:
    one_card, two_cards = _in_pairs(loose, _TWIN)
    one_place, two_places = _in_pairs(places, _TWIN)
    spare = one_place & ~one_card | two_places & ~two_cards
    # Each pair of twins shows in both of its suits.
    taken = count_bits(one_place & one_card) + count_bits(two_places & two_cards) >> 1
    return spare, change_suits(spare, _OTHER_COLOUR), taken


@kernel(inline=True)
def _room_by_rank(loose: int, places: int, not_own_suit: bool) -> tuple[int, int, int]:
    cards, held = _in_ranks(loose), _in_ranks(places)
    # A card's own suit is no place for it, which matters only to the one loose card of a rank.
    on_own_suit = loose & places & ~cards[1] if not_own_suit else 0
    homeless = _in_ranks(on_own_suit & ~held[1])[0]
    cards = (cards[0] & ~homeless, cards[1], cards[2], cards[3])
    spare = taken = 0
    for count in range(4):
        spare |= held[count] & ~cards[count]
        taken += count_bits(held[count] & cards[count] & ONE_SUIT)
    if not not_own_suit:
        return spare, spare, taken
    with_one_choice = on_own_suit & held[1] & ~held[2]
    needed = _in_ranks(with_one_choice)[0] & ~with_one_choice
    return spare & ~(places & ~held[1]), spare & ~needed, taken


@kernel(inline=True)
def _in_pairs(cards: int, change: int) -> tuple[int, int]:
    """The pairs of suits, rank by rank, in which there is at least one card, and two."""
    others = change_suits(cards, change)
    return cards | others, cards & others


@kernel(inline=True)
def _in_ranks(cards: int) -> tuple[int, int, int, int]:
    """The whole ranks in which there is at least one card, two, three and four."""
    one, two = _in_pairs(cards, _OTHER_COLOUR)
    other_one, other_two = change_suits(one, _OTHER_PAIR), change_suits(two, _OTHER_PAIR)
    return (
        one | other_one,
        one & other_one | two | other_two,
        one & other_two | two & other_one,
        two & other_two,
    )
