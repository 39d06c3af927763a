"""A position as numbers of rows in a table of weights. Stored values depend on every one.

Each card that is not banked gets a line of facts about itself and its neighbours, and the table as
a whole gets one more. No fact names a suit or a column, so what is learned of one holds for all.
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
    KINGS,
    NO_CARD,
    ONE_SUIT,
    RANKS,
    SUITS,
    suit_and_rank,
)
from trigon_env.engine.legal import can_redeal, carrying
from trigon_env.engine.state import (
    COLUMNS,
    STOCK,
    Array,
    CardSet,
    Position,
    Table,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import count_bits, lowest_bit

# Whose line it is. Each kind has rows of its own, and its lines are summed apart.
OF_TABLE, OF_STOCK_CARD, OF_COLUMN_CARD, OF_UNSEEN_CARD = range(4)
KINDS = 4
LINES = 1 + CARDS
MOST_FACTS = 24

# Where a card lies. A run's card that is on top counts one more.
_BANKED, _UNSEEN, _BURIED, _IN_RUN, _HEAD, _BOTTOM, _SPACE = 0, 1, 2, 3, 5, 7, 9
_PLACES = 10
# A card as its neighbours see it: its place and when it could leave, or more for a stock card.
_IN_STOCK = _PLACES * TIMES
_OUT_OF_REACH, _WANTED, _EARLIER = TIMES, 2 * TIMES, 4 * TIMES
_LOOKS = _IN_STOCK + 8 * TIMES


class _Rows:
    """Hands out the rows of a table in turn."""

    count = 0

    def for_fact(self, values: int) -> int:
        """The first row of a fact that has this many values."""
        self.count += values
        return self.count - values


# A line's rows are summed, so the order of its facts does not matter. Counts are capped.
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

_of_table = _Rows()
_COLUMN = _of_table.for_fact(COLUMNS * (TIMES + 1))  # Its buried cards, and when its run leaves.
_SPACES = _of_table.for_fact((COLUMNS + 1) * TIMES)
_STOCK_SIZE = _of_table.for_fact(STOCK + 1)
_TO_DRAW = _of_table.for_fact((STOCK + 1) * 4)  # With the passes left.
_UNSEEN_STOCK = _of_table.for_fact((STOCK + 1) * 2)
_STOCK_LEFT = _of_table.for_fact(STOCK + 1)  # That cannot be played until a card turns.
_OUT_OF_PLAY = _of_table.for_fact(CARDS + 1)
_DIGS = _of_table.for_fact(8 * 8)  # Runs that can leave a buried card: now, and ever.
_CHOICES = _of_table.for_fact(8 * 8)  # Stock cards that can be played: now, and next.

# Cards stand on a grid, with an edge beside each Ace and King, so that neighbours are a step away.
_STRIDE = 16
_SPOTS = SUITS * _STRIDE


class Description(Protocol):
    lines: Annotated[Table, np.int64, (KINDS,)]  # How many of each kind; they stand in that order.
    facts: Annotated[Table, np.int64, (KINDS,)]  # How many on each line of a kind.
    rows: Annotated[Array, np.int16, (LINES, MOST_FACTS)]


DESCRIPTION = record_dtype(Description)


class Notes(Protocol):
    """Room to work in."""

    prospects: Annotated[Prospects, PROSPECTS]
    unseen: CardSet
    carries: Annotated[When, WHEN]  # It takes a head: at once, by one stock card, by more.
    stock_looks: Annotated[Table, np.int8, (STOCK + 3,)]  # In order, from the second entry.
    looks: Annotated[Table, np.int8, (_SPOTS,)]
    stock_index: Annotated[Table, np.int8, (_SPOTS,)]


NOTES = record_dtype(Notes)


def descriptions_of(positions: Array) -> Array:
    descriptions = np.empty(len(positions), DESCRIPTION)
    _describe_all(positions, np.zeros(1, NOTES), descriptions)
    return descriptions


@kernel(entry=True)
def _describe_all(positions: Array, notes: Array, descriptions: Array) -> None:
    for row in range(len(positions)):
        describe(positions[row], notes[0], descriptions[row])


@kernel()
def describe(position: Position, notes: Notes, out: Description) -> None:
    """The position may be one whose next card has yet to turn up."""
    _take_notes(position, notes)
    _describe_table(position, notes, out)
    line = _describe_stock(position, notes, out, 1)
    line = _describe_columns(position, notes, out, line)
    _describe_unseen(position, notes, out, line)


@kernel(inline=True)
def _spot(card: int) -> int:
    suit, rank = suit_and_rank(card)
    return suit * _STRIDE + rank + 1


@kernel()
def _take_notes(position: Position, notes: Notes) -> None:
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
    look_ahead(position, prospects)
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
        playable = min(time_of(prospects.placeable, card), time_of(prospects.bankable, card))
        notes.looks[_spot(card)] = _UNSEEN * TIMES + playable


@kernel(inline=True)
def _describe_table(position: Position, notes: Notes, out: Description) -> None:
    prospects, stock, rows = notes.prospects, position.known_stock, out.rows
    for column in range(COLUMNS):
        buried = _buried_in(position, column)
        head = position.columns[column, buried]
        leaves = time_of(prospects.gone, head) if head < CARDS else TIMES
        rows[0, column] = _COLUMN + buried * (TIMES + 1) + leaves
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
    for index in range(len(facts)):
        rows[0, COLUMNS + index] = facts[index]
    out.lines[OF_TABLE], out.facts[OF_TABLE] = 1, COLUMNS + len(facts)


@kernel(inline=True)
def _buried_in(position: Position, column: int) -> int:
    """The cards beneath the column's run, face down or not."""
    index, height = position.face_down[column], position.heights[column]
    while index < height and not position.runs >> position.columns[column, index] & 1:
        index += 1
    return index


@kernel()
def _describe_stock(position: Position, notes: Notes, out: Description, line: int) -> int:
    draw, size, waste = position.rules.draw, position.stock_size, position.waste_size
    base, gone = OF_STOCK_CARD * _ROWS_OF_KIND, notes.prospects.gone
    known = size - position.unseen_stock
    last_pass, covering = not can_redeal(position), 0
    for index in range(min(waste, known) if last_pass else 0):
        covering |= 1 << position.stock[index]
    playable_before = ever_before = in_draw = in_next_draw = facts = 0
    for index in range(known):
        card, rows = position.stock[index], out.rows[line + index]
        in_draw = in_draw + 1 if in_draw + 1 < draw else 0  # 0 comes up on a fresh pass.
        shift = min(in_draw, 3)
        facts = _describe_card(position, notes, card, shift, OF_STOCK_CARD, rows)
        if position.rules.stock_is_reserve:  # Its order is of no account.
            continue
        if index >= waste:
            in_next_draw = in_next_draw + 1 if in_next_draw + 1 < draw else 0
            this_pass = 3 + min(in_next_draw, 2)
        else:
            this_pass = min(waste - 1 - index, 2)
        from_end, playable = min(size - 1 - index, 3), min(playable_before, 3)
        more, facts = rows[facts:], facts + 6
        more[0] = base + _DEPTH + index * TIMES + time_of(gone, card)
        more[1] = base + _PLACE_IN_PILE + (shift * 4 + from_end) * 6 + this_pass
        more[2] = base + _WAY_CLEAR + (shift * 4 + playable) * 4 + min(ever_before, 3)
        if last_pass:  # No shift matters any more, but what covers a card in the waste does.
            covering &= ~(1 << card)
            more[0] = base + _LAST_DEPTH + (index - waste + STOCK) * TIMES + time_of(gone, card)
            more[2] = base + _IN_LAST_WASTE + _in_the_way(notes, card, covering)
        more[3] = base + _UNDER + notes.stock_looks[index]
        more[4] = base + _OVER + notes.stock_looks[index + 2]
        more[5] = base + _SECOND_OVER + notes.stock_looks[index + 3]
        playable_before += gone.now >> card & 1
        ever_before += gone.later >> card & 1
    out.lines[OF_STOCK_CARD], out.facts[OF_STOCK_CARD] = known, facts
    return line + known


@kernel(inline=True)
def _in_the_way(notes: Notes, card: int, covering: int) -> int:
    """Of the waste cards above one: those with no prospect, higher in its suit, and Kings."""
    higher = covering & ONE_SUIT << card // RANKS * RANKS & -1 << card
    stuck = min(count_bits(covering & ~notes.prospects.gone.later), 3)
    kings = min(count_bits(covering & KINGS), 3)
    return (stuck * 4 + min(count_bits(higher), 3)) * 4 + kings


@kernel()
def _describe_columns(position: Position, notes: Notes, out: Description, line: int) -> int:
    base, first, facts = OF_COLUMN_CARD * _ROWS_OF_KIND, line, 0
    for column in range(COLUMNS):
        height, buried = position.heights[column], _buried_in(position, column)
        head = position.columns[column, buried]
        head_leaves = time_of(notes.prospects.gone, head) if head < CARDS else NEVER
        over = _BANKED * TIMES
        for above in range(height):
            index = height - 1 - above
            card = position.columns[column, index]
            if card >= CARDS:
                break
            look, rows = notes.looks[_spot(card)], out.rows[line]
            facts = _describe_card(position, notes, card, look // TIMES, OF_COLUMN_CARD, rows)
            from_head = min(max(index - buried, -2), 3) + 2
            more, facts = rows[facts:], facts + 3
            more[0] = base + _DEPTH + buried * _PLACES + look // TIMES
            more[1] = base + _PLACE_IN_PILE + (head_leaves * 4 + min(above, 3)) * 6 + from_head
            more[2] = base + _OVER + over
            line, over = line + 1, look
    out.lines[OF_COLUMN_CARD], out.facts[OF_COLUMN_CARD] = line - first, facts
    return line


@kernel()
def _describe_unseen(position: Position, notes: Notes, out: Description, line: int) -> None:
    unseen, facts = notes.unseen, 0
    out.lines[OF_UNSEEN_CARD] = count_bits(unseen)
    while unseen:
        card = lowest_bit(unseen)
        unseen &= unseen - 1
        playable = notes.looks[_spot(card)] - _UNSEEN * TIMES
        facts = _describe_card(position, notes, card, playable, OF_UNSEEN_CARD, out.rows[line])
        line += 1
    out.facts[OF_UNSEEN_CARD] = facts


@kernel(inline=True)
def _describe_card(
    position: Position, notes: Notes, card: int, place: int, kind: int, rows: Array
) -> int:
    """Write the facts that every card has, and return their number."""
    rules, prospects, base = position.rules, notes.prospects, kind * _ROWS_OF_KIND
    spot = _spot(card)
    rank = (spot & _STRIDE - 1) - 1
    lower = (1 << card) - (1 << card - rank) & ~position.banked
    to_bank = min(count_bits(lower), 6) * 4 + min(count_bits(lower & notes.unseen), 3)
    heads_higher = count_bits(7 << card + 1 & (1 << card - rank + RANKS) - 1 & position.heads)
    placeable = time_of(prospects.placeable, card)
    playable = time_of(prospects.at_hand, card) * TIMES + placeable
    rows[0] = base + _RANK + rank * _PLACES + place
    rows[1] = base + _TIMES + playable * TIMES + time_of(prospects.bankable, card)
    rows[2] = base + _TO_BANK + to_bank * 4 + min(count_bits(lower & position.known_stock), 3)
    rows[3] = base + _USE + (time_of(notes.carries, card) * 4 + heads_higher) * TIMES + placeable
    index = notes.stock_index[spot] if kind == OF_STOCK_CARD else 0
    rows[4] = base + _LOWER + _look(notes, spot - 1, index)
    rows[5] = base + _HIGHER + _look(notes, spot + 1, index)
    first_change, parents = rules.first_suit_change, rules.parents
    if parents == 2:  # Spelled out, since it is the usual case and a loop is slower.
        _describe_builds(notes, spot ^ _STRIDE, index, base, rows[6:])
        _describe_builds(notes, spot ^ 2 * _STRIDE, index, base, rows[8:])
        rows[10] = base + _SIBLING + _look(notes, spot ^ 3 * _STRIDE, index)
        return 11
    facts = 6
    for change in range(first_change, first_change + parents):
        _describe_builds(notes, spot ^ change * _STRIDE, index, base, rows[facts:])
        facts += 2
        if change:
            rows[facts] = base + _SIBLING + _look(notes, spot ^ change * _STRIDE, index)
            facts += 1
    return facts


@kernel(inline=True)
def _describe_builds(notes: Notes, beside: int, own_index: int, base: int, rows: Array) -> None:
    rows[0] = base + _PARENT + _look(notes, beside + 1, own_index)
    rows[1] = base + _CHILD + _look(notes, beside - 1, own_index)


@kernel(inline=True)
def _look(notes: Notes, spot: int, own_index: int) -> int:
    is_earlier = own_index > 0 and notes.stock_index[spot] < own_index
    return notes.looks[spot] + _EARLIER * is_earlier
