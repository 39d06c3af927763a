"""Which move to try first. This changes how soon a win is found, and never a verdict.

The weights were fitted by stochastic descent on validation deals of seven rule mixes at once.
"""

from trigon_env.engine.card_sets import NO_CARD, RANKS, next_to_bank
from trigon_env.engine.legal import fitting
from trigon_env.engine.state import UNLIMITED
from trigon_env.engine.streams import random_below, random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.solver.outline import (
    BANK,
    MOVE_BITS,
    Dealt,
    Outline,
    card_and_kind,
    slot_of,
    slots_from,
)

_FROM_COLUMN, _FROM_STOCK, _FROM_RESERVE, _FROM_FOUNDATION = 50, 150, 80, -100
_UNCOVERS_BY_PLACING, _UNCOVERS_BY_BANKING, _A_CARD_BENEATH = 45, -50, 24
_BANKS_FROM_STOCK, _BANKS_FROM_RESERVE = 40, 110
_NEXT_CAN_MOVE, _TAKES_A_HEAD, _A_RANK_PLACED = 35, 50, -10
_A_SLOT, _A_SLOT_PASSED, _A_REDEAL = -6, -57, -230
_NOISE = 360


@kernel(inline=True)
def promise(dealt: Dealt, outline: Outline, move: int, placeable: int, seed: int) -> int:
    """Any `seed` but 0 adds noise."""
    card, kind = card_and_kind(move)
    banks = kind == BANK
    if outline.stock >> card & 1:
        score = _FROM_STOCK + banks * _BANKS_FROM_STOCK + _for_slot(dealt, outline, card)
    elif outline.reserve >> card & 1:
        score = _FROM_RESERVE + banks * _BANKS_FROM_RESERVE
    elif outline.banked >> card & 1:
        score = _FROM_FOUNDATION
    else:
        score = _FROM_COLUMN
        if outline.heads >> card & 1 and dealt.next_head[card] != NO_CARD:
            score += _UNCOVERS_BY_BANKING if banks else _UNCOVERS_BY_PLACING
            score += dealt.depth[card] * _A_CARD_BENEATH
            movable = placeable | next_to_bank(outline.banked)
            score += (movable >> dealt.next_head[card] & 1) * _NEXT_CAN_MOVE
    if not banks:
        score += card % RANKS * _A_RANK_PLACED
        waiting = fitting(dealt.rules, 1 << card & ~outline.heads) & outline.heads & ~placeable
        score += (waiting != 0) * _TAKES_A_HEAD
    return score + random_below(random_bits(seed << MOVE_BITS, move), _NOISE) if seed else score


@kernel(inline=True)
def _for_slot(dealt: Dealt, outline: Outline, card: int) -> int:
    slot = slot_of(dealt, outline, card)
    if dealt.rules.passes == UNLIMITED:
        return slot * _A_SLOT
    if slots_from(dealt, outline, outline.waste_size) >> slot & 1:
        return max(slot - outline.waste_size, 0) * _A_SLOT_PASSED
    return _A_REDEAL + slot * _A_SLOT_PASSED
