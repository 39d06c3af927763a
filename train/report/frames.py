"""Lost and won games as the data that viewer.js draws."""

from collections.abc import Sequence
from typing import Any

from trigon_env.engine.card_sets import UNSEEN
from trigon_env.notation import CARD_NAMES
from trigon_env.render.board import board_of
from trigon_train.report.games import Game, Mark
from trigon_train.report.losses import Loss
from trigon_train.report.names import short_names


def viewer_data(losses: Sequence[Loss]) -> list[dict[str, Any]]:
    sides = [side for loss in losses for side in (loss.parting.loser, loss.parting.winner)]
    names = short_names([side.game.player for side in sides])
    return [_deal(loss, names) for loss in losses]


def _deal(loss: Loss, names: dict[str, str]) -> dict[str, Any]:
    views = {"parting": loss.parting} | ({"losing": loss.losing} if loss.losing else {})
    lost, won = loss.parting.loser.game, loss.parting.winner.game
    games = list(dict.fromkeys([lost, *(view.winner.game for view in views.values())]))
    results = ", ".join(f"{names[game.player]} {_result(game)}" for game in (lost, won))
    return {
        "label": f"Deal {lost.record.deal}: {results}",
        "games": [_game(game) for game in games],
        "views": {
            name: {
                "note": " ".join([*loss.remarks, view.note]),
                "marks": [
                    {"game": games.index(mark.game), "frame": _frame(mark)}
                    for mark in (view.loser, view.winner)
                ],
            }
            for name, view in views.items()
        },
    }


def _result(game: Game) -> str:
    return "wins" if game.won else "meets the step limit" if game.cut_off else "loses"


def _game(game: Game) -> dict[str, Any]:
    """A frame is the table just before a move, and one more shows the end."""
    shown = [position for position in range(game.end + 1) if not game.is_free_draw(position)]
    return {
        "title": f"{game.player} {_result(game)}",
        "moves": game.end,
        "ending": "Stopped at the step limit" if game.cut_off else "The end",
        "frames": [_frame(Mark(game, position, position)) for position in shown],
    }


def _frame(mark: Mark) -> dict[str, Any]:
    observation = mark.game.observations[mark.shown]
    board = board_of(mark.game.record.rules, observation)
    return {
        "number": mark.move + 1,
        "move": mark.game.move(mark.move),
        "draws": mark.move - mark.shown,
        "score": board.score,
        "passes": board.passes,
        "columns": list(map(_pile, board.columns, board.face_down)),
        "foundations": [_pile([] if top is None else [top]) for top in board.foundations],
        "fan": _pile(board.fan),
        "waste": _pile(board.waste),
        "stock": _pile(board.stock),
    }


def _pile(cards: Sequence[int], face_down: int = 0) -> str:
    """A card that is known and yet face down is in small letters."""
    names = ["##" if card == UNSEEN else CARD_NAMES[card] for card in cards]
    return " ".join([*map(str.lower, names[:face_down]), *names[face_down:]])
