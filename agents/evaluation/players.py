"""An entrant at work: which deals it plays at once, with which seed, and in which process."""

import secrets
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from trigon_agents.answers import new_games
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.inputs import FilesRead, state_digest, unchanged
from trigon_agents.evaluation.journal import Arrays
from trigon_agents.evaluation.outcomes import Outcomes, play_deals
from trigon_agents.loading import SB3_PREFIX, SEARCHERS, is_built_in
from trigon_agents.protocol import Agent
from trigon_env.checks import whole_number
from trigon_env.rules import Rules

_SMALLEST_BLOCK = 2048  # With fewer rows, a network's cost for each call starts to tell.
_LARGEST_BLOCK = 8192  # With more, its layers no longer fit in a processor's cache.
_BLOCKS_WANTED = 8  # To share among workers.
_SEARCHERS_BATCH = 16  # Seconds of work, which is what an interruption loses.

_FILES_READ: dict[str, FilesRead] = {}  # In this process, by a player's token.


def block_size(deals: Deals) -> int:
    """Of the largest batches. It never depends on the workers, so neither do the results."""
    most = min(max(deals.count / _BLOCKS_WANTED, _SMALLEST_BLOCK), _LARGEST_BLOCK)
    piece = deals.piece_size(_LARGEST_BLOCK)
    return piece * int(np.ceil(np.ceil(deals.count / piece) / np.ceil(deals.count / most)))


class Player:
    """Making one builds its agent, so that a mistake is reported before any work is done."""

    def __init__(
        self, entrant: Entrant, rules: Rules, deals: Deals, seed: int, *, journalled: bool
    ) -> None:
        self.entrant, self._rules, self._first, self._seed = entrant, rules, deals.first, seed
        self._module = entrant.source.partition(":")[0]
        self._token = secrets.token_hex() if journalled and not is_built_in(entrant.source) else ""
        with self._watching():
            agent = entrant.load(rules, self._seed_at(deals.first))
        self.mode = agent.mode
        self._batch_size = self._batch_size_of(agent, deals)
        state = state_digest(agent, self._module) if self._token else None
        self.key = (entrant.name, entrant.source, entrant.keywords, seed, state)
        self._unused: Agent | None = agent

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_unused": None}  # A worker builds its own.

    def batches(self, block: Deals) -> Iterator["Batch"]:
        return (Batch(self, part) for part in block.parts(self._batch_size))

    def play(self, deals: Deals) -> Arrays:
        """The outcomes, the CPU seconds of play, and the files that they depend on."""
        agent, self._unused = self._unused, None
        if agent is None or deals.first != self._first:
            with self._watching():
                agent = self.entrant.load(self._rules, self._seed_at(deals.first))
        games = new_games(agent, deals.count, self._seed, deals.first - self._first)
        with self._watching():
            started = time.process_time()
            outcomes = play_deals(agent, self.entrant.name, self._rules, deals, games=games)
            seconds = time.process_time() - started
        files_read = _FILES_READ[self._token].as_text() if self._token else "{}"
        return *outcomes, np.array(seconds), np.array(files_read.encode())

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

    def _watching(self) -> AbstractContextManager[None]:
        if not self._token:
            return nullcontext()
        if self._token not in _FILES_READ:
            named = [self.entrant.source.removeprefix(SB3_PREFIX), *self.entrant.keywords.values()]
            _FILES_READ[self._token] = FilesRead(self._module, named)
        return _FILES_READ[self._token].watching()


class Batch(NamedTuple):
    player: Player
    deals: Deals

    def play(self) -> Arrays:
        return self.player.play(self.deals)

    def key(self) -> list[object]:
        return [self.player.key, self.deals]


def outcomes_and_seconds(results: list[Arrays]) -> tuple[Outcomes, float]:
    """Of batches that follow one another."""
    *columns, seconds, _ = zip(*results, strict=True)
    return Outcomes(*map(np.concatenate, columns)), float(sum(seconds))


def still_holds(result: Arrays) -> bool:
    return unchanged(result[-1].item().decode())
