"""Adding up played deals into an evaluation."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.results import (
    FORMAT_VERSION,
    AgentResult,
    Ceiling,
    Evaluation,
    Played,
    ceiling,
)
from trigon_agents.evaluation.standings import Standings
from trigon_agents.evaluation.statistics import wilson
from trigon_env.rules import Rules


class Tally:
    """Keeps only sums, so memory does not grow with the deals."""

    def __init__(
        self, rules: Rules, deals: Deals, modes: Mapping[str, str], reference: str
    ) -> None:
        self._rules, self._deals, self._modes, self._reference = rules, deals, modes, reference
        self._standings = Standings(modes)
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._first_illegal: dict[str, str] = {}
        self._verdicts = np.zeros(3, np.int64)
        self._most_banked = 0

    def add(self, played: Played) -> None:
        self._verdicts += np.bincount(played.verdicts, minlength=3)
        self._most_banked += int(played.most_banked.sum())
        self._standings.add({name: games.won for name, games in played.outcomes.items()})
        for name, games in played.outcomes.items():
            parts = games._asdict() | {
                "moves": games.moves[games.won],
                "steps": games.steps[games.won],
            }
            self._sums[name].update({key: int(values.sum()) for key, values in parts.items()})
            if games.illegal.any():
                self._first_illegal.setdefault(
                    name, played.deals.label(int(games.illegal.argmax()))
                )

    def evaluation(
        self, names: list[str], seed_groups: Mapping[str, list[str]], seed: int, budget: int
    ) -> Evaluation:
        solver = ceiling(self._verdicts, self._most_banked, self._rules, budget) if budget else None
        ranking = self._standings.ranking()
        return {
            "format": FORMAT_VERSION,
            "game": self._rules.name,
            "deals": self._deals.count,
            "first": self._deals.first if self._deals.given is None else None,
            "seed": seed,
            "agents": [self._result(name, solver) for name in names],
            "reference": self._result(self._reference, solver),
            "ranking": ranking,
            "best": ranking[0],
            "against_best": self._standings.against_best(),
            "solver": solver,
            "across_seeds": self._standings.across_seeds(seed_groups, self._reference),
        }

    def _result(self, name: str, solver: Ceiling | None) -> AgentResult:
        sums, deals = self._sums[name], self._deals.count
        wins, reference = sums["won"], self._reference
        return {
            "name": name,
            "mode": self._modes[name],
            "wins": wins,
            "win_rate": wins / deals,
            "interval": wilson(wins, deals),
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
            "difference": (
                None if name == reference else self._standings.difference(name, reference)
            ),
        }
