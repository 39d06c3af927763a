"""Several agents on the same deals, against a reference, each other and the solver."""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from trigon_agents.evaluation.batches import Player, block_size, play_all
from trigon_agents.evaluation.entrants import (
    AgentOrName,
    Agents,
    Entrant,
    entrants_of,
    own_game,
    reference_among,
    seeds_by_method,
)
from trigon_agents.evaluation.journal import Arrays, Journal
from trigon_agents.evaluation.progress import following
from trigon_agents.evaluation.workers import Pool, Workers
from trigon_agents.games import Game
from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import REFERENCE, Evaluation
from trigon_agents.results.record import Played, Record
from trigon_agents.results.saved_wins import as_saved_wins
from trigon_agents.results.totals import Totals
from trigon_env.checks import brief, seed_number, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.files.atomic import atomic_file
from trigon_env.files.overwriting import require_safe_outputs
from trigon_env.rules import Rules
from trigon_env.solver.search import UNKNOWN, WON
from trigon_env.solver.verdicts import DEFAULT_BUDGET, solve_decks

DEFAULT_DEALS = 100_000
BASELINES = ("random", "greedy", REFERENCE)

File = str | os.PathLike[str]

_BLOCKS_IN_ROUND = 32  # A round's outcomes are all in memory, since the solver waits for them.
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
    judge: File | None = None,
    save: File | None = None,
    transcript: File | None = None,
) -> Evaluation:
    """Play agents on the same deals, rank them and test them. Returns what `eval --json` prints.

    `agents` is a list of names as for `load`, or a dict from your names to agents or such names.
    A list in that dict holds several seeds of one method. The game may be a task's id, and is by
    default the one that they were made for, or else Trigon. `deals` is a count, by default of test
    deals, or a list.

    `reference` is one of the agents or any other, and `solver_budget=0` leaves the solver out.
    `judge="expert"` adds the chance that each agent gave up. `save` is a file for `trigon compare`,
    and `transcript` one for the prompts and replies of agents from `from_text`.
    """
    entrants = entrants_of(agents)
    against = reference_among(entrants, reference)
    inputs = [file for entrant in (*entrants, against) for file in entrant.files()]
    require_safe_outputs({"save": save, "transcript": transcript}, inputs)
    played = own_game([*entrants, against]) if game is None else Game.of(game)
    chosen = Deals.chosen(deals, first, split)
    comparison = Comparison(entrants, played, chosen, seed, solver_budget, against, judge_of(judge))
    return comparison.run(Workers(workers), progress=False, save=save, transcript=transcript)


def judge_of(name: File | None) -> Entrant | None:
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
    game: Game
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
        save: File | None = None,
        transcript: File | None = None,
    ) -> Evaluation:
        seed, budget, everyone = seed_number(self.seed), self._budget(), self._everyone()
        judge = self.judge
        if judge and not hasattr(judge.load(self.game.mixes()[0], seed), "values"):
            raise ValueError(f"{judge.name} has no values to judge by, as expert has")
        players = [Player(entrant, self.game, self.deals, seed, judge) for entrant in everyone]
        if transcript is not None and not any(hasattr(p.agent, "take_exchanges") for p in players):
            raise ValueError("a transcript is for agents from from_text, and there is none here")
        modes = {player.entrant.name: player.mode for player in players}
        judges_name = judge.name if judge else None
        totals = Totals(self.game, self.deals, modes, self.reference.name, judges_name)
        with (  # Opened first, so that a wrong path costs no evaluation.
            _transcribing(transcript) as lines,
            self._saving(save) if save is not None else nullcontext() as keep,
            closing(
                self._rounds(players, workers, journal or Journal(), progress, lines)
            ) as rounds,
        ):
            for played in rounds:
                for take in filter(None, (totals.add, keep, on_piece)):
                    take(played)
        names = [entrant.name for entrant in self.entrants]
        return totals.evaluation(names, seeds_by_method(everyone), seed, budget)

    def _rounds(
        self,
        players: list[Player],
        workers: Workers,
        journal: Journal,
        progress: bool,
        lines: list[bytes] | None,
    ) -> Generator[Played, None, None]:
        """Every agent plays a round's deals, and then the solver takes those that none has won."""
        budget = self._budget()
        games = self.deals.count * (len(players) + (budget > 0))
        with workers.pool() as pool, following(games, "evaluating", progress, "games") as ended:
            for deals in self.deals.parts(block_size(self.deals) * _BLOCKS_IN_ROUND):
                by_place = dict(play_all(players, deals, pool, journal, ended, transcript=lines))
                outcomes = {each.entrant.name: by_place[at] for at, each in enumerate(players)}
                won = np.any([each.won for each in outcomes.values()], axis=0)
                verdicts, banked = solved(self.game, deals, won, budget, pool, journal, ended)
                yield Played(deals, outcomes, verdicts, banked)

    @contextmanager
    def _saving(self, path: File) -> Iterator[Callable[[Played], None]]:
        won: dict[str, list[Array]] = defaultdict(list)
        seconds: dict[str, float] = defaultdict(float)

        def keep(played: Played) -> None:
            for name, outcomes in played.outcomes.items():
                won[name].append(outcomes.won)
                seconds[name] += float(outcomes.seconds.sum())

        with atomic_file(os.fspath(path)) as file:
            yield keep
            deals = self.deals
            records = {
                name: replace(
                    Record.of(self.game, deals.first, np.concatenate(won[name]), deals.mark()),
                    seconds=seconds[name] / deals.count,
                )
                for name in won
            }
            file.write(as_saved_wins(records, seed_number(self.seed)).encode())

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


def solved(
    game: Game,
    deals: Deals,
    won: Array,
    budget: int,
    pool: Pool,
    journal: Journal,
    piece_ended: Callable[[int], None],
) -> tuple[Array, Array]:
    """The verdicts and the most cards banked. Deals that an agent has `won` need no search."""
    verdicts = np.where(won, WON, UNKNOWN).astype(np.int8)
    banked = np.where(won, CARDS, 0).astype(np.int8)
    for rules, rows, some in deals.by_mix(game) if budget else ():
        size = block_size(some) if rules.trigon_like else max(_POSITIONS_IN_PIECE // budget, 8)
        places = np.split(rows, range(size, len(rows), size))
        pieces = zip(some.parts(size), (~won[each] for each in places), strict=True)
        key = partial(_key_of, rules, budget)
        found = journal.map(pool, partial(_solve_some, rules, budget), pieces, key)
        for each, ((_, unsolved), results) in zip(places, found, strict=True):
            verdicts[each[unsolved]], banked[each[unsolved]] = results
            piece_ended(len(each))
    return verdicts, banked


def _solve_some(rules: Rules, budget: int, piece: tuple[Deals, Array]) -> Arrays:
    deals, chosen = piece
    return solve_decks(rules, deals.decks()[chosen], budget)


def _key_of(rules: Rules, budget: int, piece: tuple[Deals, Array]) -> list[object]:
    return [rules, budget, *piece]


@contextmanager
def _transcribing(path: File | None) -> Iterator[list[bytes] | None]:
    """What was asked so far is kept after an error or an interruption too."""
    if path is None:
        yield None
        return
    lines: list[bytes] = []
    stopped_by = None
    with atomic_file(os.fspath(path)) as file:
        try:
            yield lines
        except BaseException as error:
            if not lines:
                raise
            stopped_by = error
        file.writelines(lines)
    if stopped_by:
        raise stopped_by
