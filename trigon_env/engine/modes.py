"""What each mode offers an agent, and the moves that the environment makes in between.

Why every game of onward mode ends: its column moves are those of `useful.py`, so only draws could
go on for ever. Each redeal uses up an idle pass. With none left, a draw is made only where no other
move is on offer, and then it leads to one. And only the few moves that cannot be undone give the
idle passes back.
"""

from trigon_env.engine.advances import banked_for_good
from trigon_env.engine.card_sets import KINGS
from trigon_env.engine.decisions import automatic_move, play_to_next_choice
from trigon_env.engine.endings import is_over
from trigon_env.engine.menus import (
    MENU,
    Menu,
    offer_legal_moves,
    offers_a_card,
    only_action,
    write_mask,
)
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import uncovering_heads
from trigon_env.engine.state import (
    DRAW,
    FOUNDATION,
    FULL,
    IDLE_PASSES,
    NO_MOVE,
    ONWARD,
    POSITION,
    UNLIMITED,
    USEFUL,
    Array,
    Position,
    block_and_card,
)
from trigon_env.engine.useful import offer_useful_moves
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import on_stack
from trigon_env.jit.on_demand import on_demand


@kernel()
def offer_moves(position: Position, mode: int, menu: Menu) -> bool:
    """Fill the menu, and say whether the game goes on."""
    if mode == USEFUL or (mode == ONWARD and not position.rules.trigon_like):
        goes_on = offer_useful_moves(position, mode, menu)
    else:
        offer_legal_moves(position, mode, menu)
        goes_on = not is_over(position)
    if has_idle_passes(position, mode) and not position.redeals:
        menu.draw &= not offers_a_card(menu, position.rules.blocks)
    return goes_on


@kernel(inline=True)
def write_mask_of(position: Position, mode: int, mask: Array) -> bool:
    """Returns whether the game goes on."""
    menu = on_stack(MENU)
    goes_on = offer_moves(position, mode, menu)
    write_mask(menu, position.rules, mask)
    return goes_on


@kernel(inline=True)
def has_idle_passes(position: Position, mode: int) -> bool:
    return mode == ONWARD and position.rules.passes == UNLIMITED


@kernel(inline=True)
def play_in_mode(position: Position, mode: int, action: int) -> None:
    if has_idle_passes(position, mode) and action != DRAW and _is_for_good(position, action):
        position.redeals = IDLE_PASSES
    play(position, action)


@kernel(inline=True)
def _is_for_good(position: Position, action: int) -> bool:
    block, card = block_and_card(action)
    cards = position.known_stock | uncovering_heads(position)
    if block == FOUNDATION:
        cards |= banked_for_good(position)
    elif not position.rules.any_card_in_space:
        cards |= position.bottoms & ~KINGS
    return cards >> card & 1 != 0


@kernel()
def environments_move(position: Position, mode: int) -> int:
    """The move that the environment makes next by itself, or NO_MOVE."""
    if mode != ONWARD:
        return NO_MOVE if mode == FULL else automatic_move(position)
    menu = on_stack(MENU)
    goes_on = offer_moves(position, mode, menu)
    return only_action(menu, position.rules.blocks) if goes_on else NO_MOVE


@on_demand(POSITION, int, MENU, int, returns=bool)
def reach_choice(position: Position, mode: int, menu: Menu, action: int) -> bool:
    """Make the action, if there is one, and the environment's moves. Says whether play goes on.

    For any mode but full, and only after `prepare` of the on-demand kernels that the game needs.
    """
    while True:
        if action != NO_MOVE:
            play_in_mode(position, mode, action)
        if mode != ONWARD:
            play_to_next_choice(position)
        if not offer_moves(position, mode, menu):
            return False
        action = only_action(menu, position.rules.blocks) if mode == ONWARD else NO_MOVE
        if action == NO_MOVE:
            return True
