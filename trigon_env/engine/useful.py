"""The moves that cannot go in circles: the menu of useful mode, and of onward mode.

A menu holds three kinds of move, besides the draw:

1. Every advance (see `advances.py`). A game has at most about a hundred.
2. Every *trade* that gains. A trade frees one place, a top card or a space, by covering another.
   Each place has a worth that stays the same until the next advance or draw, so the total worth of
   the free places rises, and no position comes twice. A trade that gains allows an advance.
3. Where there is neither, the first move of a way back on course, which so gets shorter.

With returns, a game that is on course is kept there and no card comes back, so returning and
banking never take turns.
"""

from trigon_env.engine.advances import (
    advancing_cards,
    banked_for_good,
    can_progress_at_once,
    is_on_course,
)
from trigon_env.engine.card_sets import ALL_CARDS, CARDS, NO_CARD, next_to_bank, one_lower, only_if
from trigon_env.engine.decisions import draw_is_offered, draws_for_player
from trigon_env.engine.endings import is_over, is_stuck
from trigon_env.engine.legal import (
    carrying,
    fitting,
    goes_to_space,
    in_demand,
    legal_cards,
    reachable_stock,
    target_card,
    waste_top,
)
from trigon_env.engine.menus import MENU, Menu, list_actions, offer_only, offers_a_card
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import card_beneath, space_is_wanted
from trigon_env.engine.state import (
    FIRST_BUILD,
    FOUNDATION,
    MAX_BLOCKS,
    NO_MOVE,
    ONWARD,
    POSITION,
    POSITION_SIZE,
    STOCK,
    UNLIMITED,
    USEFUL,
    Integers,
    Position,
    action_for,
)
from trigon_env.engine.ways import way_back_on_course
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, lowest_bit, on_stack
from trigon_env.jit.on_demand import on_demand

MAX_MOVES = 96  # At most 4 to the foundations, 4 onto each top card, and 56 into a space.

_SPARE_PASSES = 2
# A free card's worth is the set of advancing cards that it takes. These two are above any set.
_SPACE_WORTH = 1 << CARDS
_BANKABLE_WORTH = 2 << CARDS


@kernel(inline=True)
def list_useful_moves(position: Position, moves: Integers) -> int:
    """Write the moves of useful mode, and return their number: 0 at the end of a game."""
    menu = on_stack(MENU)
    offer_useful_moves(position, USEFUL, menu)
    return list_actions(menu, position.rules.blocks, moves)


@on_demand(POSITION, int, MENU, returns=bool, needs=[is_stuck])
def offer_useful_moves(position: Position, mode: int, menu: Menu) -> bool:
    """Returns whether there are any."""
    reachable = reachable_stock(position)
    offered = reachable if draws_for_player(position, mode) else waste_top(position)
    # With many passes to go, a trade for each card that goes by would take too many steps.
    has_many_passes = (position.rules.passes == UNLIMITED) | (position.redeals >= _SPARE_PASSES)
    wanted = reachable if has_many_passes else offered

    on_course = can_progress_at_once(position, wanted, 0)
    if not on_course and is_over(position):
        offer_only(menu, NO_MOVE)
        return False
    _offer_advances_and_trades(position, offered, wanted, menu)
    if position.rules.returns:
        on_course = _keep_on_course(position, wanted, menu)

    can_draw = draw_is_offered(position, mode)
    may_draw_freely = can_draw & _may_draw_freely(position, mode)
    if not on_course and not offers_a_card(menu, MAX_BLOCKS):
        offer_only(menu, way_back_on_course(position, wanted, not may_draw_freely))
    has_move = offers_a_card(menu, MAX_BLOCKS)
    if mode == ONWARD:
        menu.draw = may_draw_freely | can_draw & (on_course | has_move)
    else:
        menu.draw = may_draw_freely | can_draw & on_course & (not has_move)
    return has_move or menu.draw != 0


@kernel(inline=True)
def _may_draw_freely(position: Position, mode: int) -> bool:
    """Whether `draw` is offered even where it leads to no move that is known."""
    if mode == ONWARD:
        return position.rules.passes != UNLIMITED or position.unseen_stock > 0
    # Beyond a few passes, each must be earned by taking a stock card.
    passes_made = position.rules.passes - 1 - position.redeals
    passes_earned = STOCK - position.stock_size + _SPARE_PASSES
    return position.redeals < _SPARE_PASSES or passes_made <= passes_earned


@kernel(inline=True)
def _offer_advances_and_trades(position: Position, offered: int, wanted: int, menu: Menu) -> None:
    advancing = ALL_CARDS if position.rules.trigon_like else advancing_cards(position, wanted)
    worth_trying = advancing | _cards_that_may_trade(position, wanted, advancing)
    menu.cards[FOUNDATION], menu.out_of_reach = legal_cards(position, FOUNDATION, offered), 0
    trades = 0
    for block in range(FIRST_BUILD, MAX_BLOCKS):  # Those that the game lacks are empty.
        menu.cards[block] = legal_cards(position, block, offered) & worth_trying
        trades |= menu.cards[block] & position.runs & ~advancing
    while trades:
        _drop_idle_trades(position, lowest_bit(trades), advancing, menu)
        trades &= trades - 1


@kernel(inline=True)
def _cards_that_may_trade(position: Position, wanted: int, advancing: int) -> int:
    """The cards whose leaving frees a place of some worth, and those that might come back."""
    rules = position.rules
    of_worth = next_to_bank(position.banked) | carrying(rules, advancing)
    covered, inside_runs = position.runs & ~position.tops, position.runs & ~position.heads
    cards = inside_runs & fitting(rules, of_worth & covered)
    frees_a_space = (rules.any_card_in_space != 0) & space_is_wanted(position, wanted)
    cards |= only_if(frees_a_space, position.bottoms)
    if rules.returns:
        cards |= position.banked & in_demand(position)
    return cards


@kernel()
def _drop_idle_trades(position: Position, card: int, advancing: int, menu: Menu) -> None:
    """Withhold the card's moves that cover a place of no less worth than the one that it frees."""
    beneath = card_beneath(position, card)
    freed = _SPACE_WORTH if beneath == NO_CARD else _worth(position, beneath, advancing)
    blocks = 0
    for block in range(FIRST_BUILD, MAX_BLOCKS):
        blocks |= (menu.cards[block] >> card & 1) << block
    while blocks:
        block = lowest_bit(blocks)
        blocks &= blocks - 1
        covered = _SPACE_WORTH
        if not goes_to_space(position.rules, block, card):
            covered = _worth(position, target_card(position.rules, block, card), advancing)
        menu.cards[block] ^= int(freed <= covered) << card


@kernel(inline=True)
def _worth(position: Position, place: int, advancing: int) -> int:
    """Of two bankable cards, one whose successor is at hand comes first."""
    is_bankable = next_to_bank(position.banked) >> place & 1 != 0
    leads_on = one_lower(position.runs | position.known_stock) >> place & 1
    takes = fitting(position.rules, 1 << place) & advancing
    return max(takes, only_if(is_bankable, _BANKABLE_WORTH + leads_on * CARDS + place))


@kernel()
def _keep_on_course(position: Position, wanted: int, menu: Menu) -> bool:
    """Keep the advances and the moves that leave the game on course, but no needless return.

    Returns whether the game is on course now.
    """
    on_course, after = is_on_course(position, wanted), on_stack(POSITION)
    advancing = advancing_cards(position, wanted)
    for block in range(position.rules.blocks):
        if on_course:
            menu.cards[block] &= ~position.banked
        for_good = advancing | banked_for_good(position) if block == FOUNDATION else advancing
        in_doubt = menu.cards[block] & ~for_good
        while in_doubt:
            card = lowest_bit(in_doubt)
            in_doubt &= in_doubt - 1
            copy_bytes(after, position, POSITION_SIZE)
            play(after, action_for(block, card))
            if not is_on_course(after, wanted):
                menu.cards[block] ^= 1 << card
    return on_course
