"""Advances, the moves that can never be undone, and the way to the next one.

To advance is to take a stock card, uncover a card, empty a column for a waiting King, or bank.
With returns, a card that is in demand could come back, so banking it is no advance.

A position is on course if it has an advance, at once or after banking alone. With returns, useful
mode keeps a game on course and lets no card come back while it is, so that returning and banking
never take turns. `wanted` is the set of stock cards that count as being at hand.
"""

from trigon_env.engine.arrangements import doubled, is_new, new_queue
from trigon_env.engine.card_sets import ALL_CARDS, next_to_bank
from trigon_env.engine.endings import may_move_or_bank
from trigon_env.engine.legal import can_draw, fitting, in_demand, legal_cards, placeable_cards
from trigon_env.engine.menus import Menu
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import hash_columns, space_is_wanted, uncovering_heads
from trigon_env.engine.state import (
    FOUNDATION,
    NO_MOVE,
    POSITION,
    POSITION_SIZE,
    Position,
    action_for,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit, on_stack

# Where twins take alike, each arrangement has fewer moves to try.
_MOST_ARRANGEMENTS, _MOST_AMONG_TWINS = 600, 3000


@kernel()
def advancing_cards(position: Position, wanted: int) -> int:
    """The cards whose every move is an advance."""
    cards = wanted | uncovering_heads(position)
    if not position.rules.any_card_in_space and space_is_wanted(position, wanted):
        cards |= position.bottoms
    return cards


@kernel()
def _is_on_course(position: Position, wanted: int) -> bool:
    if position.rules.returns and not wanted and can_draw(position):
        return True  # With an empty waste, whatever a return could do can wait for the draw.
    scratch = on_stack(POSITION)
    copy_bytes(scratch, position, POSITION_SIZE)
    while True:
        bankable = legal_cards(scratch, FOUNDATION, wanted)
        can_come_back = in_demand(scratch) if scratch.rules.returns else 0
        movable = bankable | placeable_cards(scratch, wanted)
        if bankable & ~can_come_back or movable & advancing_cards(scratch, wanted):
            return True
        if not bankable:
            return False
        play(scratch, action_for(FOUNDATION, lowest_bit(bankable)))


@kernel()
def keep_moves_on_course(position: Position, wanted: int, menu: Menu) -> bool:
    """Keep the advances and the moves that leave the game on course, but no needless return.

    Returns whether the game is on course now.
    """
    on_course, after = _is_on_course(position, wanted), on_stack(POSITION)
    advancing = advancing_cards(position, wanted)
    for block in range(position.rules.blocks):
        if on_course:
            menu.cards[block] &= ~position.banked
        for_good = advancing | ~in_demand(position) if block == FOUNDATION else advancing
        in_doubt = menu.cards[block] & ~for_good
        while in_doubt:
            card = lowest_bit(in_doubt)
            in_doubt &= in_doubt - 1
            copy_bytes(after, position, POSITION_SIZE)
            play(after, action_for(block, card))
            if not _is_on_course(after, wanted):
                menu.cards[block] ^= 1 << card
    return on_course


@kernel(inline=True)
def _idle_splits(position: Position) -> int:
    """Where twins take alike, a split that frees no bankable card covers as much as it frees."""
    rules = position.rules
    if rules.any_card_in_space or not rules.twins_take_alike:
        return 0
    to_bank = next_to_bank(position.banked) & position.runs & ~position.tops
    return position.runs & ~position.heads & ~fitting(rules, to_bank)


@kernel(allocates=True)
def way_to_advance(position: Position, wanted: int) -> int:
    """The first move of a shortest way back on course, or else to the most banked cards.

    What the search skips does not depend on where it began, and it gives up only between two
    depths. So after this move it sees as good a goal, and a nearer one. NO_MOVE if it sees none.
    """
    if not may_move_or_bank(position, wanted | uncovering_heads(position)):
        return NO_MOVE
    queue = new_queue(position, hash_columns(position))
    could_help = ALL_CARDS & ~position.banked | in_demand(position)
    best_move, most_banked = NO_MOVE, count_bits(position.banked)
    most = _MOST_AMONG_TWINS if position.rules.twins_take_alike else _MOST_ARRANGEMENTS
    done, found, end_of_depth = 0, 1, 1
    while done < found:
        if done == end_of_depth:
            if found > most:
                break
            end_of_depth = found
        for block in range(position.rules.blocks):
            cards = legal_cards(queue[done].position, block, 0) & could_help
            if block != FOUNDATION:
                cards &= ~_idle_splits(queue[done].position)
            while cards:
                action = action_for(block, lowest_bit(cards))
                cards &= cards - 1
                if found == len(queue):
                    queue = doubled(queue)
                before, after = queue[done], queue[found]
                copy_bytes(after.position, before.position, POSITION_SIZE)
                first_move = after.first_move = before.first_move if done else action
                play(after.position, action)
                if is_new(queue, found, hash_columns(after.position)):
                    if _is_on_course(after.position, wanted):
                        return int(first_move)  # Not from `after`: Numba frees the queue first.
                    if count_bits(after.position.banked) > most_banked:
                        best_move, most_banked = first_move, count_bits(after.position.banked)
                    found += 1
        done += 1
    return best_move
