"""A position as facts, each the number of a row of weights. Stored networks depend on every one.

The subjects of facts are the board as a whole and each card that is not banked, with its
neighbours. No fact names a suit or a column, so what is learned of one holds for all.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_agents.expert.prospects import (
    NEVER,
    NOW,
    PROSPECTS,
    TIMES,
    WHEN,
    Prospects,
    When,
    holds,
    look_ahead,
    sets_of,
    time_in,
)
from trigon_env.engine.card_sets import (
    ALL_CARDS,
    CARDS,
    KINGS,
    NO_CARD,
    ONE_SUIT,
    RANKS,
    SUITS,
    UNSEEN,
)
from trigon_env.engine.legal import can_redeal, carrying, stock_cards_at
from trigon_env.engine.state import (
    COLUMNS,
    STOCK,
    UNLIMITED,
    Array,
    CardSet,
    Integers,
    PackedRules,
    Position,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit

# The kinds of subject. Each has rows of its own, and is summed apart.
OF_BOARD, OF_STOCK_CARD, OF_COLUMN_CARD, OF_UNSEEN_CARD = range(4)
KINDS = 4
SUBJECTS = 1 + CARDS
MOST_FACTS = 24

# Where a card lies. A run's card that is on top counts one more.
_BANKED, _UNSEEN, _BURIED, _IN_RUN, _HEAD, _BOTTOM, _SPACE = 0, 1, 2, 3, 5, 7, 9
_PLACES = 10
# A card as its neighbours see it: its place and when it could leave, or more for a stock card.
_IN_STOCK = _PLACES * TIMES
_OUT_OF_REACH, _WANTED, _EARLIER = TIMES, 2 * TIMES, 4 * TIMES
_LOOKS = _IN_STOCK + 8 * TIMES


class _Rows:
    """Hands out rows of weights in turn."""

    def __init__(self) -> None:
        self.count = 0

    def for_fact(self, values: int) -> int:
        """The first row of a fact that has this many values."""
        self.count += values
        return self.count - values


# A subject's rows are summed, so the order of its facts does not matter. Counts are capped.
_of_card = _Rows()
_RANK = _of_card.for_fact(RANKS * _PLACES)
_TIMES = _of_card.for_fact(TIMES**3)  # When it is at hand, has a place, and can be banked.
_TO_BANK = _of_card.for_fact(7 * 4 * 4)  # Lower cards of its suit: all, unseen, in the stock.
_USE = _of_card.for_fact(4 * 4 * TIMES)  # The heads that it would carry, or let be banked.
_DEPTH = _of_card.for_fact(STOCK * TIMES)  # In the stock, or else of the column.
_PLACE_IN_PILE = _of_card.for_fact(4 * 4 * 6)  # In its draw, or else in its run.
_WAY_CLEAR = _of_card.for_fact(4 * 4 * 4)  # Stock cards before it: to be taken, and playable.
_LAST_DEPTH = _of_card.for_fact(2 * STOCK * TIMES)  # On the last pass, from the top of the waste.
_IN_LAST_WASTE = _of_card.for_fact(4 * 4 * 4)
_SIBLING, _PARENT, _CHILD, _LOWER, _HIGHER, _OVER, _SECOND_OVER, _UNDER = (
    _of_card.for_fact(_LOOKS) for _ in range(8)
)
_ROWS_OF_KIND = _of_card.count
ROWS = KINDS * _ROWS_OF_KIND

_of_board = _Rows()
_COLUMN = _of_board.for_fact(COLUMNS * (TIMES + 1))  # Its buried cards, and when its run leaves.
_SPACES = _of_board.for_fact((COLUMNS + 1) * TIMES)
_STOCK_SIZE = _of_board.for_fact(STOCK + 1)
_TO_DRAW = _of_board.for_fact((STOCK + 1) * 4)  # With the passes left.
_UNSEEN_STOCK = _of_board.for_fact((STOCK + 1) * 2)
_STOCK_LEFT = _of_board.for_fact(STOCK + 1)  # That cannot be played until a card turns.
_OUT_OF_PLAY = _of_board.for_fact(CARDS + 1)
_DIGS = _of_board.for_fact(8 * 8)  # Runs that can leave a buried card: now, and ever.
_CHOICES = _of_board.for_fact(8 * 8)  # Stock cards that can be played: now, and next.

# Only a network that is told the rules has these rows, which follow those of the kinds. A rule is
# a fact of its own, so that a mix which was never played is made of rules that were.
_OF_RULES = KINDS
_DRAWS, _PASSES_LEFT = 5, 5  # The last stands for more, or for unlimited.
_PACES = 3 * _PASSES_LEFT  # A draw of one, two or more, with the passes left.
_of_rules = _Rows()
_BUILD_AND_SPACES = _of_rules.for_fact(4 * 2)
_DRAW = _of_rules.for_fact(_DRAWS)
_PASSES = _of_rules.for_fact(_PASSES_LEFT)
_PACE = _of_rules.for_fact(_PACES * 4)  # With the size of the stock.
_VISIBILITY = _of_rules.for_fact(3)
_FILL_FROM_RIGHT = _of_rules.for_fact(2)
_RETURNS = _of_rules.for_fact(2)
_COMES_UP = _of_rules.for_fact(_PACES * 6 * 3 * TIMES)  # A stock card, in this pass and the next.
ROWS_WITH_RULES = ROWS + _of_rules.count

# Cards stand on a grid of spots, a suit to a row, with an edge beside each Ace and King. So the
# ranks next to a card are one spot away, and a suit change is an XOR.
_SPOTS_OF_SUIT = 16
_SPOTS = SUITS * _SPOTS_OF_SUIT

# Constants by card.
_CARDS = np.arange(
    CARDS, dtype=np.int64
)  # NumPy 1 on Windows would give 32 bits, too few for a set.
_SUIT_OF, _RANK_OF = np.divmod(_CARDS, RANKS)
_SPOT_OF = (_SUIT_OF * _SPOTS_OF_SUIT + _RANK_OF + 1).astype(np.uint8)
_ITSELF, _ITS_SUIT = 1 << _CARDS, ONE_SUIT << (_SUIT_OF * RANKS)
_LOWER_IN_SUIT = _ITS_SUIT & (_ITSELF - 1)
_HIGHER_IN_SUIT = _ITS_SUIT & ~(_LOWER_IN_SUIT | _ITSELF)
_NEXT_THREE_IN_SUIT = _HIGHER_IN_SUIT & (_ITSELF << 1 | _ITSELF << 2 | _ITSELF << 3)

_NOTHING = _BANKED * TIMES  # What is not there looks like a banked card.


class Description(Protocol):
    subjects: Annotated[Integers, np.int64, (KINDS,)]  # How many of each kind, in that order.
    facts: Annotated[Integers, np.int64, (KINDS,)]  # How many each subject of a kind has.
    rows: Annotated[Array, np.int16, (SUBJECTS, MOST_FACTS)]


DESCRIPTION = record_dtype(Description)


class Notes(Protocol):
    """Scratch: what is worked out once for all the cards of a position."""

    prospects: Annotated[Prospects, PROSPECTS]
    unseen: CardSet
    carries: Annotated[When, WHEN]  # It takes a head: at once, by one stock card, by more.
    # By card.
    leaves: Annotated[Integers, np.int64, (CARDS,)]
    playable: Annotated[Integers, np.int64, (CARDS,)]  # When it has a place or can be banked.
    times: Annotated[Integers, np.int64, (CARDS,)]  # This and the next two are its facts' values.
    to_bank: Annotated[Integers, np.int64, (CARDS,)]
    use: Annotated[Integers, np.int64, (CARDS,)]
    # By spot.
    looks: Annotated[Integers, np.int8, (_SPOTS,)]
    stock_index: Annotated[Integers, np.int8, (_SPOTS,)]
    # In drawing order, with _NOTHING once before the cards and twice after them.
    stock_looks: Annotated[Integers, np.int8, (STOCK + 3,)]


NOTES = record_dtype(Notes)


def descriptions_of(positions: Array, with_rules: bool = False) -> Array:
    descriptions = np.empty(len(positions), DESCRIPTION)
    _describe_all(positions, with_rules, np.zeros(1, NOTES), descriptions)
    return descriptions


@kernel(entry=True)
def _describe_all(positions: Array, with_rules: bool, notes: Array, descriptions: Array) -> None:
    for row in range(len(positions)):
        describe(positions[row], with_rules, notes[0], descriptions[row])


@kernel()
def describe(position: Position, with_rules: bool, notes: Notes, out: Description) -> None:
    """The position may be one whose next card has yet to turn up.

    Each describer starts at a subject's number, and returns the next that is free.
    """
    in_columns = _note_prospects(position, with_rules, notes)
    _note_each_card(position, notes)
    _note_looks(position, in_columns, notes)
    _describe_board(position, notes, out)
    subject = _describe_stock(position, notes, out, 1)
    subject = _describe_columns(position, notes, out, subject)
    _describe_unseen(position, notes, out, subject)
    if with_rules:
        _describe_rules(position, notes, out)


@kernel(inline=True)
def _note_prospects(position: Position, with_rules: bool, notes: Notes) -> int:
    """Returns the known cards of the columns."""
    prospects, rules, stock = notes.prospects, position.rules, position.known_stock
    in_columns = 0
    for column in range(COLUMNS):
        beneath = NO_CARD
        for index in range(position.heights[column]):
            card = position.columns[column, index]
            if card < CARDS:
                prospects.beneath[_unsigned(card)] = beneath
                in_columns |= 1 << card
            beneath = card
    look_ahead(position, with_rules and rules.returns != 0, prospects)
    notes.unseen = ALL_CARDS & ~(in_columns | stock | position.banked)

    carries = notes.carries
    carries.now = carrying(rules, position.heads)
    further = carrying(rules, carries.now & stock)
    carries.next = carries.later = carries.now | further
    while further & stock:
        further = carrying(rules, further & stock)
        carries.later |= further
    return in_columns


@kernel()
def _note_each_card(position: Position, notes: Notes) -> None:
    """Banked cards too: with no branch in it, the loop does several cards at once."""
    prospects = notes.prospects
    at_hand, gone = sets_of(prospects.at_hand), sets_of(prospects.gone)
    placeable, bankable = sets_of(prospects.placeable), sets_of(prospects.bankable)
    carries, unseen = sets_of(notes.carries), notes.unseen
    banked, stock, heads = position.banked, position.known_stock, position.heads
    for card in range(CARDS):
        has_place, can_bank = time_in(placeable, card), time_in(bankable, card)
        notes.leaves[card] = time_in(gone, card)
        notes.playable[card] = min(has_place, can_bank)
        notes.times[card] = (time_in(at_hand, card) * TIMES + has_place) * TIMES + can_bank

        lower = _LOWER_IN_SUIT[card] & ~banked
        of_unseen, of_stock = _count_up_to(lower & unseen, 3), _count_up_to(lower & stock, 3)
        notes.to_bank[card] = (_count_up_to(lower, 6) * 4 + of_unseen) * 4 + of_stock

        heads_waiting = count_bits(_NEXT_THREE_IN_SUIT[card] & heads)
        notes.use[card] = (time_in(carries, card) * 4 + heads_waiting) * TIMES + has_place


@kernel()
def _note_looks(position: Position, in_columns: int, notes: Notes) -> None:
    prospects = notes.prospects
    for index in range(STOCK + 3):
        notes.stock_looks[index] = _NOTHING
    for spot in range(_SPOTS):
        notes.looks[spot], notes.stock_index[spot] = _NOTHING, STOCK
    for suit in range(SUITS):  # Where a King's parent would be.
        notes.looks[suit * _SPOTS_OF_SUIT + RANKS + 1] = _SPACE * TIMES + prospects.space

    for index in range(position.stock_size - position.unseen_stock):
        card = _unsigned(position.stock[index])
        notes.stock_index[_SPOT_OF[card]] = 0 if position.rules.stock_is_reserve else index
        notes.looks[_SPOT_OF[card]] = notes.stock_looks[index + 1] = (
            _IN_STOCK
            + notes.leaves[card]
            + _OUT_OF_REACH * holds(~prospects.at_hand.now, card)
            + _WANTED * holds(notes.carries.later, card)
        )
    while in_columns:
        card, in_columns = _take_lowest(in_columns)
        place = _BURIED + holds(position.runs, card) + holds(position.tops, card)
        place += 2 * (holds(position.heads, card) + holds(position.bottoms, card))
        notes.looks[_SPOT_OF[card]] = place * TIMES + notes.leaves[card]
    unseen = notes.unseen
    while unseen:
        card, unseen = _take_lowest(unseen)
        notes.looks[_SPOT_OF[card]] = _UNSEEN * TIMES + notes.playable[card]


@kernel(inline=True)
def _describe_board(position: Position, notes: Notes, out: Description) -> None:
    stock, gone, rows = position.known_stock, notes.prospects.gone, out.rows[0]
    for column in range(COLUMNS):
        buried = _buried_in(position, column)
        head = position.columns[column, buried]
        leaves = notes.leaves[head] if head < CARDS else TIMES
        rows[column] = _COLUMN + buried * (TIMES + 1) + leaves
    digging = position.heads & ~position.bottoms
    to_draw = position.stock_size - position.waste_size
    about_to_draw = to_draw < position.unseen_stock
    playable_next = stock & gone.next & ~gone.now
    facts = (
        _SPACES + count_bits(position.spaces) * TIMES + notes.prospects.space,
        _STOCK_SIZE + position.stock_size,
        _TO_DRAW + to_draw * 4 + min(position.redeals, 3),
        _UNSEEN_STOCK + position.unseen_stock * 2 + about_to_draw,
        _STOCK_LEFT + count_bits(stock & ~gone.later),
        _OUT_OF_PLAY + count_bits(ALL_CARDS & ~(position.banked | position.runs | stock)),
        _DIGS + count_bits(digging & gone.now) * 8 + count_bits(digging & gone.later),
        _CHOICES + _count_up_to(stock & gone.now, 7) * 8 + _count_up_to(playable_next, 7),
    )
    out.subjects[OF_BOARD], out.facts[OF_BOARD] = 1, _add_facts(rows, COLUMNS, OF_BOARD, facts)


@kernel(inline=True)
def _buried_in(position: Position, column: int) -> int:
    """The cards beneath the column's run, face down or not."""
    index, height = position.face_down[column], position.heights[column]
    while index < height and not holds(position.runs, position.columns[column, index]):
        index += 1
    return index


@kernel()
def _describe_stock(position: Position, notes: Notes, out: Description, subject: int) -> int:
    """The known cards of the waste and the stock, in drawing order."""
    known, facts = position.stock_size - position.unseen_stock, 0
    leaving_now = leaving_ever = 0  # How many of the cards before this one.
    for index in range(known):
        card, rows = _unsigned(position.stock[index]), out.rows[_unsigned(subject + index)]
        shift = min(_shift(index, position.rules.draw), 3)
        facts = _describe_card(position.rules, notes, card, shift, OF_STOCK_CARD, rows)
        if position.rules.stock_is_reserve:  # Its order is of no account.
            continue
        if can_redeal(position):
            depth = _DEPTH + index * TIMES
            way = _WAY_CLEAR + (shift * 4 + min(leaving_now, 3)) * 4 + min(leaving_ever, 3)
        else:  # No shift matters any more, but what covers a card in the waste does.
            depth = _LAST_DEPTH + (index - position.waste_size + STOCK) * TIMES
            way = _IN_LAST_WASTE + _covering(position, notes, index)
        from_end = min(position.stock_size - 1 - index, 3)
        of_stock_card = (
            depth + notes.leaves[card],
            _PLACE_IN_PILE + (shift * 4 + from_end) * 6 + _place_in_this_pass(position, index),
            way,
            _UNDER + notes.stock_looks[index],
            _OVER + notes.stock_looks[index + 2],
            _SECOND_OVER + notes.stock_looks[index + 3],
        )
        facts = _add_facts(rows, facts, OF_STOCK_CARD, of_stock_card)
        leaving_now += notes.leaves[card] == NOW
        leaving_ever += notes.leaves[card] != NEVER
    out.subjects[OF_STOCK_CARD], out.facts[OF_STOCK_CARD] = known, facts
    return subject + known


@kernel(inline=True)
def _shift(index: int, draw: int) -> int:
    """How many stock cards before this one must leave for a draw to end on it."""
    return int(np.int64(np.uint8(index + 1) % np.uint8(draw)))  # Signed division takes longer.


@kernel(inline=True)
def _place_in_this_pass(position: Position, index: int) -> int:
    """0 to 2 for a card's depth in the waste, and 3 to 5 for its shift in the rest of the pass."""
    if index < position.waste_size:
        return min(position.waste_size - 1 - index, 2)
    return 3 + min(_shift(index - position.waste_size, position.rules.draw), 2)


@kernel(inline=True)
def _covering(position: Position, notes: Notes, index: int) -> int:
    """Of the waste cards above one: those that never leave, the higher of its suit, and Kings."""
    cards = stock_cards_at(position, _first(position.waste_size) & ~_first(index + 1))
    staying = _count_up_to(cards & ~notes.prospects.gone.later, 3)
    higher = _count_up_to(cards & _HIGHER_IN_SUIT[position.stock[index]], 3)
    return (staying * 4 + higher) * 4 + _count_up_to(cards & KINGS, 3)


@kernel()
def _describe_columns(position: Position, notes: Notes, out: Description, subject: int) -> int:
    """The known cards of each column, from its top down."""
    first, facts = subject, 0
    for column in range(COLUMNS):
        height, buried = position.heights[column], _buried_in(position, column)
        head = position.columns[column, buried]
        head_leaves = notes.leaves[head] if head < CARDS else NEVER
        look_over = _NOTHING
        for cards_over in range(height):
            index = height - 1 - cards_over
            card = _unsigned(position.columns[column, _unsigned(index)])
            if card == UNSEEN:
                break
            look, rows = notes.looks[_SPOT_OF[card]], out.rows[_unsigned(subject)]
            place = look // TIMES
            from_head = 2 + min(max(index - buried, -2), 3)  # From two beneath it to three above.
            facts = _describe_card(position.rules, notes, card, place, OF_COLUMN_CARD, rows)
            of_column_card = (
                _DEPTH + buried * _PLACES + place,
                _PLACE_IN_PILE + (head_leaves * 4 + min(cards_over, 3)) * 6 + from_head,
                _OVER + look_over,
            )
            facts = _add_facts(rows, facts, OF_COLUMN_CARD, of_column_card)
            subject, look_over = subject + 1, look
    out.subjects[OF_COLUMN_CARD], out.facts[OF_COLUMN_CARD] = subject - first, facts
    return subject


@kernel()
def _describe_unseen(position: Position, notes: Notes, out: Description, subject: int) -> None:
    unseen, facts = notes.unseen, 0
    out.subjects[OF_UNSEEN_CARD] = count_bits(unseen)
    while unseen:
        card, unseen = _take_lowest(unseen)
        playable, rows = notes.playable[card], out.rows[_unsigned(subject)]
        facts = _describe_card(position.rules, notes, card, playable, OF_UNSEEN_CARD, rows)
        subject += 1
    out.facts[OF_UNSEEN_CARD] = facts


@kernel()
def _describe_rules(position: Position, notes: Notes, out: Description) -> None:
    """Adds to the facts of the board and of the stock cards."""
    rules = position.rules
    passes_left = _PASSES_LEFT - 1 if rules.passes == UNLIMITED else min(position.redeals, 3)
    pace = (min(rules.draw, 3) - 1) * _PASSES_LEFT + passes_left
    of_board = (
        _BUILD_AND_SPACES + (rules.parents - 1) * 2 + rules.any_card_in_space,
        _DRAW + min(rules.draw, _DRAWS) - 1,
        _PASSES + passes_left,
        _PACE + pace * 4 + position.stock_size // 7,
        _VISIBILITY + rules.all_known + rules.face_up,
        _FILL_FROM_RIGHT + rules.fill_from_right,
        _RETURNS + rules.returns,
    )
    out.facts[OF_BOARD] = _add_facts(out.rows[0], out.facts[OF_BOARD], _OF_RULES, of_board)
    if rules.stock_is_reserve:
        return
    for index in range(out.subjects[OF_STOCK_CARD]):
        this_pass = _place_in_this_pass(position, index)
        next_pass = min(_shift(index, rules.draw), 2)
        playable = notes.playable[position.stock[index]]
        comes_up = _COMES_UP + ((pace * 6 + this_pass) * 3 + next_pass) * TIMES + playable
        _add_facts(out.rows[1 + index], out.facts[OF_STOCK_CARD], _OF_RULES, (comes_up,))
    out.facts[OF_STOCK_CARD] += 1


@kernel(inline=True)
def _describe_card(
    rules: PackedRules, notes: Notes, card: int, with_rank: int, kind: int, rows: Array
) -> int:
    """Write the facts that every card has, and return their number.

    `with_rank` is what matters most of a card of this kind. It shares a fact with the rank.
    """
    card = _unsigned(card)
    spot = _SPOT_OF[card]
    index = notes.stock_index[spot] if kind == OF_STOCK_CARD else 0
    of_any_card = (
        _RANK + _RANK_OF[card] * _PLACES + with_rank,
        _TIMES + notes.times[card],
        _TO_BANK + notes.to_bank[card],
        _USE + notes.use[card],
        _LOWER + _look(notes, spot - 1, index),
        _HIGHER + _look(notes, spot + 1, index),
    )
    facts = _add_facts(rows, 0, kind, of_any_card)

    # The cards that it fits on and takes, and its siblings, which compete for them.
    if rules.parents == 2:  # The other colour. Its one sibling is the twin in its own colour.
        first, second, twin = _in_suit(spot, 1), _in_suit(spot, 2), _in_suit(spot, 3)
        facts = _add_facts(rows, facts, kind, _parent_and_child(notes, first, index))
        facts = _add_facts(rows, facts, kind, _parent_and_child(notes, second, index))
        return _add_facts(rows, facts, kind, (_SIBLING + _look(notes, twin, index),))
    for change in range(rules.first_suit_change, rules.first_suit_change + rules.parents):
        beside = _in_suit(spot, change)
        facts = _add_facts(rows, facts, kind, _parent_and_child(notes, beside, index))
        if change:
            facts = _add_facts(rows, facts, kind, (_SIBLING + _look(notes, beside, index),))
    return facts


@kernel(inline=True)
def _parent_and_child(notes: Notes, beside: int, own_index: int) -> tuple[int, int]:
    parent, child = _look(notes, beside + 1, own_index), _look(notes, beside - 1, own_index)
    return _PARENT + parent, _CHILD + child


@kernel(inline=True)
def _look(notes: Notes, spot: int, own_index: int) -> int:
    """A neighbour. A card in the stock also sees whether that one is drawn before it."""
    spot = _unsigned(spot)
    is_earlier = own_index > 0 and notes.stock_index[spot] < own_index
    return notes.looks[spot] + _EARLIER * is_earlier


@kernel(inline=True)
def _add_facts(rows: Array, count: int, kind: int, facts: tuple[int, ...]) -> int:
    """Write facts after the `count` that a subject has, and return the new count."""
    for index in range(len(facts)):
        rows[_unsigned(count) + index] = kind * _ROWS_OF_KIND + facts[index]
    return count + len(facts)


@kernel(inline=True)
def _in_suit(spot: int, suit_change: int) -> int:
    return spot ^ (suit_change * _SPOTS_OF_SUIT)


@kernel(inline=True)
def _count_up_to(cards: int, most: int) -> int:
    return min(count_bits(cards), most)


@kernel(inline=True)
def _take_lowest(cards: int) -> tuple[int, int]:
    """The lowest card of a set, and the rest."""
    return lowest_bit(cards), cards & (cards - 1)


@kernel(inline=True)
def _first(count: int) -> int:
    """The set of the first places in the stock."""
    return (1 << count) - 1


@kernel(inline=True)
def _unsigned(index: int) -> int:
    """The same small index, which the compiler need no longer check for being negative."""
    return index & 0xFF
