"""Where each game's next deal comes from: its random stream, over a split or a list of deals."""

from typing import Any

import numpy as np

from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.deal import shuffle_deck
from trigon_env.engine.state import RULES, Array
from trigon_env.engine.streams import random_below, random_bits
from trigon_env.envs.arguments import listed_deals
from trigon_env.envs.episode import Episode
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.options import SPLITS
from trigon_env.jit.compiler import kernel
from trigon_env.solver.verdicts import WON, solve_decks

_SOLVED_AT_ONCE = 100_000


class Dealer:
    def __init__(self, games: GamesInPlay, deals: Any) -> None:
        self._games = games
        rules = np.zeros(len(games.options.mixes), RULES)  # Its padding too, for equal bytes.
        rules[:] = games.options.blank_positions["rules"]
        self.mixes = rules.view(np.uint8).reshape(len(rules), -1)
        self.draw_from(deals)

    def draw_from(self, deals: Any) -> None:
        """A list of deal numbers, or None for the split."""
        options, episodes = self._games.options, self._games.episodes
        listed = None if deals is None else listed_deals(deals)
        split = SPLITS[options.split]
        if listed is not None:
            _refuse_deals_outside(options.split, listed)
            listed = self._winnable(listed) if options.winnable_only else listed
        self.listed = listed
        episodes["winnable_only"] = options.winnable_only and listed is None
        episodes["first_deal"], episodes["deal_bits"] = split.start, len(split) - 1

    def follow(self, other: "Dealer") -> None:
        """For games that are some of `other`'s."""
        self.listed = other.listed

    def restart(self, rows: Array | slice, streams: Array) -> None:
        self._games.episodes["stream"][rows] = streams[rows]
        self._games.episodes["deals_drawn"][rows] = 0

    def ready(self) -> Array:
        """Call before each kernel that may deal, and give it the mixes that this returns."""
        if self.listed is not None:
            _queue_listed_deals(self._games.episodes, self.listed)
        return self.mixes

    def _winnable(self, deals: Array) -> Array:
        kept, rules = [], self._games.options.rules
        for some in np.split(deals, range(_SOLVED_AT_ONCE, len(deals), _SOLVED_AT_ONCE)):
            decks = np.empty((len(some), CARDS), np.int8)
            _shuffle_decks(decks, some)
            kept.append(some[solve_decks(rules, decks)[0] == WON])
        if not any(map(len, kept)):
            raise ValueError("winnable_only leaves no deal: every listed one is lost")
        return np.concatenate(kept)


def _refuse_deals_outside(split: str, deals: Array) -> None:
    numbers = SPLITS[split]
    outside = deals[(deals < numbers[0]) | (deals > numbers[-1])]
    if len(outside):
        first = int(outside[0])
        homes = [name for name, theirs in SPLITS.items() if first in theirs]
        advice = f"is a {homes[0]} deal: give split={homes[0]!r} if that is meant" if homes else ""
        raise ValueError(
            f"the list of deals has {len(outside):,} outside split={split!r}, which runs from "
            f"{numbers[0]:,} to {numbers[-1]:,}. Deal {first:,} {advice or 'is in no split'}"
        )


@kernel(inline=True)
def queue_listed_deal(episode: Episode, deals: Array) -> None:
    """Narrow a game's split to the one deal that its stream picks next."""
    bits = random_bits(episode.stream, episode.deals_drawn)
    episode.first_deal, episode.deal_bits = deals[random_below(bits, len(deals))], 0


@kernel(entry=True)
def _queue_listed_deals(episodes: Array, deals: Array) -> None:
    for row in range(len(episodes)):
        queue_listed_deal(episodes[row], deals)


@kernel(entry=True)
def _shuffle_decks(decks: Array, deals: Array) -> None:
    for row in range(len(deals)):
        shuffle_deck(decks[row], deals[row])
