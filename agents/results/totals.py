"""From each deal's outcomes to an evaluation's totals."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from trigon_agents.games import Game
from trigon_agents.results import statistics
from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import (
    FORMAT_VERSION,
    AgentResult,
    Ceiling,
    Evaluation,
    ceiling,
)
from trigon_agents.results.record import Played
from trigon_agents.results.standings import Standings

_OF_WINS = ("moves", "steps")  # Summed over the won games alone.


class Totals:
    """Keeps only sums, so memory does not grow with the deals."""

    def __init__(
        self,
        game: Game,
        deals: Deals,
        modes: Mapping[str, str],
        reference: str,
        judge: str | None,
    ) -> None:
        self._game, self._deals, self._modes, self._reference = game, deals, modes, reference
        self._judge, self._standings = judge, Standings(modes)
        self._given_up = {name: np.zeros(2) for name in modes}  # The sum, and that of squares.
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._first_illegal: dict[str, str] = {}
        self._verdicts = np.zeros(3, np.int64)
        self._most_banked = 0

    def add(self, played: Played) -> None:
        self._verdicts += np.bincount(played.verdicts, minlength=3)
        self._most_banked += int(played.most_banked.sum())
        self._standings.add({name: games.won for name, games in played.outcomes.items()})
        for name, games in played.outcomes.items():
            self._given_up[name] += games.given_up.sum(), np.square(games.given_up).sum()
            parts = games._asdict() | {key: getattr(games, key)[games.won] for key in _OF_WINS}
            self._sums[name].update({key: int(values.sum()) for key, values in parts.items()})
            if games.illegal.any():
                self._first_illegal.setdefault(
                    name, played.deals.label(int(games.illegal.argmax()))
                )

    def evaluation(
        self, names: list[str], methods: Mapping[str, list[str]], seed: int, budget: int
    ) -> Evaluation:
        banked = self._most_banked if self._game.mixes()[0].trigon_like else None
        solver = ceiling(self._verdicts, banked, budget) if budget else None
        ranking = self._standings.ranking()
        evaluation: Evaluation = {
            "format": FORMAT_VERSION,
            "game": self._game.name,
            "deals": self._deals.count,
            "first": self._deals.first_number,
            "seed": seed,
            "agents": [self._result(name, solver) for name in names],
            "reference": self._result(self._reference, solver),
            "ranking": ranking,
            "best": ranking[0],
            "tied": self._standings.tied(),
            "pairs": self._standings.pairs(),
            "solver": solver,
            "across_seeds": self._standings.across_seeds(methods, self._reference),
        }
        if self._deals.listed is not None:
            evaluation["listed"] = self._deals.listed.tolist()
        if self._judge:
            evaluation["judge"] = self._judge
        return evaluation

    def _result(self, name: str, solver: Ceiling | None) -> AgentResult:
        sums, deals = self._sums[name], self._deals.count
        wins, reference = sums["won"], self._reference
        result: AgentResult = {
            "name": name,
            "mode": self._modes[name],
            "wins": wins,
            "win_rate": wins / deals,
            "interval": statistics.wilson(wins, deals),
            "share_of_winnable": (
                [wins / (solver["won"] + solver["unknown"]), wins / solver["won"]]
                if solver and solver["won"]
                else None
            ),
            "mean_banked": sums["banked"] / deals,
            "moves_per_win": sums["moves"] / wins if wins else None,
            "steps_per_win": sums["steps"] / wins if wins else None,
            "illegal_games": sums["illegal"],
            "first_illegal": self._first_illegal.get(name),
            "cut_off_games": sums["cut_off"],
            "forfeited_games": sums["forfeited"],
            "difference": (
                None if name == reference else self._standings.difference(name, reference)
            ),
        }
        if self._judge:
            total, squares = self._given_up[name].tolist()
            result["chance_given_up"] = total / deals
            result["chance_given_up_interval"] = statistics.interval_from_sums(
                total, squares, deals
            )
        return result
