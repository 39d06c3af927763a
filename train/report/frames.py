"""A lost and a won game as the data that viewer.js draws."""

from collections.abc import Iterable
from typing import Any

from trigon_env.engine.card_sets import UNSEEN
from trigon_env.notation import CARD_NAMES
from trigon_env.render.board import Board
from trigon_train.report.losses import Loss, Side, is_free_draw
from trigon_train.watching.whole_games import boards_of


def viewer_data(loss: Loss) -> dict[str, Any]:
    deal = str(loss.loser.game.deal)  # JavaScript would round a number above 2^53.
    return {"deal": deal, "sides": [_side(loss.loser), _side(loss.winner)]}


def _side(side: Side) -> dict[str, Any]:
    """A frame is the table just before a move, and one more shows the end."""
    game, boards = side.game, boards_of(side.game)
    moves = [*game.moves, ""]
    shown = [index for index, move in enumerate(moves) if not is_free_draw(game.rules, move)]
    return {
        "agent": side.agent,
        "moves": len(game.moves),
        "parting": shown.index(side.parting),
        "frames": [_frame(boards[index], index + 1, moves[index]) for index in shown],
    }


def _frame(board: Board, number: int, move: str) -> dict[str, Any]:
    return {
        "number": number,
        "move": move,
        "score": board.score,
        "passes": board.passes,
        "columns": [_pile(column) for column in board.columns],
        "foundations": [_pile([] if top is None else [top]) for top in board.foundations],
        "fan": _pile(board.fan),
        "waste": _pile(board.waste),
        "stock": _pile(board.stock),
    }


def _pile(cards: Iterable[int]) -> str:
    return " ".join("##" if card == UNSEEN else CARD_NAMES[card] for card in cards)
