"""A board as text, with cards written as they are typed in moves."""

from itertools import zip_longest

from trigon_env.engine.card_sets import UNSEEN
from trigon_env.notation import CARD_NAMES
from trigon_env.render.board import Board, is_red

_RED, _PLAIN = "\x1b[31m", "\x1b[0m"
_FACE_DOWN, _EMPTY = "##", "--"


def board_text(board: Board, *, colour: bool = False) -> str:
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
