"""Deals that a run lost and another agent won, and the choice at which the two games part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.results import Played
from trigon_env.engine.card_sets import CARDS
from trigon_env.layouts import deal_layout
from trigon_env.records import GameRecord
from trigon_env.rules import Rules
from trigon_train.watching.whole_games import agents_game

_TRIES_PER_LOSS = 10


@dataclass(frozen=True)
class Side:
    agent: str
    game: GameRecord
    parting: int  # How many moves come before the choice that differs.


@dataclass(frozen=True)
class Loss:
    loser: Side
    winner: Side


class LossFinder:
    """Notes the first such deals during a comparison, and plays them again for their moves."""

    def __init__(
        self, entrants: Sequence[Entrant], runs: Sequence[str], rules: Rules, wanted: int, seed: int
    ) -> None:
        self._rules, self._wanted = rules, wanted
        self._agents = {entrant.name: entrant.load(rules, seed) for entrant in entrants}
        self._noted: dict[str, dict[str, list[int]]] = {
            run: {rival: [] for rival in self._agents if rival != run} for run in runs
        }

    def add(self, played: Played) -> None:
        for run, by_rival in self._noted.items():
            lost = ~played.outcomes[run].won
            for rival, deals in by_rival.items():
                games = played.outcomes[rival]
                rows = np.flatnonzero(lost & games.won & ~games.illegal)
                room = _TRIES_PER_LOSS * self._wanted - len(deals)
                deals += played.deals.numbers()[rows[:room]].tolist()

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
        lost, won = (agents_game(self._agents[name], name, dealt) for name in (loser, winner))
        if _is_won(lost) or not _is_won(won):
            return None
        in_lost, in_won = first_difference(self._rules, lost.moves, won.moves)
        return Loss(Side(loser, lost, in_lost), Side(winner, won, in_won))


def first_difference(rules: Rules, one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """The index in each game of the first choice that differs; its length if it has no more."""
    ones, others = _choices(rules, one), _choices(rules, other)
    for in_one, in_other in zip(ones, others, strict=False):
        if one[in_one : in_one + 1] != other[in_other : in_other + 1]:
            return in_one, in_other
    return len(one), len(other)


def is_free_draw(rules: Rules, move: str) -> bool:
    return move == "draw" and rules.passes is None


def _choices(rules: Rules, moves: Sequence[str]) -> list[int]:
    """Leaves out the moves whose order cannot matter, so that games of either mode line up."""

    def is_choice(move: str) -> bool:
        return move.endswith(">_") if rules.trigon_like else not is_free_draw(rules, move)

    return [index for index, move in enumerate(moves) if is_choice(move)] + [len(moves)]


def _is_won(game: GameRecord) -> bool:
    return sum(move.endswith(">F") for move in game.moves) == CARDS
