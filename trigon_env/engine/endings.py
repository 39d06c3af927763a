"""When a game is stuck. Nothing here depends on which card is where among the unseen.

Progress is turning a card, taking one from the stock, or raising the count of banked cards.
"""

from trigon_env.engine.arrangements import doubled, is_new, new_queue
from trigon_env.engine.card_sets import ALL_CARDS, KINGS, NO_CARD, next_to_bank, one_lower
from trigon_env.engine.legal import (
    fitting,
    in_demand,
    legal_cards,
    placeable_cards,
    reachable_stock,
)
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import (
    hash_columns,
    legal_cards_using,
    space_is_wanted,
    uncovered_by_split,
    uncovering_heads,
)
from trigon_env.engine.state import (
    COLUMNS,
    DRAW,
    FOUNDATION,
    NO_MOVE,
    POSITION_SIZE,
    UNLIMITED,
    Position,
    action_for,
    block_and_card,
)
from trigon_env.engine.streams import random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit
from trigon_env.jit.on_demand import on_demand

UNDECIDED = -2  # In place of a move: the search ran out of moves to try.
_MOST_MOVES_TRIED = 20_000  # A few milliseconds.


@kernel(inline=True)
def is_over(position: Position) -> bool:
    if position.unseen_stock:
        return False
    if position.rules.trigon_like:
        offered = position.known_stock
        return not legal_cards(position, FOUNDATION, offered) | placeable_cards(position, offered)
    return position.banked == ALL_CARDS or on_demand(is_stuck, position)


@kernel(inline=True)
def cannot_end_game(position: Position, action: int) -> bool:
    """Whether a move of full mode leaves stock unseen or the prospects as they are.

    That spares the test after it, which a game that is stuck as dealt has yet to meet.
    """
    rules = position.rules
    if position.unseen_stock:
        return position.unseen_stock > rules.draw
    if not position.moves_made:
        return False
    if action == DRAW:
        as_in_every_pass = rules.draw_ends << 1 | 1 | 1 << position.stock_size
        return rules.passes == UNLIMITED and as_in_every_pass >> position.waste_size & 1 != 0
    can_go_back = position.runs & ~position.heads
    if rules.any_card_in_space and not rules.fill_from_right:
        can_go_back |= position.bottoms
    block, card = block_and_card(action)
    return block != FOUNDATION and can_go_back >> card & 1 != 0


@kernel(entry=True)
def is_stuck(position: Position) -> bool:
    """Whether it is proved that no moves lead to progress."""
    offered = reachable_stock(position)
    if can_progress_at_once(position, offered):
        return False
    return way_forward(position, offered) == NO_MOVE


@kernel(inline=True)
def _taking_or_turning(position: Position, offered: int) -> int:
    """The cards whose every move is progress."""
    return offered if position.rules.face_up else offered | uncovering_heads(position)


@kernel(inline=True)
def can_progress_at_once(position: Position, offered: int) -> bool:
    return _can_progress(position, offered, 0)


@kernel()
def _can_progress(position: Position, offered: int, owed: int) -> bool:
    """Whether one move makes progress, where `owed` cards must first be banked again."""
    bankable = legal_cards(position, FOUNDATION, offered)
    if bankable and not owed:
        return True
    movable = bankable | placeable_cards(position, offered)
    return movable & _taking_or_turning(position, offered) != 0


@kernel()
def may_move_or_bank(position: Position, goals: int) -> bool:
    """False only if no rearrangement finds a place for one of `goals`, or a new card to bank.

    It supposes that a card or a space, once free, takes any number of runs. That proves most
    stuck games stuck at once, however many arrangements they have.
    """
    rules = position.rules
    space_takes = ALL_CARDS if rules.any_card_in_space else KINGS
    free, have_a_place, before = position.tops, space_takes if position.spaces else 0, -1
    while True:
        have_a_place |= fitting(rules, free)
        if have_a_place & goals or free & next_to_bank(position.banked):
            return True
        if free + have_a_place == before:
            return False
        before = free + have_a_place
        if rules.returns:
            banked = position.banked & ~free
            free |= banked & ~one_lower(banked) & have_a_place
        for column in range(COLUMNS):
            for index in range(position.heights[column] - 1, position.face_down[column] - 1, -1):
                card = 1 << position.columns[column, index]
                beneath = 1 << position.columns[column, index - 1] if index else 0
                if card & have_a_place:
                    free |= beneath
                    have_a_place |= 0 if index else space_takes
                elif not card & fitting(rules, beneath):
                    break


@kernel(entry=True, allocates=True)
def way_forward(position: Position, offered: int) -> int:
    """The first move of a shortest rearrangement that allows progress, NO_MOVE or UNDECIDED.

    For positions where no single move makes progress.
    """
    goals = _taking_or_turning(position, offered)
    if not placeable_cards(position, 0) or not may_move_or_bank(position, goals):
        return NO_MOVE
    queue = new_queue(position, _arrangement_key(position) + NO_CARD)
    queue[0].must_use = NO_CARD
    done, found, tried = 0, 1, 0
    while done < found:
        if tried > _MOST_MOVES_TRIED:
            return UNDECIDED
        can_wait = _can_wait(queue[done].position, offered)
        for block in range(position.rules.blocks):
            cards = legal_cards_using(queue[done].position, block, 0, queue[done].must_use)
            cards &= ~can_wait
            while cards:
                card = lowest_bit(cards)
                cards &= cards - 1
                if found == len(queue):
                    queue = doubled(queue)
                before, after = queue[done], queue[found]
                copy_bytes(after.position, before.position, POSITION_SIZE)
                after.must_use = NO_CARD
                if block != FOUNDATION:
                    after.must_use = uncovered_by_split(before.position, card)
                action = action_for(block, card)
                first_move = after.first_move = before.first_move if done else action
                play(after.position, action)
                tried += 1
                owed = count_bits(position.banked) - count_bits(after.position.banked)
                if _can_progress(after.position, offered, owed):
                    return int(first_move)  # Not from `after`: Numba frees the queue first.
                found += is_new(queue, found, _arrangement_key(after.position) + after.must_use)
        done += 1
    return NO_MOVE


@kernel(inline=True)
def _can_wait(position: Position, offered: int) -> int:
    """The cards whose moves cannot help yet."""
    if position.rules.returns:
        return position.banked & ~in_demand(position)
    return 0 if space_is_wanted(position, offered) else position.bottoms


@kernel(inline=True)
def _arrangement_key(position: Position) -> int:
    """A hash that arrangements share only if both allow progress or neither does.

    Cards such as the two red eights take the same cards, so a run can cross from one to the other
    whenever one is free, and it never matters which it lies on.
    """
    if position.rules.twins_take_alike:
        return random_bits(random_bits(position.runs, position.heads), position.bottoms)
    return hash_columns(position)
