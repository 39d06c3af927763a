"""A position as facts, each the number of a row of weights. Stored networks depend on every one.

The subjects of facts are the board as a whole and each card that is not banked, with its
neighbours. No fact names a suit or a column, so what is learned of one holds for all.
"""

from typing import Annotated, Protocol

import numpy as np

from trigon_agents.expert.prospects import (
    NEVER,
    PROSPECTS,
    TIMES,
    WHEN,
    Prospects,
    When,
    look_ahead,
    time_of,
)
from trigon_env.engine.card_sets import (
    ALL_CARDS,
    CARDS,
    KING,
    KINGS,
    NO_CARD,
    RANKS,
    SUITS,
    UNSEEN,
    suit_and_rank,
)
from trigon_env.engine.legal import can_redeal, carrying, stock_cards_at
from trigon_env.engine.state import (
    COLUMNS,
    STOCK,
    UNLIMITED,
    Array,
    CardSet,
    PackedRules,
    Position,
    Table,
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

# Cards stand on a grid, with an edge beside each Ace and King, so that neighbours are a step away.
_STRIDE = 16
_SPOTS = SUITS * _STRIDE


class Description(Protocol):
    subjects: Annotated[Table, np.int64, (KINDS,)]  # How many of each kind, in that order.
    facts: Annotated[Table, np.int64, (KINDS,)]  # How many each subject of a kind has.
    rows: Annotated[Array, np.int16, (SUBJECTS, MOST_FACTS)]


DESCRIPTION = record_dtype(Description)


class Notes(Protocol):
    """Scratch: what is worked out once for all the cards of a position."""

    prospects: Annotated[Prospects, PROSPECTS]
    unseen: CardSet
    carries: Annotated[When, WHEN]  # It takes a head: at once, by one stock card, by more.
    stock_looks: Annotated[Table, np.int8, (STOCK + 3,)]  # In order, from the second entry.
    looks: Annotated[Table, np.int8, (_SPOTS,)]
    stock_index: Annotated[Table, np.int8, (_SPOTS,)]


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
    """The position may be one whose next card has yet to turn up."""
    _take_notes(position, with_rules, notes)
    _describe_board(position, notes, out)
    subject = _describe_stock(position, notes, out, 1)
    subject = _describe_columns(position, notes, out, subject)
    _describe_unseen(position, notes, out, subject)
    if with_rules:
        _describe_rules(position, notes.prospects, out)


@kernel()
def _take_notes(position: Position, with_rules: bool, notes: Notes) -> None:
    prospects, rules, stock = notes.prospects, position.rules, position.known_stock
    in_columns = 0
    for column in range(COLUMNS):
        beneath = NO_CARD
        for index in range(position.heights[column]):
            card = position.columns[column, index]
            if card < CARDS:
                prospects.beneath[card] = beneath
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

    for index in range(STOCK + 3):
        notes.stock_looks[index] = _BANKED * TIMES
    for spot in range(_SPOTS):
        notes.looks[spot], notes.stock_index[spot] = _BANKED * TIMES, STOCK
    for suit in range(SUITS):
        notes.looks[suit * _STRIDE + RANKS + 1] = _SPACE * TIMES + prospects.space
    for index in range(position.stock_size - position.unseen_stock):
        card = position.stock[index]
        notes.stock_index[_spot(card)] = 0 if rules.stock_is_reserve else index
        notes.looks[_spot(card)] = notes.stock_looks[index + 1] = (
            _IN_STOCK
            + time_of(prospects.gone, card)
            + _OUT_OF_REACH * (~prospects.at_hand.now >> card & 1)
            + _WANTED * (carries.later >> card & 1)
        )
    while in_columns:
        card = lowest_bit(in_columns)
        in_columns &= in_columns - 1
        place = _BURIED + (position.runs >> card & 1) + (position.tops >> card & 1)
        place += 2 * ((position.heads >> card & 1) + (position.bottoms >> card & 1))
        notes.looks[_spot(card)] = place * TIMES + time_of(prospects.gone, card)
    unseen = notes.unseen
    while unseen:
        card = lowest_bit(unseen)
        unseen &= unseen - 1
        notes.looks[_spot(card)] = _UNSEEN * TIMES + _when_playable(prospects, card)


@kernel(inline=True)
def _when_playable(prospects: Prospects, card: int) -> int:
    return min(time_of(prospects.placeable, card), time_of(prospects.bankable, card))


@kernel(inline=True)
def _describe_board(position: Position, notes: Notes, out: Description) -> None:
    prospects, stock, rows = notes.prospects, position.known_stock, out.rows[0]
    for column in range(COLUMNS):
        buried = _buried_in(position, column)
        head = position.columns[column, buried]
        leaves = time_of(prospects.gone, head) if head < CARDS else TIMES
        rows[column] = _COLUMN + buried * (TIMES + 1) + leaves
    digging, gone = position.heads & ~position.bottoms, prospects.gone
    to_draw = position.stock_size - position.waste_size
    about_to_draw = to_draw < position.unseen_stock
    facts = (
        _SPACES + count_bits(position.spaces) * TIMES + prospects.space,
        _STOCK_SIZE + position.stock_size,
        _TO_DRAW + to_draw * 4 + min(position.redeals, 3),
        _UNSEEN_STOCK + position.unseen_stock * 2 + about_to_draw,
        _STOCK_LEFT + count_bits(stock & ~gone.later),
        _OUT_OF_PLAY + count_bits(ALL_CARDS & ~(position.banked | position.runs | stock)),
        _DIGS + count_bits(digging & gone.now) * 8 + count_bits(digging & gone.later),
        _CHOICES
        + min(count_bits(stock & gone.now), 7) * 8
        + min(count_bits(stock & gone.next & ~gone.now), 7),
    )
    out.subjects[OF_BOARD], out.facts[OF_BOARD] = 1, _add_facts(rows, COLUMNS, OF_BOARD, facts)


@kernel(inline=True)
def _buried_in(position: Position, column: int) -> int:
    """The cards beneath the column's run, face down or not."""
    index, height = position.face_down[column], position.heights[column]
    while index < height and not position.runs >> position.columns[column, index] & 1:
        index += 1
    return index


@kernel()
def _describe_stock(position: Position, notes: Notes, out: Description, subject: int) -> int:
    """Each describer starts at a subject's number, and returns the next that is free."""
    rules, gone = position.rules, notes.prospects.gone
    known, facts = position.stock_size - position.unseen_stock, 0
    leaving_now = leaving_ever = 0  # Counts of the cards before this one.
    for index in range(known):
        card, rows = position.stock[index], out.rows[subject + index]
        shift = min(_short_of_top(index, rules.draw), 3)
        facts = _describe_card(position, notes, card, shift, OF_STOCK_CARD, rows)
        if rules.stock_is_reserve:  # Its order is of no account.
            continue
        if can_redeal(position):
            depth = _DEPTH + index * TIMES
            way = _WAY_CLEAR + (shift * 4 + min(leaving_now, 3)) * 4 + min(leaving_ever, 3)
        else:  # No shift matters any more, but what covers a card in the waste does.
            depth = _LAST_DEPTH + (index - position.waste_size + STOCK) * TIMES
            way = _IN_LAST_WASTE + _in_the_way(position, notes, index)
        from_end = min(position.stock_size - 1 - index, 3)
        of_stock_card = (
            depth + time_of(gone, card),
            _PLACE_IN_PILE + (shift * 4 + from_end) * 6 + _place_in_this_pass(position, index),
            way,
            _UNDER + notes.stock_looks[index],
            _OVER + notes.stock_looks[index + 2],
            _SECOND_OVER + notes.stock_looks[index + 3],
        )
        facts = _add_facts(rows, facts, OF_STOCK_CARD, of_stock_card)
        leaving_now += gone.now >> card & 1
        leaving_ever += gone.later >> card & 1
    out.subjects[OF_STOCK_CARD], out.facts[OF_STOCK_CARD] = known, facts
    return subject + known


@kernel(inline=True)
def _short_of_top(index: int, draw: int) -> int:
    """How many cards before this one must leave before a draw ends on it."""
    return int(np.int64(np.uint8(index + 1) % np.uint8(draw)))  # Signed division takes longer.


@kernel(inline=True)
def _place_in_this_pass(position: Position, index: int) -> int:
    """0 to 2 for a card's depth in the waste, and 3 to 5 for its shift in the rest of the pass."""
    if index < position.waste_size:
        return min(position.waste_size - 1 - index, 2)
    return 3 + min(_short_of_top(index - position.waste_size, position.rules.draw), 2)


@kernel(inline=True)
def _in_the_way(position: Position, notes: Notes, index: int) -> int:
    """Of the waste cards above one: those with no prospect, higher in its suit, and Kings."""
    places_above = ((1 << position.waste_size) - 1) & (-2 << index)
    covering = stock_cards_at(position, places_above)
    stuck = min(count_bits(covering & ~notes.prospects.gone.later), 3)
    higher = min(count_bits(covering & _higher_in_suit(position.stock[index])), 3)
    kings = min(count_bits(covering & KINGS), 3)
    return (stuck * 4 + higher) * 4 + kings


@kernel()
def _describe_columns(position: Position, notes: Notes, out: Description, subject: int) -> int:
    first, facts = subject, 0
    for column in range(COLUMNS):
        height, buried = position.heights[column], _buried_in(position, column)
        head = position.columns[column, buried]
        head_leaves = time_of(notes.prospects.gone, head) if head < CARDS else NEVER
        look_over = _BANKED * TIMES  # What is not there looks like a banked card.
        for above in range(height):
            index = height - 1 - above
            card, rows = position.columns[column, index], out.rows[subject]
            if card == UNSEEN:
                break
            look = notes.looks[_spot(card)]
            place, from_head = look // TIMES, min(max(index - buried, -2), 3) + 2
            facts = _describe_card(position, notes, card, place, OF_COLUMN_CARD, rows)
            of_column_card = (
                _DEPTH + buried * _PLACES + place,
                _PLACE_IN_PILE + (head_leaves * 4 + min(above, 3)) * 6 + from_head,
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
        card = lowest_bit(unseen)
        unseen &= unseen - 1
        playable = notes.looks[_spot(card)] - _UNSEEN * TIMES
        facts = _describe_card(position, notes, card, playable, OF_UNSEEN_CARD, out.rows[subject])
        subject += 1
    out.facts[OF_UNSEEN_CARD] = facts


@kernel()
def _describe_rules(position: Position, prospects: Prospects, out: Description) -> None:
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
        next_pass = min(_short_of_top(index, rules.draw), 2)
        playable = _when_playable(prospects, position.stock[index])
        comes_up = _COMES_UP + ((pace * 6 + this_pass) * 3 + next_pass) * TIMES + playable
        _add_facts(out.rows[1 + index], out.facts[OF_STOCK_CARD], _OF_RULES, (comes_up,))
    out.facts[OF_STOCK_CARD] += 1


@kernel(inline=True)
def _describe_card(
    position: Position, notes: Notes, card: int, place: int, kind: int, rows: Array
) -> int:
    """Write the facts that every card has, and return their number."""
    prospects, spot = notes.prospects, _spot(card)
    index = notes.stock_index[spot] if kind == OF_STOCK_CARD else 0
    at_hand, placeable = time_of(prospects.at_hand, card), time_of(prospects.placeable, card)
    next_three = _higher_in_suit(card) & (0b1110 << card)
    use = time_of(notes.carries, card) * 4 + count_bits(next_three & position.heads)
    of_any_card = (
        _RANK + suit_and_rank(card)[1] * _PLACES + place,
        _TIMES + (at_hand * TIMES + placeable) * TIMES + time_of(prospects.bankable, card),
        _TO_BANK + _left_to_bank_first(position, notes, card),
        _USE + use * TIMES + placeable,
        _LOWER + _look(notes, spot - 1, index),
        _HIGHER + _look(notes, spot + 1, index),
    )
    facts = _add_facts(rows, 0, kind, of_any_card)
    return _describe_builds(position.rules, notes, spot, index, kind, rows, facts)


@kernel(inline=True)
def _left_to_bank_first(position: Position, notes: Notes, card: int) -> int:
    """The lower cards of its suit: all, those that are unseen, and those in the stock."""
    lower = _lower_in_suit(card) & ~position.banked
    unseen = min(count_bits(lower & notes.unseen), 3)
    in_stock = min(count_bits(lower & position.known_stock), 3)
    return (min(count_bits(lower), 6) * 4 + unseen) * 4 + in_stock


@kernel(inline=True)
def _describe_builds(
    rules: PackedRules, notes: Notes, spot: int, index: int, kind: int, rows: Array, facts: int
) -> int:
    """The cards that a card fits on and takes, and its siblings, which compete for them."""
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
    is_earlier = own_index > 0 and notes.stock_index[spot] < own_index
    return notes.looks[spot] + _EARLIER * is_earlier


@kernel(inline=True)
def _add_facts(rows: Array, count: int, kind: int, facts: tuple[int, ...]) -> int:
    """Write facts after the `count` that a subject has, and return the new count."""
    for index in range(len(facts)):
        rows[count + index] = kind * _ROWS_OF_KIND + facts[index]
    return count + len(facts)


@kernel(inline=True)
def _spot(card: int) -> int:
    suit, rank = suit_and_rank(card)
    return suit * _STRIDE + rank + 1


@kernel(inline=True)
def _in_suit(spot: int, suit_change: int) -> int:
    return spot ^ (suit_change * _STRIDE)


@kernel(inline=True)
def _lower_in_suit(card: int) -> int:
    ace = card - suit_and_rank(card)[1]
    return (1 << card) - (1 << ace)


@kernel(inline=True)
def _higher_in_suit(card: int) -> int:
    king = card - suit_and_rank(card)[1] + KING
    return (2 << king) - (2 << card)
