"""Several agents on the same deals, against a reference, each other and the solver."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import (
    AgentOrName,
    Agents,
    Entrant,
    entrants_of,
    reference_among,
    seed_groups,
)
from trigon_agents.evaluation.journal import Arrays, Journal
from trigon_agents.evaluation.players import (
    Batch,
    Player,
    block_size,
    outcomes_and_seconds,
    still_holds,
)
from trigon_agents.evaluation.progress import following
from trigon_agents.evaluation.results import REFERENCE, Evaluation, Played
from trigon_agents.evaluation.standings import Tally
from trigon_agents.evaluation.workers import Crew, Workers
from trigon_env.checks import seed_number, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.rules import Rules, get_rules
from trigon_env.solver.search import UNKNOWN, WON
from trigon_env.solver.verdicts import DEFAULT_BUDGET, solve_decks

DEFAULT_DEALS = 100_000
BASELINES = ("random", "greedy", REFERENCE)

_BLOCKS_IN_ROUND = 128  # A round's outcomes are all in memory, since the solver waits for them.
# The solver's positions for a whole evaluation, which bound its time at a minute or two.
_POSITIONS_IN_ALL = 500_000_000
_POSITIONS_IN_PIECE = 10_000_000
_SMALLEST_BUDGET = 5_000


def evaluate(
    agents: Agents,
    game: str | Rules = "trigon",
    *,
    deals: int = DEFAULT_DEALS,
    first: int = 0,
    seed: int = 0,
    workers: int | None = None,
    reference: AgentOrName = REFERENCE,
    solver_budget: int | None = None,
) -> Evaluation:
    """Play agents on the same deals, rank them and test them. Returns what `eval --json` prints.

    `agents` is a list of names as for `load`, or a dict from your names to agents or such names.
    A list in that dict holds several seeds of one method. `reference` is one of the agents or
    any other, and `solver_budget=0` leaves the solver out.
    """
    entrants = entrants_of(agents)
    comparison = Comparison(
        entrants,
        get_rules(game),
        Deals(first, deals),
        seed,
        solver_budget,
        reference_among(entrants, reference),
    )
    return comparison.run(Workers(workers), progress=False)


@dataclass(frozen=True)
class Comparison:
    entrants: Sequence[Entrant]
    rules: Rules
    deals: Deals
    seed: int = 0
    solver_budget: int | None = None
    reference: Entrant = field(default_factory=lambda: Entrant.named(REFERENCE))

    def run(
        self,
        workers: Workers,
        *,
        progress: bool = True,
        on_piece: Callable[[Played], None] | None = None,
        journal: Journal | None = None,
    ) -> Evaluation:
        seed, budget, journal = seed_number(self.seed), self._budget(), journal or Journal()
        everyone = self._everyone()
        players = [
            Player(entrant, self.rules, self.deals, seed, journalled=journal.keeps)
            for entrant in everyone
        ]
        modes = {player.entrant.name: player.mode for player in players}
        tally = Tally(self.rules, self.deals, modes, self.reference.name)
        size, games = block_size(self.deals), self.deals.count * (len(players) + (budget > 0))
        with workers.crew() as crew, following(games, "evaluating", progress, "games") as ended:
            for deals in self.deals.parts(size * _BLOCKS_IN_ROUND):
                this_round = _Round(self.rules, list(deals.parts(size)), crew, journal, ended)
                for played in this_round.played(players, budget):
                    tally.add(played)
                    if on_piece:
                        on_piece(played)
        names = [entrant.name for entrant in self.entrants]
        return tally.evaluation(names, seed_groups(everyone), seed, budget)

    def _budget(self) -> int:
        if self.solver_budget is not None:
            return whole_number("solver_budget", self.solver_budget, 0, 10**15)
        return min(max(_POSITIONS_IN_ALL // self.deals.count, _SMALLEST_BUDGET), DEFAULT_BUDGET)

    def _everyone(self) -> list[Entrant]:
        by_name: dict[str, Entrant] = {}
        for entrant in self.entrants:
            if by_name.setdefault(entrant.name, entrant) != entrant:
                raise ValueError(f"two different agents are called {entrant.name}")
        by_name.setdefault(self.reference.name, self.reference)
        return list(by_name.values())


@dataclass(frozen=True)
class _Round:
    """Every agent plays the blocks, and then the solver takes the deals that none of them won."""

    rules: Rules
    blocks: list[Deals]
    crew: Crew
    journal: Journal
    piece_ended: Callable[[int], None]

    def played(self, players: list[Player], budget: int) -> list[Played]:
        results = self._results_of(players)
        all_played = []
        for block in self.blocks:
            outcomes, seconds = {}, {}
            for name in (player.entrant.name for player in players):
                outcomes[name], seconds[name] = outcomes_and_seconds(results.pop((name, block)))
            won = np.any([each.won for each in outcomes.values()], axis=0)
            verdicts = np.where(won, WON, UNKNOWN).astype(np.int8)
            banked = np.where(won, CARDS, 0).astype(np.int8)
            all_played.append(Played(block, outcomes, verdicts, banked, seconds))
        if budget:
            self._solve(all_played, budget)
        return all_played

    def _results_of(self, players: list[Player]) -> dict[tuple[str, Deals], list[Arrays]]:
        places = {
            batch: (player.entrant.name, block)
            for player in players
            for block in self.blocks
            for batch in player.batches(block)
        }
        here = [batch for batch in places if batch.player.entrant.agent is not None]
        anywhere = [batch for batch in places if batch.player.entrant.agent is None]
        results = defaultdict(list)
        for batch, result in chain(
            ((batch, batch.play()) for batch in here),
            self.journal.map(self.crew, Batch.play, anywhere, Batch.key, still_holds),
        ):
            results[places[batch]].append(result)
            self.piece_ended(batch.deals.count)
        return results

    def _solve(self, all_played: list[Played], budget: int) -> None:
        """Fills in the verdicts that are unknown."""
        size = max(_POSITIONS_IN_PIECE // budget, 8)
        if self.rules.trigon_like:
            size = self.blocks[0].count
        places = [
            (played, slice(start, start + size), played.deals.part(start, size))
            for played in all_played
            for start in range(0, played.deals.count, size)
        ]
        pieces = ((deals, played.verdicts[rows] != WON) for played, rows, deals in places)
        work = partial(_solve_some, self.rules, budget)
        solved = self.journal.map(self.crew, work, pieces, lambda piece: [budget, *piece])
        for (played, rows, _), ((deals, unsolved), found) in zip(places, solved, strict=True):
            played.verdicts[rows][unsolved], played.most_banked[rows][unsolved] = found
            self.piece_ended(deals.count)


def _solve_some(rules: Rules, budget: int, piece: tuple[Deals, Array]) -> Arrays:
    deals, chosen = piece
    return solve_decks(rules, deals.decks()[chosen], budget)
