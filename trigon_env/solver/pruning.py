"""What the search may skip, and why that loses no win."""

from trigon_env.engine.card_sets import NO_CARD, next_to_bank
from trigon_env.engine.decisions import safe_move
from trigon_env.engine.legal import fitting, legal_cards
from trigon_env.engine.rearranging import card_beneath, hash_columns, uncovered_by_split
from trigon_env.engine.state import (
    FOUNDATION,
    NO_MOVE,
    PackedRules,
    Position,
    action_for,
)
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit


@kernel(inline=True)
def twins_are_alike(rules: PackedRules) -> bool:
    """Whether cards that take the same card take all the same cards, as the two red eights do.

    Then it never matters which of them a run lies on, since it can cross over whenever one is free.
    """
    return rules.parents != 3 and not rules.any_card_in_space and not rules.fill_from_right


@kernel()
def dominant_move(position: Position) -> int:
    """A move so harmless that no other need be tried, or NO_MOVE.

    Beyond the safe moves: a card can be banked if all that could be built on it could as
    harmlessly be banked instead.
    """
    rules = position.rules
    move = safe_move(position)
    if move != NO_MOVE or rules.trigon_like or rules.fill_from_right:
        return move
    reserve = position.known_stock if rules.stock_is_reserve else 0
    bankable = legal_cards(position, FOUNDATION, reserve)
    never_built = position.banked | next_to_bank(position.banked)
    while bankable:
        card = lowest_bit(bankable)
        bankable &= bankable - 1
        dependants = fitting(rules, 1 << card) & ~position.banked
        while dependants and not dependants & ~never_built:
            dependants = fitting(rules, dependants) & ~position.banked
        if not dependants:
            return action_for(FOUNDATION, card)
    return NO_MOVE


@kernel(inline=True)
def is_pointless_split(position: Position, card: int) -> bool:
    """Where twins are alike, a run is split only to bank the card beneath (Blake and Gent).

    Anything else that this card could take, the run's new place could have taken.
    """
    if not twins_are_alike(position.rules) or not (position.runs & ~position.heads) >> card & 1:
        return False
    return not next_to_bank(position.banked) >> card_beneath(position, card) & 1


@kernel(inline=True)
def card_to_use_next(position: Position, block: int, card: int) -> int:
    """The card that the move after this one must bank or build on, or NO_CARD.

    A card that is always at hand in the stock need not enter a column until it is built on.
    """
    rules = position.rules
    if block == FOUNDATION or rules.trigon_like or rules.fill_from_right:
        return NO_CARD
    if rules.stock_is_reserve and position.known_stock >> card & 1:
        return card
    return uncovered_by_split(position, card)


@kernel()
def position_key(position: Position, must_use: int) -> tuple[int, int]:
    """Two words that positions of one deal share only if they are equally winnable."""
    rules = position.rules
    waste = position.waste_size
    if rules.passes == 0 and (waste % rules.draw == 0 or waste == position.stock_size):
        waste = 0  # Drawing reaches the same cards as from the start of a pass.
    first = position.known_stock << 11 | waste << 6 | must_use + 1
    if twins_are_alike(rules):
        # The stock, the foundations and the heads tell which cards are buried and which built.
        second = random_bits(position.banked, 0) ^ random_bits(position.heads, 1)
        second += random_bits(position.runs, 2)
    else:
        second = hash_columns(position)
    return first, second + position.redeals
