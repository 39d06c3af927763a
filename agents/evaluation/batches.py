"""An entrant at work: which deals it plays at once, with which seed, and in which process."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from trigon_agents.answers import new_games
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.journal import Arrays, Journal
from trigon_agents.evaluation.judging import Judging
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.evaluation.workers import Pool
from trigon_agents.games import Game
from trigon_agents.names import SEARCHERS
from trigon_agents.protocol import Agent
from trigon_agents.results.deals import Deals
from trigon_agents.results.record import Outcomes
from trigon_env.checks import whole_number
from trigon_env.engine.state import Array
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
    """An entrant in a game. Making one builds its agent, so that a mistake costs no work."""

    def __init__(
        self, entrant: Entrant, game: Game, deals: Deals, seed: int, judge: Entrant | None = None
    ) -> None:
        self.entrant, self.game, self.seed, self.judge = entrant, game, seed, judge
        self._first = deals.first
        self.fingerprint = entrant.fingerprint()
        rules = next(deals.part(0, 1).by_mix(game))[0]
        self.agent: Any = entrant.load(rules, self._seed_at(deals.first), game.mode)
        self.mode: str = self.agent.mode
        self._unused = rules
        self._sizes = block_size(deals), deals.piece_size(_LARGEST_BLOCK)
        self._wanted = getattr(self.agent, "games_at_once", None)
        if self._wanted is not None:
            whole_number(f"games_at_once of {entrant.name}", self._wanted, 1, 10**9)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"agent": None, "_unused": None}  # A worker builds its own.

    def batches(self, deals: Deals) -> Iterator[tuple["Batch", Array]]:
        """Each with its places among the deals."""
        for rules, rows, some in deals.by_mix(self.game):
            size = self._batch_size(some)
            for part in some.parts(size):
                yield Batch(self, rules, part), rows[part.first - some.first :][:size]

    def agent_for(self, batch: "Batch") -> Agent:
        unused, self._unused = self._unused, None  # type: ignore[assignment]
        if (unused, self._first) == (batch.rules, batch.deals.first):
            return self.agent  # type: ignore[no-any-return]
        return self.entrant.load(batch.rules, self._seed_at(batch.deals.first), self.game.mode)

    def game_numbers(self, agent: Agent, deals: Deals) -> Array:
        place = deals.first if self.game.is_mixed else deals.first - self._first
        return new_games(agent, deals.count, self.seed, place)

    def _batch_size(self, deals: Deals) -> int:
        block, piece = self._sizes
        if self.game.is_mixed:
            block, piece = block_size(deals), deals.piece_size(_LARGEST_BLOCK)
        if self.entrant.source in SEARCHERS:
            return min(piece, _SEARCHERS_BATCH)
        if self.entrant.source == "random":  # Its published results depend on these batches.
            return piece
        return self._wanted or block

    def _seed_at(self, first: int) -> int:
        # These mix each position into the seed, so a deal then goes alike in any evaluation.
        if self.entrant.source in SEARCHERS:
            return self.seed
        return int(np.random.SeedSequence(self.seed, spawn_key=[first]).generate_state(1)[0])


@dataclass(frozen=True, eq=False)
class Batch:
    player: Player
    rules: Rules
    deals: Deals

    def play(self, transcript: list[bytes] | None = None) -> Arrays:
        """The outcomes. `transcript` gets its lines even after an error."""
        player, agent = self.player, self.player.agent_for(self)
        judge = player.judge and player.judge.load(self.rules, player.seed)
        judging = Judging(judge, self.deals.count)
        lines = _Transcript(player.entrant.name, self.deals.numbers(), defaultdict(list))
        games, started = player.game_numbers(agent, self.deals), time.process_time()
        try:
            outcomes = play_deals(
                agent,
                player.entrant.name,
                self.rules,
                self.deals,
                games=games,
                watch=judging.note if judge else None,
                listen=None if transcript is None else lines.note,
            )
        finally:
            if transcript is not None:
                transcript += lines.in_order()
        outcomes.given_up[:] = judging.given_up()
        outcomes.seconds[:] = (time.process_time() - started - judging.seconds) / self.deals.count
        return outcomes

    def key(self) -> list[object] | None:
        """For the journal, or None if nothing could tell that an agent has changed."""
        player = self.player
        marks = [player.fingerprint, player.judge.fingerprint() if player.judge else ""]
        return None if None in marks else [*marks, player.game, self.rules, player.seed, self.deals]


class _Transcript(NamedTuple):
    name: str
    deals: Array
    lines: dict[int, list[bytes]]

    def note(self, rows: Array, steps: Array, exchanges: list[dict[str, Any]]) -> None:
        for exchange in map(dict, exchanges):
            row = exchange.pop("row")
            place = {
                "agent": self.name,
                "deal": int(self.deals[rows[row]]),
                "step": int(steps[row]),
            }
            self.lines[int(rows[row])].append(json.dumps(place | exchange).encode() + b"\n")

    def in_order(self) -> Iterator[bytes]:
        """Game by game."""
        return chain.from_iterable(self.lines[row] for row in sorted(self.lines))


def play_all(
    players: Sequence[Player],
    deals: Deals,
    pool: Pool,
    journal: Journal,
    batch_ended: Callable[[int], None],
    *,
    sends_objects: bool = False,
    transcript: list[bytes] | None = None,
) -> Iterator[tuple[int, Outcomes]]:
    """Each player's place in the list and its outcomes, as soon as it has played all the deals.

    Objects play in this process, unless `sends_objects`; so does an agent with a transcript.
    """

    def is_heard(player: Player) -> bool:
        return transcript is not None and hasattr(player.agent, "take_exchanges")

    def stays(player: Player) -> bool:
        can_go = sends_objects and getattr(player.agent, "can_be_sent", True)
        return is_heard(player) or (player.entrant.agent is not None and not can_go)

    places = {
        batch: (place, rows)
        for place, player in enumerate(players)
        for batch, rows in player.batches(deals)
    }
    here = (batch for batch in places if stays(batch.player))
    anywhere = (batch for batch in places if not stays(batch.player))
    outcomes, played = Outcomes.blank(deals.count), 0
    for batch, result in chain(
        ((batch, batch.play(transcript if is_heard(batch.player) else None)) for batch in here),
        journal.map(pool, Batch.play, anywhere, Batch.key),
    ):
        place, rows = places[batch]
        for values, part in zip(outcomes, result, strict=True):
            values[rows] = part
        batch_ended(len(rows))
        if (played := played + len(rows)) == deals.count:
            yield place, outcomes
            outcomes, played = Outcomes.blank(deals.count), 0
