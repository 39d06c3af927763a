"""One row of numbers for each move. Stored policies depend on every value here."""

import numpy as np

from trigon_agents.advice import face_down_under, heads_reached
from trigon_env.engine.card_sets import ACES, CARDS, KINGS, RANKS, next_to_bank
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
    POSITION,
    POSITION_SIZE,
    STOCK,
    Array,
    Position,
    block_and_card,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit

_OF_MOVE, _OF_STOCK_CARD, _OF_POSITION = 20 + RANKS, 8, 20
MOVE_FEATURES = _OF_MOVE + _OF_STOCK_CARD + 2 * _OF_POSITION


def move_features(positions: Array, rows: Array, actions: Array) -> Array:
    """For each legal action in the position of its row: the move, the position, and the change."""
    features = np.zeros((len(rows), MOVE_FEATURES), np.float32)
    _describe_all(positions, np.ascontiguousarray(rows), np.ascontiguousarray(actions), features)
    return features


@kernel(entry=True, allocates=True)
def _describe_all(positions: Array, rows: Array, actions: Array, features: Array) -> None:
    after, unseen = np.empty(1, POSITION), np.empty(CARDS, np.int8)
    before = np.zeros(_OF_POSITION, np.float32)
    seen = 0
    for index in range(len(rows)):
        position, action, out = positions[rows[index]], actions[index], features[index]
        if index == 0 or rows[index] != rows[index - 1]:
            # The move needs some card to turn; whatever it turns is left out of `seen`.
            seen = -1
            for place in range(list_unseen(position, unseen)):
                seen ^= 1 << unseen[place]
            place_unseen(position, unseen)
            _describe_position(position, seen, before)
        _describe_move(position, action, out)
        copy_bytes(after[0], position, POSITION_SIZE)
        play(after[0], action)
        _describe_stock_change(position, after[0], seen, out[_OF_MOVE:])
        start = _OF_MOVE + _OF_STOCK_CARD
        _describe_position(after[0], seen, out[start:])
        for place in range(_OF_POSITION):
            out[start + place] = 3 * (out[start + place] - before[place])
            out[start + _OF_POSITION + place] = before[place]


@kernel()
def _describe_move(position: Position, action: int, out: Array) -> None:
    if action == DRAW:
        out[0] = 1
        return
    block, card = block_and_card(action)
    rules, uncovering = position.rules, uncovering_heads(position)
    out[1] = block == FOUNDATION
    out[2] = goes_to_space(rules, block, card)
    out[3] = position.known_stock >> card & 1
    out[4] = waste_top(position) >> card & 1
    out[5] = position.bottoms >> card & 1
    out[6] = (position.runs & ~position.heads) >> card & 1
    if uncovering >> card & 1:
        out[7] = 1
        out[8] = face_down_under(position, card) / 3
    children = fitting(rules, 1 << card) & ~position.banked
    out[9] = count_bits(children & position.known_stock) / 2
    out[10] = count_bits(children & position.heads)
    out[11] = count_bits(children & ~(position.known_stock | position.runs)) / 2
    out[12] = children & fitting(rules, position.tops & ~(1 << card)) != 0
    rivals = ACES << card % RANKS & ~(1 << card)
    rivals &= fitting(rules, position.tops) | KINGS
    out[13] = count_bits(rivals & position.known_stock)
    out[14] = count_bits(rivals & position.heads & ~position.bottoms)
    out[15] = count_bits(rivals & ~(position.known_stock | position.runs | position.banked))
    heads, links = heads_reached(position, card)
    out[16] = links / 4
    if heads:
        out[17] = 1 / (1 + links)
        out[18] = face_down_under(position, lowest_bit(heads & uncovering or heads)) / 3
    out[19] = card % RANKS / RANKS
    out[20 + card % RANKS] = 1


@kernel()
def _describe_stock_change(position: Position, after: Position, seen: int, out: Array) -> None:
    """Where in the stock the move leaves off, and which cards that brings into reach."""
    if after.stock_size < position.stock_size:
        out[0] = after.waste_size / STOCK
        out[1] = (after.stock_size - after.waste_size) / STOCK
        out[2 + after.waste_size % 3] = 1
    was, now = reachable_stock(position), reachable_stock(after) & seen
    has_a_place = fitting(after.rules, after.tops & seen) | next_to_bank(after.banked)
    out[5] = count_bits(now & ~was) / 4
    out[6] = count_bits(now & ~was & has_a_place)
    out[7] = count_bits(was & ~now & after.known_stock & has_a_place)


@kernel()
def _describe_position(position: Position, seen: int, out: Array) -> None:
    rules, stock, reachable = position.rules, position.known_stock & seen, reachable_stock(position)
    reachable &= seen
    bankable, buildable = next_to_bank(position.banked), fitting(rules, position.tops & seen)
    if position.spaces:
        buildable |= KINGS
    uncovering = uncovering_heads(position) & seen
    out[0] = count_bits(position.banked) / 16
    out[1] = position.stock_size / 12
    out[2] = position.unseen_stock / 12
    out[3] = position.waste_size / STOCK
    out[4] = position.redeals > 0
    out[5] = count_bits(position.spaces) / 2
    out[6] = count_bits(reachable & bankable) / 3
    out[7] = count_bits(reachable & buildable) / 3
    out[8] = count_bits(stock & ~reachable & (bankable | buildable)) / 3
    out[9] = count_bits(legal_cards(position, FOUNDATION, 0) & seen) / 3
    out[10] = count_bits(uncovering & buildable) / 3
    out[11] = count_bits(position.bottoms & seen & buildable & ~KINGS) / 3
    out[12] = count_bits(uncovering & fitting(rules, reachable & buildable)) / 3
    out[13] = count_bits(uncovering & fitting(rules, reachable)) / 3
    out[14] = count_bits(uncovering & KINGS) / 2
    out[15] = count_bits(reachable & KINGS) / 2
    out[16] = count_bits(reachable & next_to_bank(position.banked | bankable & reachable)) / 3
    out[17] = count_bits(reachable & fitting(rules, reachable & buildable)) / 3
    face_down = deepest = 0
    for column in range(COLUMNS):
        face_down += position.face_down[column]
        deepest = max(deepest, position.face_down[column])
    out[18], out[19] = face_down / 10, deepest / 3
