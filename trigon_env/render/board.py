"""What a player sees on the table, for pictures and the report, and drawn as text."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from trigon_env.engine.card_sets import CARDS, RANKS, UNSEEN
from trigon_env.engine.state import BANKED, Array
from trigon_env.notation import CARD_NAMES, parse_card
from trigon_env.observations.compact import observation_views
from trigon_env.rules import Rules

_WIDEST_FAN = 3
_RED, _PLAIN = "\x1b[31m", "\x1b[0m"
_FACE_DOWN, _EMPTY = "##", "--"


@dataclass(frozen=True)
class Board:
    """Cards are numbers, as in the observation: UNSEEN is one that the player has not seen."""

    game: str
    columns: list[list[int]]  # Bottom card first.
    face_down: list[int]  # How many in each column. With visibility=known, they are not UNSEEN.
    foundations: list[int | None]  # The top card of each suit.
    waste: list[int]  # Top card last.
    stock: list[int]  # Next card first.
    fan: list[int]  # The end of the waste that lies spread out.
    redeals: int | None  # None is unlimited.
    last_move: str | None
    moved: list[int]  # The cards that the last move moved or turned.

    @cached_property
    def buried(self) -> set[int]:
        """The cards that are known, but face down."""
        piles = zip(self.columns, self.face_down, strict=True)
        return {card for column, count in piles for card in column[:count]} - {UNSEEN}

    @property
    def banked(self) -> int:
        return sum(card % RANKS + 1 for card in self.foundations if card is not None)

    @property
    def passes(self) -> str:
        if self.redeals is None:
            return "unlimited passes"
        if self.redeals == 0:
            return "last pass"
        return f"{self.redeals} more pass{'es' * (self.redeals > 1)}"

    @property
    def score(self) -> str:
        return "won" if self.banked == CARDS else f"{self.banked} of {CARDS} banked"


def board_of(rules: Rules, observation: Array, last_move: str | None = None) -> Board:
    views = observation_views(observation)
    columns = [
        column[:height]
        for column, height in zip(views.columns.tolist(), views.heights.tolist(), strict=True)
    ]
    banked = (views.cards == BANKED).sum(axis=1).tolist()
    waste = views.stock[: int(views.waste_size)].tolist()
    return Board(
        game=rules.name,
        columns=columns,
        face_down=views.face_down.tolist(),
        foundations=[
            suit * RANKS + count - 1 if count else None for suit, count in enumerate(banked)
        ],
        waste=waste,
        stock=views.stock[int(views.waste_size) : int(views.stock_size)].tolist(),
        fan=waste[-min(rules.draw, _WIDEST_FAN) :],
        redeals=None if rules.passes is None else int(views.redeals),
        last_move=last_move,
        moved=_moved(last_move, columns, waste),
    )


def is_red(card: int) -> bool:
    return card // RANKS in (1, 2)


def _moved(move: str | None, columns: list[list[int]], waste: list[int]) -> list[int]:
    if move is None:
        return []
    if move == "draw":
        return waste[-1:]
    card = parse_card(move.partition(">")[0])
    return next((column[column.index(card) :] for column in columns if card in column), [card])


def ansi_text(board: Board, *, colour: bool = False) -> str:
    """Square brackets mark the cards last moved, and round ones a known card that is face down.

    `colour` adds terminal codes for the red suits.
    """

    def name(card: int | None) -> str:
        if card is None:
            return _EMPTY
        if card == UNSEEN:
            return _FACE_DOWN
        return f"{_RED}{CARD_NAMES[card]}{_PLAIN}" if colour and is_red(card) else CARD_NAMES[card]

    def cell(card: int | None) -> str:
        if card in board.buried:
            return f"({name(card)})"
        return f"[{name(card)}]" if card in board.moved else f" {name(card)} "

    def pile(cards: list[int]) -> str:
        return " ".join(map(name, cards)) or _EMPTY

    columns = [[cell(card) for card in column] or [cell(None)] for column in board.columns]
    heading = [board.game, board.score, board.passes]
    if board.last_move:
        heading.append(f"last move {board.last_move}")
    lines = [
        " | ".join(heading),
        f"Foundations {' '.join(map(cell, board.foundations))}",
        f"Stock {len(board.stock):2}  {pile(board.stock)}",
        # Top card first, so that it is always in the same place.
        f"Waste {len(board.waste):2} {cell(board.waste[-1] if board.waste else None)}"
        + " ".join(map(name, reversed(board.waste[:-1]))),
        "",
        *(" ".join(row) for row in zip_longest(*columns, fillvalue="    ")),
    ]
    return "".join(f"{line.rstrip()}\n" for line in lines)
