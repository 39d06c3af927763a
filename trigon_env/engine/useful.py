"""The moves of useful mode: those of decisions mode that cannot go in circles.

An advance is a move that can never be undone; see `advances.py`. Other moves only trade one free
place, a top card or a space, for another. Each place has a worth that stays the same until the
next advance or draw, and a trade is offered only if it frees more than it covers. So the worth of
the free places rises, and no position comes twice.

A trade that gains makes an advance possible. Where there is neither, the one move offered is the
first of a shortest way to an advance, and so the way gets shorter.
"""

from trigon_env.engine.advances import (
    advancing_cards,
    keep_moves_on_course,
    way_to_advance,
)
from trigon_env.engine.card_sets import ALL_CARDS, CARDS, next_to_bank, one_lower
from trigon_env.engine.decisions import draw_is_offered, offered_stock
from trigon_env.engine.endings import can_progress_at_once, is_over
from trigon_env.engine.legal import (
    carrying,
    fitting,
    goes_to_space,
    in_demand,
    legal_cards,
    reachable_stock,
    target_card,
)
from trigon_env.engine.menus import MENU, Menu, list_actions, offer_only, offers_a_card
from trigon_env.engine.rearranging import card_beneath, space_is_wanted
from trigon_env.engine.state import (
    FIRST_BUILD,
    FOUNDATION,
    NO_MOVE,
    STOCK,
    USEFUL,
    Position,
    Table,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import lowest_bit, on_stack

MAX_MOVES = 96  # At most 4 to the foundations, 4 onto each top card, and 56 into a space.

_SPARE_PASSES = 2
# The worth of a free card is the set of advancing cards that it takes, unless it can be banked.
_SPACE_WORTH = 1 << CARDS
_BANKABLE_WORTH = 2 << CARDS


@kernel(inline=True)
def list_useful_moves(position: Position, moves: Table) -> int:
    """Write the useful moves, and return their number: 0 at the end of a game."""
    menu = on_stack(MENU)
    offer_useful_moves(position, menu)
    return list_actions(menu, position.rules.blocks, moves)


@kernel(entry=True)
def offer_useful_moves(position: Position, menu: Menu) -> bool:
    """Returns whether there are any."""
    rules, offered = position.rules, offered_stock(position, USEFUL)
    # With many passes to go, a trade for each card that goes by would take too many steps.
    wanted = offered
    if position.redeals >= _SPARE_PASSES:
        wanted = reachable_stock(position)
    can_progress = can_progress_at_once(position, wanted)
    if not can_progress and is_over(position):
        offer_only(menu, NO_MOVE)
        return False

    advancing = ALL_CARDS if rules.trigon_like else advancing_cards(position, wanted)
    covered = position.runs & ~position.tops
    of_worth = next_to_bank(position.banked) | carrying(rules, advancing)
    trading = position.runs & ~position.heads & fitting(rules, of_worth & covered)
    if rules.returns:
        trading |= position.banked & in_demand(position)
    if rules.any_card_in_space and space_is_wanted(position, wanted):
        trading |= position.bottoms & ~advancing
    menu.cards[FOUNDATION], menu.out_of_reach = legal_cards(position, FOUNDATION, offered), 0
    for block in range(FIRST_BUILD, rules.blocks):
        cards = legal_cards(position, block, offered) & (advancing | trading)
        trades = cards & position.runs & ~advancing
        while trades:
            card = lowest_bit(trades)
            trades &= trades - 1
            if not _trade_gains(position, block, card, advancing):
                cards ^= 1 << card
        menu.cards[block] = cards

    on_course = can_progress
    if rules.returns:
        on_course = keep_moves_on_course(position, wanted, menu)
    if not on_course and not offers_a_card(menu, rules.blocks):
        offer_only(menu, way_to_advance(position, wanted))
    has_move = offers_a_card(menu, rules.blocks)
    must_draw = on_course and not has_move
    menu.draw = draw_is_offered(position, USEFUL) and (must_draw or _may_draw_freely(position))
    return has_move or menu.draw != 0


@kernel()
def _trade_gains(position: Position, block: int, card: int, advancing: int) -> bool:
    freed = _SPACE_WORTH
    if not position.bottoms >> card & 1:
        freed = _worth(position, card_beneath(position, card), advancing)
    if goes_to_space(position.rules, block, card):
        return freed > _SPACE_WORTH
    return freed > _worth(position, target_card(position.rules, block, card), advancing)


@kernel(inline=True)
def _worth(position: Position, place: int, advancing: int) -> int:
    """Of two bankable cards, one whose successor is at hand comes first."""
    if next_to_bank(position.banked) >> place & 1:
        leads_on = one_lower(position.runs | position.known_stock) >> place & 1
        return _BANKABLE_WORTH + leads_on * CARDS + place
    return fitting(position.rules, 1 << place) & advancing


@kernel(inline=True)
def _may_draw_freely(position: Position) -> bool:
    """Beyond a few passes, each must be earned by taking a stock card."""
    passes_made = position.rules.passes - 1 - position.redeals
    earned = STOCK - position.stock_size + _SPARE_PASSES
    return position.redeals < _SPARE_PASSES or passes_made <= earned
