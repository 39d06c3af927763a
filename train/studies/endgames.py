"""The exact best blind play of Trigon deals whose first choice leaves few cards face down.

It plays through the environment and shares no code with the line-up player, which it checks.
"""

from collections.abc import Iterator
from itertools import count, permutations
from typing import NamedTuple

import numpy as np

from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import COLUMNS, Array
from trigon_env.envs.positions import Positions
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.formats.layouts import layout_of
from trigon_env.observations.compact import observation_views
from trigon_env.solver.verdicts import numbered_decks
from trigon_train.studies.lineup import lineup_wins

FACE_DOWN = 8  # With fewer, we found no deal in which seeing them helps.

_BATCH = 16_384
_ORDERS_IN_TRIAL = 100


class Endgame(NamedTuple):
    decks: Array  # One for each order of the face-down cards.
    won: Array  # Which of them the best blind play wins.


def endgames() -> Iterator[Endgame]:
    """Only those in which a quick trial shows that seeing the cards would help."""
    orders = np.array(list(permutations(range(FACE_DOWN))))
    trial = np.random.default_rng(0).choice(orders, _ORDERS_IN_TRIAL)
    seeds = np.arange(_ORDERS_IN_TRIAL)
    envs = TrigonVectorEnv(_BATCH, mode="decisions")
    for first in count(0, _BATCH):
        observations, info = envs.reset(options={"deal": first + np.arange(_BATCH)})
        face_down = observation_views(observations).face_down
        few_hidden = face_down.sum(axis=1) == FACE_DOWN
        for row in np.flatnonzero(few_hidden & (info["action_mask"].sum(axis=1) > 1)):
            deck = numbered_decks(first + int(row), 1)[0]
            some = _in_orders(deck, face_down[row], trial)
            if lineup_wins(some, seeds, [32, 16]).sum() < lineup_wins(some, seeds, []).sum():
                decks = _in_orders(deck, face_down[row], orders)
                yield Endgame(decks, best_blind_play(decks))


def best_blind_play(decks: Array) -> Array:
    """Which decks the best blind player wins, if each is as likely as any other."""
    envs = TrigonVectorEnv(len(decks), mode="decisions")
    envs.reset(options={"layout": [layout_of(deck) for deck in decks]})
    return _best_play(envs.positions(), np.zeros(len(decks), np.int64))


def _best_play(batch: Positions, histories: Array) -> Array:
    """Games in which the player has seen the same must get the same action.

    `histories` is the same for games that looked alike at every earlier choice.
    """
    best: Array = batch.foundation() == CARDS
    most_wins = np.zeros(len(batch))
    if batch.over().all():
        return best
    seen = np.hstack([histories[:, None].view(np.uint8), batch.observations()])
    _, alike = np.unique(seen.view(f"V{seen.shape[1]}").ravel(), return_inverse=True)
    children, rows, actions = batch.expand()
    for action in np.unique(actions):
        taken, won = actions == action, np.zeros(len(batch), np.bool_)
        won[rows[taken]] = _best_play(children[taken], alike[rows[taken]])
        wins = np.bincount(alike, won)[alike]
        best, most_wins = np.where(wins > most_wins, won, best), np.maximum(wins, most_wins)
    return best


def _in_orders(deck: Array, face_down: Array, orders: Array) -> Array:
    columns, indexes = np.tril_indices(COLUMNS)  # Of each dealt card, in the deck's order.
    places = np.flatnonzero(indexes < face_down[columns])
    decks = np.tile(deck, (len(orders), 1))
    decks[:, places] = deck[places][orders]
    return decks
