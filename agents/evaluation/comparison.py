"""Several agents on the same deals, against a reference, each other and the solver."""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from trigon_agents.evaluation.entrants import (
    AgentOrName,
    Agents,
    Entrant,
    entrants_of,
    own_game,
    reference_among,
    seed_groups,
)
from trigon_agents.evaluation.journal import Arrays, Journal
from trigon_agents.evaluation.players import Batch, Player, block_size, joined
from trigon_agents.evaluation.progress import following
from trigon_agents.evaluation.results import REFERENCE, Evaluation, Played, WinsRecorder
from trigon_agents.evaluation.standings import Tally
from trigon_agents.evaluation.workers import Pool, Workers
from trigon_agents.results.deals import Deals
from trigon_env.checks import brief, seed_number, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.files.atomic import atomic_file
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
    game: str | Rules | None = None,
    *,
    deals: int | Sequence[int] | Array = DEFAULT_DEALS,
    first: int = 0,
    split: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    reference: AgentOrName = REFERENCE,
    solver_budget: int | None = None,
    judge: str | os.PathLike[str] | None = None,
    save: str | os.PathLike[str] | None = None,
    transcript: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Play agents on the same deals, rank them and test them. Returns what `eval --json` prints.

    `agents` is a list of names as for `load`, or a dict from your names to agents or such names.
    A list in that dict holds several seeds of one method. The game is by default the one that
    they were made for, or else Trigon. `deals` is a count, by default of test deals, or a list.

    `reference` is one of the agents or any other, and `solver_budget=0` leaves the solver out.
    `judge="expert"` adds the chance that each agent gave up. `save` is a file for `trigon compare`,
    and `transcript` one for the prompts and replies of agents from `from_text`.
    """
    entrants = entrants_of(agents)
    against = reference_among(entrants, reference)
    rules = own_game([*entrants, against]) if game is None else get_rules(game)
    chosen = Deals.chosen(deals, first, split)
    comparison = Comparison(entrants, rules, chosen, seed, solver_budget, against, judge_of(judge))
    return comparison.run(Workers(workers), progress=False, save=save, transcript=transcript)


def judge_of(name: str | os.PathLike[str] | None) -> Entrant | None:
    """The expert judges by its network alone, unless it is given a budget."""
    if name is None:
        return None
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"give the judge by its name, such as 'expert', not as {brief(name)}")
    judge = Entrant.named(os.fspath(name))
    return judge.with_budget(0) if judge.source == "expert" else judge


@dataclass(frozen=True)
class Comparison:
    entrants: Sequence[Entrant]
    rules: Rules
    deals: Deals
    seed: int = 0
    solver_budget: int | None = None
    reference: Entrant = field(default_factory=lambda: Entrant.named(REFERENCE))
    judge: Entrant | None = None

    def run(
        self,
        workers: Workers,
        *,
        progress: bool = True,
        on_piece: Callable[[Played], None] | None = None,
        journal: Journal | None = None,
        save: str | os.PathLike[str] | None = None,
        transcript: str | os.PathLike[str] | None = None,
    ) -> Evaluation:
        seed, budget, everyone = seed_number(self.seed), self._budget(), self._everyone()
        judge = self.judge
        if judge and not hasattr(judge.load(self.rules, seed), "values"):
            raise ValueError(f"{judge.name} has no values to judge by, as expert has")
        players = [Player(entrant, self.rules, self.deals, seed, judge) for entrant in everyone]
        if transcript is not None and not any(player.tells_exchanges for player in players):
            raise ValueError("a transcript is for agents from from_text, and there is none here")
        modes = {player.entrant.name: player.mode for player in players}
        judges_name = judge.name if judge else None
        tally = Tally(self.rules, self.deals, modes, self.reference.name, judges_name)
        pieces = self._played(players, budget, workers, journal or Journal(), progress)
        with self._writing(save, transcript) as write, closing(pieces):
            for played in pieces:
                tally.add(played)
                write(played)
                if on_piece:
                    on_piece(played)
        names = [entrant.name for entrant in self.entrants]
        return tally.evaluation(names, seed_groups(everyone), seed, budget)

    def _played(
        self, players: list[Player], budget: int, workers: Workers, journal: Journal, progress: bool
    ) -> Generator[Played, None, None]:
        size, games = block_size(self.deals), self.deals.count * (len(players) + (budget > 0))
        with workers.pool() as pool, following(games, "evaluating", progress, "games") as ended:
            for deals in self.deals.parts(size * _BLOCKS_IN_ROUND):
                this_round = _Round(self.rules, list(deals.parts(size)), pool, journal, ended)
                yield from this_round.played(players, budget)

    @contextmanager
    def _writing(
        self, save: str | os.PathLike[str] | None, transcript: str | os.PathLike[str] | None
    ) -> Iterator[Callable[[Played], None]]:
        """The files are opened first, so that a wrong path costs no evaluation."""
        if save and transcript and Path(save).resolve() == Path(transcript).resolve():
            raise ValueError("save and transcript need a file each")
        recorder = WinsRecorder(self.rules, self.deals, seed_number(self.seed))
        with ExitStack() as stack:
            wins, lines = (
                None if path is None else stack.enter_context(atomic_file(Path(path)))
                for path in (save, transcript)
            )

            def write(played: Played) -> None:
                if wins:
                    recorder.add(played)
                if lines:
                    lines.writelines(notes.transcript for notes in played.notes.values())

            yield write
            if wins:
                wins.write(recorder.as_json().encode())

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
    pool: Pool
    journal: Journal
    piece_ended: Callable[[int], None]

    def played(self, players: list[Player], budget: int) -> list[Played]:
        results = self._results_of(players)
        all_played = []
        for block in self.blocks:
            outcomes, notes = {}, {}
            for name in (player.entrant.name for player in players):
                outcomes[name], notes[name] = joined(results.pop((name, block)))
            won = np.any([each.won for each in outcomes.values()], axis=0)
            verdicts = np.where(won, WON, UNKNOWN).astype(np.int8)
            banked = np.where(won, CARDS, 0).astype(np.int8)
            all_played.append(Played(block, outcomes, verdicts, banked, notes))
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
            self.journal.map(self.pool, Batch.play, anywhere, Batch.key),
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
        solved = self.journal.map(self.pool, work, pieces, lambda piece: [budget, *piece])
        for (played, rows, _), ((deals, unsolved), found) in zip(places, solved, strict=True):
            played.verdicts[rows][unsolved], played.most_banked[rows][unsolved] = found
            self.piece_ended(deals.count)


def _solve_some(rules: Rules, budget: int, piece: tuple[Deals, Array]) -> Arrays:
    deals, chosen = piece
    return solve_decks(rules, deals.decks()[chosen], budget)
