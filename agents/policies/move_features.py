"""One row of numbers for each move. Stored policies depend on every value here."""

from typing import Annotated, Protocol

import numpy as np

from trigon_agents.baselines.advice import face_down_under, heads_reached
from trigon_agents.policies.slots import Value, Values, values_in
from trigon_env.engine.card_sets import ACES, ALL_CARDS, CARDS, KINGS, RANKS, next_to_bank
from trigon_env.engine.knowledge import list_unseen, place_unseen
from trigon_env.engine.legal import (
    fitting,
    goes_to_space,
    legal_cards,
    reachable_stock,
    waste_top,
)
from trigon_env.engine.play import play
from trigon_env.engine.rearranging import uncovering_heads
from trigon_env.engine.state import (
    COLUMNS,
    DRAW,
    FOUNDATION,
    MAX_BLOCKS,
    POSITION,
    POSITION_SIZE,
    STOCK,
    Array,
    Position,
    action_for,
    block_and_card,
    record_dtype,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit


class _Move(Protocol):
    draws: Value
    banks: Value
    takes_space: Value
    from_stock: Value
    from_waste_top: Value
    empties_column: Value
    splits_run: Value
    uncovers: Value
    face_down_under: Value
    children_in_stock: Value  # A card's children are the unbanked cards that fit on it.
    children_heading: Value
    children_buried: Value
    child_has_other_place: Value
    rivals_in_stock: Value  # Its rivals are the others of its rank that have a place, or are Kings.
    rivals_uncovering: Value
    rivals_buried: Value
    links: Value  # Stock cards that it takes to reach a head; see `heads_reached`.
    head_nearness: Value
    face_down_under_head: Value
    rank: Value
    is_rank: Annotated[Values, np.float32, (RANKS,)]


class _StockChange(Protocol):
    waste_left: Value
    stock_left: Value
    waste_modulo_3: Annotated[Values, np.float32, (3,)]
    come_into_reach: Value
    playable_come_into_reach: Value
    playable_leave_reach: Value


class _Prospects(Protocol):
    banked: Value
    stock_size: Value
    unseen_stock: Value
    waste_size: Value
    can_redeal: Value
    spaces: Value
    stock_bankable: Value  # Here and below, of the cards that drawing can reach.
    stock_buildable: Value
    playable_out_of_reach: Value
    tops_bankable: Value
    heads_movable: Value  # Here and below, of the heads that cover a card.
    columns_movable: Value
    heads_after_stock_move: Value
    heads_fitting_stock: Value
    king_heads: Value
    stock_kings: Value
    stock_bankable_next: Value
    stock_buildable_next: Value
    face_down: Value
    deepest: Value


_PROSPECTS = record_dtype(_Prospects)
_PROSPECTS_SIZE = _PROSPECTS.itemsize


class _Row(Protocol):
    move: Annotated[_Move, record_dtype(_Move)]
    stock: Annotated[_StockChange, record_dtype(_StockChange)]
    change: Annotated[Values, np.float32, (values_in(_PROSPECTS),)]  # In each of the prospects.
    before: Annotated[Values, np.float32, (values_in(_PROSPECTS),)]


_ROW = record_dtype(_Row)
MOVE_FEATURES, POSITION_FEATURES = values_in(_ROW), values_in(_PROSPECTS)


def move_features(positions: Array, rows: Array, actions: Array) -> Array:
    """For each legal action in the position of its row: the move, the position, and the change."""
    features = np.zeros(len(rows), _ROW)
    _describe_all(positions, np.ascontiguousarray(rows), np.ascontiguousarray(actions), features)
    return features.view(np.float32).reshape(len(rows), MOVE_FEATURES)


def position_features(positions: Array) -> Array:
    """The part of `move_features` that is the same for every move."""
    features = np.zeros(len(positions), _PROSPECTS)
    _describe_positions(positions, features)
    return features.view(np.float32).reshape(len(positions), POSITION_FEATURES)


def moves_ahead(positions: Array, masks: Array) -> tuple[Array, Array, Array]:
    """The allowed moves, and those of the known stock cards that `draw` can bring to the top.

    For each: its row, its action, and its first step as an index into `np.flatnonzero(masks)`.
    """
    found = np.empty((3, np.count_nonzero(masks) + len(positions) * STOCK * MAX_BLOCKS), np.int64)
    rows, actions, first_steps = found[:, : _list_moves_ahead(positions, masks, found)]
    return rows, actions, first_steps


@kernel(entry=True)
def _list_moves_ahead(positions: Array, masks: Array, found: Array) -> int:
    count = step = 0
    for row in range(len(positions)):
        position = positions[row]
        ahead = reachable_stock(position) & ~waste_top(position) if masks[row, DRAW] else 0
        for block in range(position.rules.blocks):
            cards = legal_cards(position, block, ahead) & ahead
            while cards:
                action = action_for(block, lowest_bit(cards))
                cards &= cards - 1
                if not masks[row, action]:  # `draw` is the first allowed action of its row.
                    found[0, count], found[1, count], found[2, count] = row, action, step
                    count += 1
        for action in range(masks.shape[1]):
            if masks[row, action]:
                found[0, count], found[1, count], found[2, count] = row, action, step
                count, step = count + 1, step + 1
    return count


@kernel(entry=True)
def _describe_positions(positions: Array, features: Array) -> None:
    for row in range(len(positions)):
        _describe_position(positions[row], ALL_CARDS, features[row])


@kernel(entry=True, allocates=True)
def _describe_all(positions: Array, rows: Array, actions: Array, features: Array) -> None:
    after, unseen = np.empty(1, POSITION), np.empty(CARDS, np.int8)
    before, prospects = np.empty(1, _PROSPECTS), np.empty(1, _PROSPECTS)
    seen = 0
    for index in range(len(rows)):
        position, action, out = positions[rows[index]], actions[index], features[index]
        if index == 0 or rows[index] != rows[index - 1]:
            # The move needs some card to turn; whatever it turns is left out of `seen`.
            seen = -1
            for place in range(list_unseen(position, unseen)):
                seen ^= 1 << unseen[place]
            place_unseen(position, unseen)
            _describe_position(position, seen, before[0])
        _describe_move(position, action, out.move)
        copy_bytes(after[0], position, POSITION_SIZE)
        play(after[0], action)
        _describe_stock_change(position, after[0], seen, out.stock)
        _describe_position(after[0], seen, prospects[0])
        copy_bytes(out.before, before, _PROSPECTS_SIZE)
        copy_bytes(out.change, prospects, _PROSPECTS_SIZE)
        for place in range(len(out.change)):
            out.change[place] = 3 * (out.change[place] - out.before[place])


@kernel()
def _describe_move(position: Position, action: int, out: _Move) -> None:
    if action == DRAW:
        out.draws = 1
        return
    block, card = block_and_card(action)
    rules, uncovering = position.rules, uncovering_heads(position)
    out.banks = block == FOUNDATION
    out.takes_space = goes_to_space(rules, block, card)
    out.from_stock = position.known_stock >> card & 1
    out.from_waste_top = waste_top(position) >> card & 1
    out.empties_column = position.bottoms >> card & 1
    out.splits_run = (position.runs & ~position.heads) >> card & 1
    if uncovering >> card & 1:
        out.uncovers = 1
        out.face_down_under = face_down_under(position, card) / 3
    children = fitting(rules, 1 << card) & ~position.banked
    out.children_in_stock = count_bits(children & position.known_stock) / 2
    out.children_heading = count_bits(children & position.heads)
    out.children_buried = count_bits(children & ~(position.known_stock | position.runs)) / 2
    out.child_has_other_place = children & fitting(rules, position.tops & ~(1 << card)) != 0
    rivals = ACES << card % RANKS & ~(1 << card)
    rivals &= fitting(rules, position.tops) | KINGS
    out.rivals_in_stock = count_bits(rivals & position.known_stock)
    out.rivals_uncovering = count_bits(rivals & position.heads & ~position.bottoms)
    out.rivals_buried = count_bits(
        rivals & ~(position.known_stock | position.runs | position.banked)
    )
    heads, links = heads_reached(position, card)
    out.links = links / 4
    if heads:
        out.head_nearness = 1 / (1 + links)
        out.face_down_under_head = (
            face_down_under(position, lowest_bit(heads & uncovering or heads)) / 3
        )
    out.rank = card % RANKS / RANKS
    out.is_rank[card % RANKS] = 1


@kernel()
def _describe_stock_change(
    position: Position, after: Position, seen: int, out: _StockChange
) -> None:
    """Where in the stock the move leaves off, and which cards that brings into reach."""
    if after.stock_size < position.stock_size:
        out.waste_left = after.waste_size / STOCK
        out.stock_left = (after.stock_size - after.waste_size) / STOCK
        out.waste_modulo_3[after.waste_size % 3] = 1
    was, now = reachable_stock(position), reachable_stock(after) & seen
    has_a_place = fitting(after.rules, after.tops & seen) | next_to_bank(after.banked)
    out.come_into_reach = count_bits(now & ~was) / 4
    out.playable_come_into_reach = count_bits(now & ~was & has_a_place)
    out.playable_leave_reach = count_bits(was & ~now & after.known_stock & has_a_place)


@kernel()
def _describe_position(position: Position, seen: int, out: _Prospects) -> None:
    rules, stock, reachable = position.rules, position.known_stock & seen, reachable_stock(position)
    reachable &= seen
    bankable, buildable = next_to_bank(position.banked), fitting(rules, position.tops & seen)
    if position.spaces:
        buildable |= KINGS
    uncovering = uncovering_heads(position) & seen
    out.banked = count_bits(position.banked) / 16
    out.stock_size = position.stock_size / 12
    out.unseen_stock = position.unseen_stock / 12
    out.waste_size = position.waste_size / STOCK
    out.can_redeal = position.redeals > 0
    out.spaces = count_bits(position.spaces) / 2
    out.stock_bankable = count_bits(reachable & bankable) / 3
    out.stock_buildable = count_bits(reachable & buildable) / 3
    out.playable_out_of_reach = count_bits(stock & ~reachable & (bankable | buildable)) / 3
    out.tops_bankable = count_bits(legal_cards(position, FOUNDATION, 0) & seen) / 3
    out.heads_movable = count_bits(uncovering & buildable) / 3
    out.columns_movable = count_bits(position.bottoms & seen & buildable & ~KINGS) / 3
    out.heads_after_stock_move = count_bits(uncovering & fitting(rules, reachable & buildable)) / 3
    out.heads_fitting_stock = count_bits(uncovering & fitting(rules, reachable)) / 3
    out.king_heads = count_bits(uncovering & KINGS) / 2
    out.stock_kings = count_bits(reachable & KINGS) / 2
    out.stock_bankable_next = (
        count_bits(reachable & next_to_bank(position.banked | bankable & reachable)) / 3
    )
    out.stock_buildable_next = count_bits(reachable & fitting(rules, reachable & buildable)) / 3
    face_down = deepest = 0
    for column in range(COLUMNS):
        face_down += position.face_down[column]
        deepest = max(deepest, position.face_down[column])
    out.face_down, out.deepest = face_down / 10, deepest / 3
