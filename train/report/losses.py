"""Deals that a run lost and another agent won, and the data that viewer.js draws them from."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.games import Game
from trigon_agents.results.record import Played
from trigon_env.checks import counted
from trigon_env.engine.card_sets import UNSEEN
from trigon_env.notation import CARD_NAMES
from trigon_env.render.board import board_of
from trigon_train.play.whole_games import agents_game, numbered_deal
from trigon_train.report.turning_points import Mark, Replay, View, first_difference, losing_move

_TRIES_PER_LOSS = 10


@dataclass(frozen=True)
class Loss:
    parting: View
    losing: View | None
    remarks: list[str]

    @classmethod
    def of(cls, lost: Replay, won: Replay, solver_budget: int) -> Self:
        remarks = [f"The game of {lost.player} met the step limit."] if lost.cut_off else []
        losing = losing_move(lost, won, solver_budget)
        if isinstance(losing, str):
            return cls(first_difference(lost, won), None, [*remarks, losing])
        return cls(first_difference(lost, won), losing, remarks)


@dataclass(frozen=True)
class Losses:
    """Of one agent: the deals that it lost and another won, and why some are not shown."""

    loser: str
    count: int
    shown: list[Loss]
    with_masked_action: int
    ended_otherwise: int

    def account(self) -> str:
        text = f"{self.loser} lost {counted(self.count, 'deal')} that another agent won"
        left_out = self.count - len(self.shown)
        if not left_out:
            return f"{text}, and none is left out." if self.count else f"{text}."
        reasons = {
            "with a masked action or a forfeit": self.with_masked_action,
            "that ended otherwise when played again, as chance allows": self.ended_otherwise,
        }
        reasons["beyond the limit of --losses"] = left_out - sum(reasons.values())
        counts = [f"{count:,} {reason}" for reason, count in reasons.items() if count]
        why = counts[0] if len(counts) == 1 else f"{left_out:,}: {'; '.join(counts)}"
        return f"{text}. The viewer shows {len(self.shown):,} and leaves out {why}."


class LossFinder:
    """Notes the first such deals during a comparison, and plays them again for their moves."""

    def __init__(
        self,
        entrants: Sequence[Entrant],
        runs: Sequence[str],
        game: Game,
        wanted: int,
        seed: int,
        solver_budget: int,
    ) -> None:
        self._game, self._wanted, self._solver_budget = game, wanted, solver_budget
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._agent = cache(lambda name, rules: self._entrants[name].load(rules, seed, game.mode))
        self._noted: dict[str, dict[str, list[int]]] = {
            run: {rival: [] for rival in self._entrants if rival != run} for run in runs
        }
        self._lost: Counter[str] = Counter()
        self._playable: Counter[str] = Counter()  # A game with a masked action has no record.
        self._play_masked_actions: set[str] = set()

    def add(self, played: Played) -> None:
        outcomes = played.outcomes
        self._play_masked_actions |= {name for name in outcomes if outcomes[name].illegal.any()}
        for run, by_rival in self._noted.items():
            lost, playable = np.zeros((2, played.deals.count), bool)
            for rival, deals in by_rival.items():
                beaten = outcomes[rival].won & ~outcomes[run].won
                legally = beaten & ~outcomes[run].illegal & ~outcomes[rival].illegal
                lost, playable = lost | beaten, playable | legally
                still_wanted = _TRIES_PER_LOSS * self._wanted - len(deals)
                deals += played.deals.numbers()[legally][:still_wanted].tolist()
            self._lost[run] += int(lost.sum())
            self._playable[run] += int(playable.sum())

    def losses(self) -> list[Losses]:
        return list(map(self._losses_of, self._noted))

    def _losses_of(self, run: str) -> Losses:
        # `random` comes last: its choices have no reason that a reader could learn from.
        candidates = sorted(
            (self._entrants[rival].source == "random", deal, place, rival)
            for place, (rival, deals) in enumerate(self._noted[run].items())
            for deal in deals
        )
        found: dict[int, Loss] = {}
        tried = set()
        for _, deal, _, rival in candidates:
            if len(found) == self._wanted:
                break
            tried.add(deal)
            if deal not in found and (loss := self._played_again(run, rival, deal)):
                found[deal] = loss
        shown, count = [found[deal] for deal in sorted(found)], self._lost[run]
        return Losses(run, count, shown, count - self._playable[run], len(tried) - len(found))

    def _played_again(self, loser: str, winner: str, deal: int) -> Loss | None:
        """None if it ends otherwise this time, as it may for an agent that uses chance."""
        dealt = numbered_deal(self._game, deal)
        try:
            lost, won = (
                Replay.of(name, agents_game(self._agent(name, dealt.rules), name, dealt))
                for name in (loser, winner)
            )
        except ValueError:
            if self._play_masked_actions.isdisjoint((loser, winner)):
                raise
            return None
        if lost.won or not won.won:
            return None
        loss = Loss.of(lost, won, self._solver_budget)
        rules = [f"This deal is played as {dealt.rules.name}."] * self._game.is_mixed
        return dataclasses.replace(loss, remarks=[*rules, *loss.remarks])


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


def _result(game: Replay) -> str:
    return "wins" if game.won else "meets the step limit" if game.cut_off else "loses"


def _game(game: Replay) -> dict[str, Any]:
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
