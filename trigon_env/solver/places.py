"""Where cards can go, found by counting.

A run may cross from one card that it fits to another, and back. So it never matters which card a
run lies on, only whether all the runs of a rank can lie somewhere at once. That is a matching of at
most four cards to four, and any larger matching is reached by single moves (Berge's lemma).

A *place* is a card that can be built on, moved down one rank, so that it has the rank of the cards
that it takes. Then all thirteen ranks are counted at once, by operations on sets of cards. Each
way of building gives three results: the cards that would find a place, the places that can be
spared, and the number of loose cards that lie on places.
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
def count_places(rules: PackedRules, loose: int, shown: int, free_columns: int) -> tuple[int, int]:
    """The cards that could join the `loose` ones, and the `shown` ones that could be cleared.

    Each loose card needs a shown card to lie on, or else one of the free columns.
    """
    places = one_lower(shown)
    if rules.parents == 1:
        placeable, spare, housed = _count_in_suit(loose, places)
    elif rules.parents == 2:
        placeable, spare, housed = _count_by_colour(loose, places)
    elif rules.twins_take_alike:
        placeable, spare, housed = _count_in_any_suit(loose, places)
    else:
        placeable, spare, housed = _count_in_other_suits(loose, places)
    clearable = one_higher(spare) | ACES

    has_spare_column = count_bits(loose) - housed < free_columns
    if not has_spare_column:
        return placeable, clearable
    if rules.any_card_in_space:
        return ALL_CARDS, ALL_CARDS
    return placeable | KINGS, clearable


@kernel(inline=True)
def _count_in_suit(loose: int, places: int) -> tuple[int, int, int]:
    spare = places & ~loose
    return spare, spare, count_bits(places & loose)


@kernel(inline=True)
def _count_by_colour(loose: int, places: int) -> tuple[int, int, int]:
    """A pair of twins can take one more if the other colour has more places than it has cards."""
    one_card, two_cards = _at_least_in_pairs(loose, _TWIN)
    one_place, two_places = _at_least_in_pairs(change_suits(places, _OTHER_COLOUR), _TWIN)
    placeable = (one_place & ~one_card) | (two_places & ~two_cards)
    housed_twice = count_bits(one_place & one_card) + count_bits(two_places & two_cards)
    return placeable, change_suits(placeable, _OTHER_COLOUR), housed_twice >> 1


@kernel(inline=True)
def _count_in_any_suit(loose: int, places: int) -> tuple[int, int, int]:
    """A rank is open if it has more places than cards."""
    cards, held = _at_least_in_ranks(loose), _at_least_in_ranks(places)
    open_ranks = housed = 0
    for count in range(4):
        open_ranks |= held[count] & ~cards[count]
        housed += count_bits(held[count] & cards[count] & ONE_SUIT)
    return open_ranks, open_ranks, housed


@kernel(inline=True)
def _count_in_other_suits(loose: int, places: int) -> tuple[int, int, int]:
    """As in any suit, except that a card cannot take its own suit's place.

    With two cards or more of a rank, they can swap, so that matters only to a rank's one card.
    """
    _, two_cards, _, _ = _at_least_in_ranks(loose)
    _, two_places, three_places, _ = _at_least_in_ranks(places)
    alone_with_own_place = loose & places & ~two_cards
    homeless = alone_with_own_place & ~two_places
    open_ranks, _, housed = _count_in_any_suit(loose & ~homeless, places)

    only_own_place = places & ~two_places
    with_one_choice = alone_with_own_place & two_places & ~three_places
    that_choice = _at_least_in_ranks(with_one_choice)[0] & ~with_one_choice
    return open_ranks & ~only_own_place, open_ranks & ~that_choice, housed


@kernel(inline=True)
def _at_least_in_pairs(cards: int, change: int) -> tuple[int, int]:
    """The pairs of suits, rank by rank, in which there is at least one card, and two."""
    others = change_suits(cards, change)
    return cards | others, cards & others


@kernel(inline=True)
def _at_least_in_ranks(cards: int) -> tuple[int, int, int, int]:
    """The whole ranks in which there is at least one card, two, three and four."""
    one, two = _at_least_in_pairs(cards, _OTHER_COLOUR)
    other_one, other_two = change_suits(one, _OTHER_PAIR), change_suits(two, _OTHER_PAIR)
    return (
        one | other_one,
        (one & other_one) | two | other_two,
        (one & other_two) | (two & other_one),
        two & other_two,
    )
