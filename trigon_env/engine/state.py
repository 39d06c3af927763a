"""A position as one fixed-size record, and the numbers that name moves."""

from typing import Annotated, Any, Protocol, TypeAlias, get_type_hints

import numpy as np
from numpy.typing import NDArray

from trigon_env.engine.card_sets import CARDS
from trigon_env.jit.compiler import kernel

COLUMNS = 7
MAX_HEIGHT = 19  # Six buried cards under a run from King to Ace.
STOCK = 24
DEALT = CARDS - STOCK

# Values of Position.cards. A card in column c has IN_COLUMN + c.
NOT_SEEN = 0
IN_STOCK = 1
BANKED = 2
IN_COLUMN = 3

# An action is DRAW, or 1 + 52 * block + card. Block 0 banks; each later one is a place to go.
DRAW = 0
FOUNDATION, FIRST_BUILD = range(2)
NO_MOVE = -1
# The shared actions have every block: the foundations, the four suit changes, and a space.
MAX_BLOCKS = 6
SHARED_SPACE = MAX_BLOCKS - 1
SHARED_ACTIONS = 1 + MAX_BLOCKS * CARDS

# The modes, in the order of `options.MODES`.
FULL, DECISIONS, USEFUL, ONWARD = range(4)

UNLIMITED = 0  # As a number of passes.
IDLE_PASSES = 2  # What `redeals` counts in onward mode, where passes are unlimited.

Array: TypeAlias = NDArray[Any]
Small: TypeAlias = Annotated[int, np.int8]
Large: TypeAlias = Annotated[int, np.int64]
CardSet: TypeAlias = Annotated[int, np.int64]


class Integers(Protocol):
    """An array of integers, as a kernel uses one."""

    def __getitem__(self, index: int | tuple[int, int], /) -> int: ...
    def __setitem__(self, index: int | tuple[int, int], value: int, /) -> None: ...


def record_dtype(fields: type) -> np.dtype[np.void]:
    """The record type whose fields a class annotates with a dtype and, for arrays, a shape."""
    hints = get_type_hints(fields, include_extras=True)
    return np.dtype([(name, *hint.__metadata__) for name, hint in hints.items()], align=True)


class PackedRules(Protocol):
    first_suit_change: Small  # A card builds on the next rank in `parents` suits, from this one.
    parents: Small
    blocks: Small
    space_block: Small  # With King-only spaces, FIRST_BUILD, where Kings fit on no card.
    any_card_in_space: Small
    draw: Small
    passes: Small
    face_up: Small  # No card is dealt face down.
    all_known: Small  # The observation shows every card, face down or not.
    fill_from_right: Small
    returns: Small
    twins_take_alike: Small  # Cards that take one same card take all the same cards.
    stock_is_reserve: Small  # A draw of one and unlimited passes: any stock card is at hand.
    trigon_like: Small
    draw_ends: Annotated[int, np.int32]  # A bit for each place in the stock where a draw ends.


RULES = record_dtype(PackedRules)
RULES_SIZE = RULES.itemsize


class Position(Protocol):
    # What the player knows. These bytes are the observation.
    cards: Annotated[Integers, np.int8, (CARDS,)]
    columns: Annotated[Integers, np.int8, (COLUMNS, MAX_HEIGHT)]
    heights: Annotated[Integers, np.int8, (COLUMNS,)]
    face_down: Annotated[Integers, np.int8, (COLUMNS,)]
    stock: Annotated[Integers, np.int8, (STOCK,)]  # The waste, then the stock, in drawing order.
    stock_size: Small  # Waste included.
    waste_size: Small
    redeals: Small

    # The only secret: the deal, columns first. An unseen card still lies where it was dealt.
    deck: Annotated[Integers, np.int8, (CARDS,)]
    rules: Annotated[PackedRules, RULES]
    moves_made: Annotated[int, np.int32]  # Plain moves since the deal, for statistics.
    last_move: Annotated[int, np.int16]  # The last plain move, for pictures; or NO_MOVE.

    # Kept in step with the observation, so that legal moves take a few bit operations.
    unseen_stock: Small
    spaces: Small  # One bit for each empty column.
    tops: CardSet
    runs: CardSet  # Every column card that may move.
    heads: CardSet  # The first card of each column's longest run.
    bottoms: CardSet  # The heads with nothing beneath them.
    known_stock: CardSet
    banked: CardSet


POSITION = record_dtype(Position)
POSITION_SIZE = POSITION.itemsize
OBSERVATION_SIZE: int = dict(POSITION.fields or {})["deck"][1]


@kernel(inline=True)
def deck_index(column: int, index: int) -> int:
    return (column * (column + 1) >> 1) + index


@kernel(inline=True)
def action_for(block: int, card: int) -> int:
    return 1 + block * CARDS + card


@kernel(inline=True)
def block_and_card(action: int) -> tuple[int, int]:
    """The parts of any action but DRAW."""
    number, cards = np.uint32(action - 1), np.uint32(CARDS)  # Signed division takes longer.
    return int(np.int64(number // cards)), int(np.int64(number % cards))
