"""An entrant at work: which deals it plays at once, with which seed, and in which process."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from trigon_agents.answers import new_games
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.journal import Arrays
from trigon_agents.evaluation.outcomes import Outcomes, Step, play_deals
from trigon_agents.evaluation.progress import following
from trigon_agents.evaluation.results import Notes
from trigon_agents.evaluation.workers import Workers
from trigon_agents.loading import SEARCHERS
from trigon_agents.protocol import Agent
from trigon_agents.results.deals import Deals
from trigon_env.checks import seed_number, whole_number
from trigon_env.engine.state import NOT_SEEN, Array
from trigon_env.envs.options import SPLITS, games_from
from trigon_env.envs.tasks import TASK_KEYWORDS
from trigon_env.observations.compact import observation_views
from trigon_env.rules import Rules

_SMALLEST_BLOCK = 2048  # With fewer rows, a network's cost for each call starts to tell.
_LARGEST_BLOCK = 8192  # With more, its layers no longer fit in a processor's cache.
_BLOCKS_WANTED = 8  # To share among workers.
_SEARCHERS_BATCH = 16  # Seconds of work, which is what an interruption loses.


def block_size(deals: Deals) -> int:
    """Of the largest batches. It never depends on the workers, so neither do the results."""
    most = min(max(deals.count / _BLOCKS_WANTED, _SMALLEST_BLOCK), _LARGEST_BLOCK)
    piece = deals.piece_size(_LARGEST_BLOCK)
    return piece * int(np.ceil(np.ceil(deals.count / piece) / np.ceil(deals.count / most)))


class Player:
    """Making one builds its agent, so that a mistake is reported before any work is done."""

    def __init__(
        self, entrant: Entrant, rules: Rules, deals: Deals, seed: int, judge: Entrant | None = None
    ) -> None:
        self.entrant, self._rules, self._first, self._seed = entrant, rules, deals.first, seed
        self._judge = judge
        self.fingerprint = entrant.fingerprint()
        agent = entrant.load(rules, self._seed_at(deals.first))
        self.mode, self.tells_exchanges = agent.mode, hasattr(agent, "take_exchanges")
        self._batch_size = self._batch_size_of(agent, deals)
        self._unused: Agent | None = agent

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_unused": None}  # A worker builds its own.

    def batches(self, block: Deals) -> Iterator["Batch"]:
        return (Batch(self, part) for part in block.parts(self._batch_size))

    def play(self, deals: Deals) -> Arrays:
        """For `joined`."""
        agent, self._unused = self._unused, None
        if agent is None or deals.first != self._first:
            agent = self.entrant.load(self._rules, self._seed_at(deals.first))
        games = new_games(agent, deals.count, self._seed, deals.first - self._first)
        name, judge = self.entrant.name, self._judge and self._judge.load(self._rules, self._seed)
        clerk, started = _Clerk(name, deals, judge), time.process_time()
        outcomes = play_deals(agent, name, self._rules, deals, games=games, watch=clerk.note)
        seconds = np.array([time.process_time() - started - clerk.judging.seconds])
        return *outcomes, clerk.forfeited, clerk.judging.given_up(), clerk.transcript(), seconds

    def _batch_size_of(self, agent: Agent, deals: Deals) -> int:
        if self.entrant.source in SEARCHERS:
            return min(deals.piece_size(_LARGEST_BLOCK), _SEARCHERS_BATCH)
        if self.entrant.source == "random":  # Its published results depend on these batches.
            return deals.piece_size(_LARGEST_BLOCK)
        wanted = getattr(agent, "games_at_once", None)
        if wanted is None:
            return block_size(deals)
        return whole_number(f"games_at_once of {self.entrant.name}", wanted, 1, 10**9)

    def _seed_at(self, first: int) -> int:
        # These mix each position into the seed, so a deal then goes alike in any evaluation.
        if self.entrant.source in SEARCHERS:
            return self._seed
        return int(np.random.SeedSequence(self._seed, spawn_key=[first]).generate_state(1)[0])


class Batch(NamedTuple):
    player: Player
    deals: Deals

    def play(self) -> Arrays:
        return self.player.play(self.deals)

    def key(self) -> list[object] | None:
        """For the journal, or None if nothing could tell that the agent has changed."""
        fingerprint = self.player.fingerprint
        return None if fingerprint is None else [fingerprint, self.deals]


def joined(results: list[Arrays]) -> tuple[Outcomes, Notes]:
    """Of batches that follow one another."""
    *outcomes, forfeited, given_up, lines, seconds = map(np.concatenate, zip(*results, strict=True))
    return Outcomes(*outcomes), Notes(forfeited, given_up, lines.tobytes(), float(seconds.sum()))


class _Clerk:
    """Watches a batch for what its outcomes do not hold."""

    def __init__(self, name: str, deals: Deals, judge: Any) -> None:
        self._name, self._numbers = name, deals.numbers()
        self.judging = _Judging(judge, deals.count)
        self._lines: dict[int, list[str]] = defaultdict(list)
        self.forfeited = np.zeros(deals.count, bool)

    def note(self, step: Step) -> None:
        self.forfeited[step.rows[step.forfeited]] = True
        for exchange in map(dict, step.exchanges):
            row = int(step.rows[exchange.pop("row")])
            place = {"agent": self._name, "deal": int(self._numbers[row]), "step": step.number}
            self._lines[row].append(json.dumps(place | exchange) + "\n")
        self.judging.note(step)

    def transcript(self) -> Array:
        """JSON Lines as bytes, game by game."""
        lines = chain.from_iterable(self._lines[row] for row in sorted(self._lines))
        return np.frombuffer("".join(lines).encode(), np.uint8)


class _Judging:
    """Sums what each action gives up, by the judge's values.

    After a card has turned, that is the best value less the chosen one. Until the next card turns
    nothing is left to luck, so each action is measured from the value of the one before. A move
    that the judge undervalued is thus paid back once its point shows. Measured from the best value
    every time, the judge's own errors would pile up, most of all for agents whose games last.
    """

    def __init__(self, judge: Any, games: int) -> None:
        self._judge, self._sums = judge, np.zeros(games)
        self._last_value, self._last_unseen = np.zeros(games), np.full(games, -1)
        self.seconds = 0.0

    def note(self, step: Step) -> None:
        if self._judge is None:
            return
        started, unfinished = time.process_time(), step.forfeited | step.cut_off
        judged = unfinished | (step.masks[np.arange(len(step.rows)), step.actions] != 0)
        if not judged.any():
            return
        rows, observations = step.rows[judged], step.observations[judged]
        values = self._judge.values(observations, step.masks[judged])
        unseen = (observation_views(observations).cards == NOT_SEEN).sum(axis=(1, 2))
        has_turned = unseen != self._last_unseen[rows]
        before = np.where(has_turned, np.nanmax(values, axis=1), self._last_value[rows])
        after = np.where(unfinished[judged], 0, values[np.arange(len(rows)), step.actions[judged]])
        self._sums[rows] += before - after
        self._last_value[rows], self._last_unseen[rows] = after, unseen
        self.seconds += time.process_time() - started

    def given_up(self) -> Array:
        return self._sums.clip(min=0)


def play_tasks(
    jobs: Sequence[tuple[str, Entrant]],
    deals: Deals,
    workers: Workers,
    seed: int = 0,
    progress: bool = False,
) -> list[Outcomes]:
    """For each task and entrant from `task_entrants`, the outcomes of these numbered deals.

    Objects play in this process, unless several workers or a cluster were asked for. One that
    holds a user's environment or a whole SB3 model always does.
    """
    seed, rows_of_batches = seed_number(seed), {}
    for job, (task, entrant) in enumerate(jobs):
        for rules, rows, some in _by_mix(task, deals):
            for batch in Player(entrant, rules, some, seed).batches(some):
                start = batch.deals.first - some.first
                rows_of_batches[batch] = job, rows[start : start + batch.deals.count]

    def stays(batch: Batch) -> bool:
        agent = batch.player.entrant.agent
        was_asked = workers.cluster or (workers.count or 1) > 1
        return agent is not None and not (was_asked and getattr(agent, "can_be_copied", True))

    here = [batch for batch in rows_of_batches if stays(batch)]
    anywhere = [batch for batch in rows_of_batches if not stays(batch)]
    pieces: list[list[tuple[Array, Arrays]]] = [[] for _ in jobs]
    with following(len(jobs) * deals.count, "scoring", progress, "games") as ended:
        results = chain(map(Batch.play, here), workers.map(Batch.play, anywhere))
        for batch, result in zip(here + anywhere, results, strict=True):
            job, rows = rows_of_batches[batch]
            pieces[job].append((rows, result))
            ended(len(rows))
    return list(map(_in_order, pieces))


def _by_mix(task: str, deals: Deals) -> Iterator[tuple[Rules, Array, Deals]]:
    """Each set of rules of the task, with the places of the deals that have it, and those deals."""
    numbers = deals.numbers()
    split = "train" if int(numbers[0]) in SPLITS["train"] else "test"
    games = games_from(TASK_KEYWORDS[task]["game"], split)
    if isinstance(games, Rules):
        yield games, np.arange(deals.count), deals
        return
    for mix, rules in enumerate(games):
        if len(rows := np.flatnonzero(numbers % len(games) == mix)):
            # From its own first place, so that an agent has another seed in each mix.
            yield rules, rows, Deals(1 + int(rows[0]), len(rows), listed=numbers[rows])


def _in_order(pieces: list[tuple[Array, Arrays]]) -> Outcomes:
    order = np.argsort(np.concatenate([rows for rows, _ in pieces]))
    outcomes, _ = joined([result for _, result in pieces])
    return Outcomes(*(values[order] for values in outcomes))
