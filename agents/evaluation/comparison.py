"""Several agents on the same deals, against `heuristic` and the solver."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.outcomes import Outcomes, play_deals
from trigon_agents.evaluation.results import REFERENCE, Evaluation, Played, Tally
from trigon_agents.loading import run_folders
from trigon_agents.parallel.progress import progress_bar
from trigon_agents.parallel.workers import Workers
from trigon_env.checks import seed_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.rules import Rules, get_rules
from trigon_env.solver.search import WON
from trigon_env.solver.verdicts import DEFAULT_BUDGET, checked_budget, solve_decks

DEFAULT_DEALS = 100_000
BASELINES = ("random", "greedy", REFERENCE)

_LARGEST_PIECE = 8192
# The solver's positions for a whole evaluation, which bound its time at a minute or two.
_POSITIONS_IN_ALL = 500_000_000
_SMALLEST_BUDGET = 5_000


def evaluate(
    agents: Sequence[str | os.PathLike[str]],
    game: str | Rules = "trigon",
    *,
    deals: int = DEFAULT_DEALS,
    first: int = 0,
    seed: int = 0,
    workers: int | None = None,
) -> Evaluation:
    """Play agents, named as for `load`, on the same deals. Returns what `eval --json` prints."""
    if isinstance(agents, str | os.PathLike):
        agents = [agents]
    entrants = [Entrant.named(name) for agent in agents for name in run_folders(os.fspath(agent))]
    comparison = Comparison(entrants, get_rules(game), Deals(first, deals), seed)
    return comparison.run(Workers(workers), progress=False)


@dataclass(frozen=True)
class Comparison:
    entrants: Sequence[Entrant]
    rules: Rules
    deals: Deals
    seed: int = 0
    solver_budget: int | None = None

    def run(
        self,
        workers: Workers,
        *,
        progress: bool = True,
        on_piece: Callable[[Played], None] | None = None,
    ) -> Evaluation:
        seed = seed_number(self.seed)
        share = min(max(_POSITIONS_IN_ALL // self.deals.count, _SMALLEST_BUDGET), DEFAULT_BUDGET)
        budget = checked_budget(self.solver_budget or share)
        everyone = {entrant.name: entrant for entrant in self.entrants}
        everyone.setdefault(REFERENCE, Entrant.named(REFERENCE))
        # Loading each agent here reports a mistake before any work is done.
        modes = {name: entrant.load(self.rules, seed).mode for name, entrant in everyone.items()}
        tally = Tally(self.rules, self.deals, everyone, modes)
        work = partial(_play_piece, list(everyone.values()), self.rules, seed, budget)
        with progress_bar(self.deals.count, "evaluating", progress) as bar:
            for played in workers.map(work, self.deals.pieces(_LARGEST_PIECE)):
                tally.add(played)
                if on_piece:
                    on_piece(played)
                bar.update(played.deals.count)
        return tally.evaluation([entrant.name for entrant in self.entrants], seed, budget)


def _play_piece(
    entrants: list[Entrant], rules: Rules, seed: int, budget: int, deals: Deals
) -> Played:
    piece_seed = int(np.random.SeedSequence(seed, spawn_key=[deals.first]).generate_state(1)[0])
    outcomes: dict[str, Outcomes] = {
        entrant.name: play_deals(entrant.load(rules, piece_seed), entrant.name, rules, deals)
        for entrant in entrants
    }
    # A deal that an agent has won needs no solving.
    unsolved = ~np.any([each.won for each in outcomes.values()], axis=0)
    verdicts = np.full(deals.count, WON, np.int8)
    banked = np.full(deals.count, CARDS, np.int8)
    verdicts[unsolved], banked[unsolved] = solve_decks(rules, deals.decks()[unsolved], budget)
    return Played(deals, outcomes, verdicts, banked)
