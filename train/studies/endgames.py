"""The exact best blind play of Trigon deals whose first choice leaves few cards face down.

It plays through the environment and shares no code with the line-up player, which it checks.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import count, permutations
from typing import NamedTuple

import numpy as np

from trigon_env.engine.state import COLUMNS, Array
from trigon_env.layouts import layout_of
from trigon_env.observation import observation_views
from trigon_env.solver.verdicts import numbered_decks
from trigon_env.vector.env import TrigonVectorEnv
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
    observations, info = envs.reset(options={"layout": [layout_of(deck) for deck in decks]})
    return _best_play(envs, observations, info["action_mask"] != 0)


def _best_play(envs: TrigonVectorEnv, seen: Array, masks: Array) -> Array:
    """Games in which the player has seen the same must get the same action.

    A game with an empty mask is left out.
    """
    _, alike = np.unique(seen.view(f"V{seen.shape[1]}").ravel(), return_inverse=True)
    best, most_wins = np.zeros(len(masks), np.bool_), np.zeros(len(masks))
    for action in np.flatnonzero(masks.any(axis=0)):
        after = deepcopy(envs)
        observations, _, ended, _, info = after.step(np.full(len(masks), action))
        won = masks[:, action] & info["is_success"]
        if (going := masks[:, action] & ~ended).any():
            next_masks = (info["action_mask"] != 0) & going[:, None]
            won |= _best_play(after, np.hstack([seen, observations]), next_masks)
        wins = np.bincount(alike, won)[alike]
        best, most_wins = np.where(wins > most_wins, won, best), np.maximum(wins, most_wins)
    return best


def _in_orders(deck: Array, face_down: Array, orders: Array) -> Array:
    columns, indexes = np.tril_indices(COLUMNS)  # Of each dealt card, in the deck's order.
    places = np.flatnonzero(indexes < face_down[columns])
    decks = np.tile(deck, (len(orders), 1))
    decks[:, places] = deck[places][orders]
    return decks
