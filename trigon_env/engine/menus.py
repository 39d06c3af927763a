"""A menu: the actions that a position offers, as a set of cards for each block."""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, CARDS, KINGS, only_if
from trigon_env.engine.decisions import draw_is_offered, offered_stock
from trigon_env.engine.legal import legal_cards
from trigon_env.engine.state import (
    DRAW,
    FIRST_BUILD,
    FOUNDATION,
    MAX_BLOCKS,
    NO_MOVE,
    SHARED_ACTIONS,
    SHARED_SPACE,
    Array,
    CardSet,
    Integers,
    Large,
    PackedRules,
    Position,
    action_for,
    block_and_card,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit, spread_bits


class Menu(Protocol):
    draw: Large
    out_of_reach: CardSet  # Withheld from `cards`, which need not change when a draw brings one.
    cards: Annotated[Integers, np.int64, (MAX_BLOCKS,)]  # Only the game's own blocks are kept.


MENU = record_dtype(Menu)


@kernel(inline=True)
def offer_legal_moves(position: Position, mode: int, menu: Menu) -> None:
    """Every legal move that the mode lets an agent name."""
    follow_the_stock(position, mode, menu)
    for block in range(MAX_BLOCKS):  # A loop of fixed length is unrolled.
        if block == position.rules.blocks:
            break
        menu.cards[block] = legal_cards(position, block, _off_the_table(position))


@kernel(inline=True)
def _off_the_table(position: Position) -> int:
    """The cards that can move only from the waste: those of the stock, and those that may be."""
    return ~(position.runs | position.banked)


@kernel(inline=True)
def follow_the_stock(position: Position, mode: int, menu: Menu) -> None:
    """All that a draw changes."""
    menu.draw = draw_is_offered(position, mode)
    menu.out_of_reach = _off_the_table(position) & ~offered_stock(position, mode)


@kernel()
def offer_only(menu: Menu, action: int) -> None:
    """With NO_MOVE, the menu is left empty."""
    menu.draw, menu.out_of_reach = action == DRAW, 0
    for block in range(MAX_BLOCKS):
        menu.cards[block] = 0
    if action > DRAW:
        block, card = block_and_card(action)
        menu.cards[block] = 1 << card


@kernel(inline=True)
def _offered(menu: Menu, block: int) -> int:
    return menu.cards[block] & ~menu.out_of_reach


@kernel(inline=True)
def offers(menu: Menu, action: int) -> bool:
    if action == DRAW:
        return menu.draw != 0
    block, card = block_and_card(action)
    return _offered(menu, block) >> card & 1 != 0


@kernel(inline=True)
def offers_a_card(menu: Menu, blocks: int) -> bool:
    cards = 0
    for block in range(blocks):
        cards |= _offered(menu, block)
    return cards != 0


@kernel(inline=True)
def only_action(menu: Menu, blocks: int) -> int:
    """The action on offer, or NO_MOVE unless there is exactly one."""
    count, action = menu.draw, DRAW
    for block in range(blocks):
        cards = _offered(menu, block)
        count += count_bits(cards)
        action = action_for(block, lowest_bit(cards)) if cards else action
    return action if count == 1 else NO_MOVE


@kernel(inline=True)
def write_mask(menu: Menu, rules: PackedRules, mask: Array) -> None:
    """Of the game's own actions or of the shared ones, whichever has the length of `mask`."""
    mask[DRAW] = menu.draw
    if len(mask) == SHARED_ACTIONS:
        _write_shared_mask(menu, rules, mask)
        return
    for block in range(MAX_BLOCKS):
        if block == rules.blocks:
            break
        spread_bits(mask, action_for(block, 0), _offered(menu, block), CARDS)


@kernel()
def _write_shared_mask(menu: Menu, rules: PackedRules, mask: Array) -> None:
    for shared in range(MAX_BLOCKS):
        block, cards = _own_block(rules, shared)
        spread_bits(mask, action_for(shared, 0), _offered(menu, block) & cards, CARDS)


@kernel(inline=True)
def _own_block(rules: PackedRules, shared: int) -> tuple[int, int]:
    """The game's block that holds a shared block's moves, and the cards for which it does."""
    if shared == FOUNDATION:
        return FOUNDATION, ALL_CARDS
    if shared == SHARED_SPACE:
        return rules.space_block, KINGS | only_if(rules.any_card_in_space != 0, ALL_CARDS)
    block = shared - rules.first_suit_change
    return block, only_if((block >= FIRST_BUILD) & (block <= rules.parents), ALL_CARDS & ~KINGS)


@kernel()
def own_action(rules: PackedRules, shared_action: int) -> int:
    """The game's own number for a shared action, or NO_MOVE if the game has no such move."""
    if shared_action == DRAW:
        return DRAW
    shared, card = block_and_card(shared_action)
    block, cards = _own_block(rules, shared)
    return action_for(block, card) if cards >> card & 1 else NO_MOVE


@kernel(inline=True)
def list_actions(menu: Menu, blocks: int, actions: Integers) -> int:
    """Write the actions, DRAW last, and return their number."""
    count = 0
    for block in range(blocks):
        cards = _offered(menu, block)
        while cards:
            actions[count] = action_for(block, lowest_bit(cards))
            cards &= cards - 1
            count += 1
    if menu.draw:
        actions[count] = DRAW
        count += 1
    return count
