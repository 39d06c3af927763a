"""Which moves are legal.

`offered` is the set of stock cards that a move may take: the top of the waste, or every card
that drawing can reach.
"""

from trigon_env.engine.card_sets import (
    ALL_CARDS,
    KINGS,
    RANKS,
    change_suits,
    next_to_bank,
    one_higher,
    one_lower,
    only_if,
    suit_and_rank,
)
from trigon_env.engine.state import (
    COLUMNS,
    FIRST_BUILD,
    FOUNDATION,
    STOCK,
    UNLIMITED,
    PackedRules,
    Position,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import collect_bits


@kernel(inline=True)
def fitting_in_block(rules: PackedRules, block: int, targets: int) -> int:
    """The cards that the moves of one block put on any of `targets`."""
    lower = only_if(block <= rules.parents, one_lower(targets))
    return change_suits(lower, rules.first_suit_change + block - FIRST_BUILD)


@kernel(inline=True)
def _in_fitting_suits(rules: PackedRules, cards: int) -> int:
    if rules.parents == 1:
        return cards
    swapped = change_suits(cards, 1)
    other_pair = change_suits(cards | only_if(rules.parents > 2, swapped), 2)
    return swapped | other_pair | only_if(rules.parents > 3, cards)


@kernel(inline=True)
def fitting(rules: PackedRules, targets: int) -> int:
    """The cards that fit on any of `targets`."""
    return _in_fitting_suits(rules, one_lower(targets))


@kernel(inline=True)
def carrying(rules: PackedRules, cards: int) -> int:
    """The cards that any of `cards` fits on."""
    return _in_fitting_suits(rules, one_higher(cards))


@kernel(inline=True)
def in_demand(position: Position) -> int:
    """The cards that could help by lying in a column: those that can carry an unbanked card.

    With returns, also those that can carry such a carrier. Further links would add none.
    """
    unbanked = ALL_CARDS & ~position.banked
    carriers = carrying(position.rules, unbanked)
    return carriers | carrying(position.rules, carriers) if position.rules.returns else carriers


@kernel(inline=True)
def returnable(position: Position) -> int:
    """The top cards of the foundations, where the rules let them come back."""
    return position.banked & ~one_lower(position.banked) if position.rules.returns else 0


@kernel(inline=True)
def goes_to_space(rules: PackedRules, block: int, card: int) -> bool:
    return (block == rules.space_block) & ((rules.any_card_in_space | KINGS >> card & 1) != 0)


@kernel(inline=True)
def target_card(rules: PackedRules, block: int, card: int) -> int:
    """The card that `card` is built on by its move in this block."""
    suit, rank = suit_and_rank(card)
    return (suit ^ rules.first_suit_change + block - FIRST_BUILD) * RANKS + rank + 1


@kernel()
def fit_for_space(position: Position) -> int:
    """The cards that a space takes. A whole column is none, unless its refill turns a card."""
    whole_columns = position.bottoms
    if position.rules.fill_from_right:
        card_to_turn = False
        for column in range(COLUMNS - 1, -1, -1):
            if card_to_turn:
                whole_columns &= ~(1 << position.columns[column, 0])
            card_to_turn |= position.face_down[column] > 0
    return (ALL_CARDS if position.rules.any_card_in_space else KINGS) & ~whole_columns


@kernel(inline=True)
def legal_cards(position: Position, block: int, offered: int) -> int:
    """The cards whose move in this block is legal."""
    if block == FOUNDATION:
        return (position.tops | offered) & next_to_bank(position.banked)
    have_a_place = fitting_in_block(position.rules, block, position.tops)
    if block == position.rules.space_block:
        have_a_place |= only_if(position.spaces != 0, fit_for_space(position))
    return (position.runs | offered | returnable(position)) & have_a_place


@kernel(inline=True)
def placeable_cards(position: Position, offered: int) -> int:
    """The cards that have a legal move onto a card or into a space."""
    have_a_place = fitting(position.rules, position.tops)
    have_a_place |= only_if(position.spaces != 0, fit_for_space(position))
    return (position.runs | offered | returnable(position)) & have_a_place


@kernel(inline=True)
def can_redeal(position: Position) -> bool:
    return (position.rules.passes == UNLIMITED) | (position.redeals > 0)


@kernel(inline=True)
def can_draw(position: Position) -> bool:
    return position.stock_size > (0 if can_redeal(position) else position.waste_size)


@kernel(inline=True)
def waste_top(position: Position) -> int:
    """The top of the waste, as a set."""
    return only_if(position.waste_size > 0, 1 << position.stock[max(position.waste_size - 1, 0)])


@kernel()
def stock_cards_at(position: Position, places: int) -> int:
    """The known cards at a set of places in the stock."""
    return collect_bits(position.stock, places, STOCK) & ALL_CARDS


@kernel(inline=True)
def places_left_in_pass(position: Position) -> int:
    """The top of the waste, and the places where the draws of this pass will end."""
    waste_top_and_last = (1 << position.waste_size | 1 << position.stock_size) >> 1
    return waste_top_and_last | position.rules.draw_ends << position.waste_size


@kernel(inline=True)
def reachable_stock(position: Position) -> int:
    """The known stock cards that are on top of the waste, or that drawing can put there."""
    if position.rules.stock_is_reserve:
        return position.known_stock
    later_passes = only_if(can_redeal(position), position.rules.draw_ends)
    return stock_cards_at(position, places_left_in_pass(position) | later_passes)
