"""Deals that a run lost and another agent won, and the data that viewer.js draws them from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.results.record import Played
from trigon_env.engine.card_sets import UNSEEN
from trigon_env.formats.layouts import deal_layout
from trigon_env.formats.records import GameRecord
from trigon_env.notation import CARD_NAMES
from trigon_env.render.board import board_of
from trigon_env.rules import Rules
from trigon_train.play.whole_games import agents_game
from trigon_train.report.turning_points import Game, Mark, View, first_difference, losing_move

_TRIES_PER_LOSS = 10


@dataclass(frozen=True)
class Loss:
    parting: View
    losing: View | None
    remarks: list[str]

    @classmethod
    def of(cls, lost: Game, won: Game, solver_budget: int) -> Self:
        remarks = [f"The game of {lost.player} met the step limit."] if lost.cut_off else []
        losing = losing_move(lost, won, solver_budget)
        if isinstance(losing, str):
            return cls(first_difference(lost, won), None, [*remarks, losing])
        return cls(first_difference(lost, won), losing, remarks)


class LossFinder:
    """Notes the first such deals during a comparison, and plays them again for their moves."""

    def __init__(
        self,
        entrants: Sequence[Entrant],
        runs: Sequence[str],
        rules: Rules,
        wanted: int,
        seed: int,
        solver_budget: int,
    ) -> None:
        self._rules, self._wanted, self._solver_budget = rules, wanted, solver_budget
        self._agents = {entrant.name: entrant.load(rules, seed) for entrant in entrants}
        self._noted: dict[str, dict[str, list[int]]] = {
            run: {rival: [] for rival in self._agents if rival != run} for run in runs
        }
        self._play_masked_actions: set[str] = set()  # A game with one cannot be shown.

    def add(self, played: Played) -> None:
        outcomes = played.outcomes
        self._play_masked_actions |= {name for name in outcomes if outcomes[name].illegal.any()}
        for run, by_rival in self._noted.items():
            lost = ~outcomes[run].won & ~outcomes[run].illegal
            for rival, deals in by_rival.items():
                rows = np.flatnonzero(lost & outcomes[rival].won & ~outcomes[rival].illegal)
                still_wanted = _TRIES_PER_LOSS * self._wanted - len(deals)
                deals += played.deals.numbers()[rows[:still_wanted]].tolist()

    def losses(self) -> list[Loss]:
        return [loss for run in self._noted for loss in self._losses_of(run)]

    def _losses_of(self, run: str) -> list[Loss]:
        # `random` comes last: its choices have no reason that a reader could learn from.
        candidates = sorted(
            (rival == "random", deal, place, rival)
            for place, (rival, deals) in enumerate(self._noted[run].items())
            for deal in deals
        )
        found: dict[int, Loss] = {}
        for _, deal, _, rival in candidates:
            if len(found) == self._wanted:
                break
            if deal not in found and (loss := self._played_again(run, rival, deal)):
                found[deal] = loss
        return [found[deal] for deal in sorted(found)]

    def _played_again(self, loser: str, winner: str, deal: int) -> Loss | None:
        """None if it ends otherwise this time, as it may for an agent that uses chance."""
        dealt = GameRecord(self._rules, deal_layout(deal), deal=deal)
        try:
            lost, won = (
                Game.of(name, agents_game(self._agents[name], name, dealt))
                for name in (loser, winner)
            )
        except ValueError:
            if self._play_masked_actions.isdisjoint((loser, winner)):
                raise
            return None
        return Loss.of(lost, won, self._solver_budget) if won.won and not lost.won else None


def viewer_data(losses: Sequence[Loss]) -> list[dict[str, Any]]:
    return list(map(_deal, losses))


def _deal(loss: Loss) -> dict[str, Any]:
    views = {"parting": loss.parting} | ({"losing": loss.losing} if loss.losing else {})
    lost = loss.parting.loser.game
    games = list(dict.fromkeys([lost, *(view.winner.game for view in views.values())]))
    return {
        "loser": lost.player,
        "label": f"Deal {lost.record.deal}",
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
