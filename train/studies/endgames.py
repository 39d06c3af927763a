"""The exact value of blind play in Trigon deals whose first choice leaves few cards face down.

It plays through the environment and shares no code with the line-up player, which it checks.
"""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from itertools import count, permutations
from typing import NamedTuple

import numpy as np

from trigon_env.engine.state import COLUMNS, Array
from trigon_env.games import GAMES
from trigon_env.layouts import layout_of
from trigon_env.observation import observation_views
from trigon_env.solver.search import WON
from trigon_env.solver.verdicts import numbered_decks, solve_decks
from trigon_env.vector import TrigonVectorEnv

FACE_DOWN = 6
_BATCH = 65_536


class Endgame(NamedTuple):
    decks: Array  # One for each order of the face-down cards.
    blind_wins: int  # How many of them the best blind play wins.


def endgames() -> Iterator[Endgame]:
    """Those with three Kings or more to choose from, in which seeing the cards would help."""
    envs = TrigonVectorEnv(_BATCH, mode="decisions")
    for first in count(0, _BATCH):
        observations, info = envs.reset(options={"deal": first + np.arange(_BATCH)})
        face_down = observation_views(observations).face_down
        few_hidden = face_down.sum(axis=1) == FACE_DOWN
        for row in np.flatnonzero(few_hidden & (info["action_mask"].sum(axis=1) >= 3)):
            decks = _every_order(numbered_decks(first + int(row), 1)[0], face_down[row])
            winnable = np.sum(solve_decks(GAMES["trigon"], decks)[0] == WON)
            if 0 < winnable < len(decks) and (blind_wins := best_blind_wins(decks)) < winnable:
                yield Endgame(decks, blind_wins)


def best_blind_wins(decks: Array) -> int:
    """For decks that look alike at their first choice."""
    envs = TrigonVectorEnv(len(decks), mode="decisions")
    _, info = envs.reset(options={"layout": [layout_of(deck) for deck in decks]})
    return _best_wins(envs, list(range(len(decks))), info["action_mask"][0])


def _best_wins(envs: TrigonVectorEnv, rows: list[int], mask: Array) -> int:
    """The games in `rows` look alike, so they must all get the same action."""
    best = 0
    for action in np.flatnonzero(mask):
        after = deepcopy(envs)
        observations, _, ended, _, info = after.step(np.full(envs.num_envs, action))
        alike = defaultdict(list)
        for row in rows:
            if not ended[row]:
                alike[observations[row].tobytes()].append(row)
        wins = int(info["is_success"][rows].sum())
        for group in alike.values():
            wins += _best_wins(after, group, info["action_mask"][group[0]])
        best = max(best, wins)
    return best


def _every_order(deck: Array, face_down: Array) -> Array:
    columns, indexes = np.tril_indices(COLUMNS)  # Of each dealt card, in the deck's order.
    places = np.flatnonzero(indexes < face_down[columns])
    orders = list(permutations(deck[places]))
    decks = np.tile(deck, (len(orders), 1))
    decks[:, places] = orders
    return decks
