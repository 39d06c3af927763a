"""Checks on what the environments are given in play: seeds, reset options, deals and actions."""

import difflib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from trigon_env.checks import brief, one_of, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.envs.episode import GIVEN_DECK, MIX_OF_DEAL, NEXT_IN_STREAM
from trigon_env.envs.options import streams_for
from trigon_env.formats.layouts import deal_number, deck_of
from trigon_env.formats.pysol import pysol_layout

MAX_LISTED_DEALS = 10**8

_DEAL_OPTIONS = ("deal", "pysol", "layout")
_OPTIONS = (*_DEAL_OPTIONS, "game", "positions", "reset_mask")
_LIKELY_MEANT = [option for option in _OPTIONS if option != "game"]  # "name" is no slip.
_MISSPELT = 0.75  # The likeness to one of ours from which an unknown option is taken for a slip.


def checked_seed(seed: Any) -> int:
    """Of any size: those that Gymnasium makes up have 128 bits."""
    if type(seed) is not int:
        return whole_number("seed", seed, 0, 2**64 - 1)
    if seed < 0:
        raise ValueError(f"seed must be from 0 up, not {brief(seed)}")
    return seed


def shuffle_stream(seed: Any) -> int:
    """For a reshuffle; a fresh one for None."""
    return int(streams_for(None, 1)[0]) if seed is None else _first_stream(checked_seed(seed))


# A search tries the same few seeds again and again, and hashing one costs more than the shuffle.
@lru_cache(4096)
def _first_stream(seed: int) -> int:
    return int(streams_for(seed, 1)[0])


def seed_of_generator(env: gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]) -> int:
    """The seed of `env.np_random`, or a draw from a generator that the user has put there."""
    generator, seed = env.np_random, env._np_random_seed
    return int(generator.integers(2**63)) if seed is None or seed < 0 else seed


def own_options(options: object, has_list: bool) -> dict[str, Any]:
    """Those of our options that have a value. Others are for wrappers, unless they are slips."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise TypeError(f"options must be a mapping, not {brief(options)}")
    for key in options.keys() - _OPTIONS:
        if difflib.get_close_matches(str(key)[:60].lower(), _LIKELY_MEANT, 1, _MISSPELT):
            one_of("reset option", key, _OPTIONS)
    ours = {key: options[key] for key in _OPTIONS if options.get(key) is not None}
    if not has_list:
        ours.pop("game", None)  # It may be for a wrapper.
    if "positions" in ours and (others := ours.keys() & {*_DEAL_OPTIONS, "game"}):
        raise ValueError(f"give positions or {others.pop()}, not both")
    return ours


def chosen_deal(options: Mapping[str, Any]) -> tuple[int, Array | None]:
    """What to start one game from: a deal number, and the deck if that is GIVEN_DECK."""
    keys = [key for key in _DEAL_OPTIONS if options.get(key) is not None]
    if not keys:
        return NEXT_IN_STREAM, None
    if len(keys) > 1:
        raise ValueError(f"give one of deal, pysol and layout, not {' and '.join(keys)}")
    kind, value = keys[0], options[keys[0]]
    if kind == "deal":
        return deal_number(value), None
    return GIVEN_DECK, deck_of(pysol_layout(value) if kind == "pysol" else value)


def chosen_deals(options: Mapping[str, Any], count: int) -> tuple[Array, Array]:
    """As `chosen_deal`, where an option has one value for all the games or one for each."""
    given = {key: options[key] for key in _DEAL_OPTIONS if key in options}
    lists = {key: values for key, values in given.items() if is_list(values)}
    for key, values in lists.items():
        require_one_a_game(f"the option {key}", values, count)
    deals, decks = np.empty(count, np.int64), np.empty((count, CARDS), np.int8)
    if given.keys() == {"deal"} and _are_deal_numbers(given["deal"]):
        deals[:] = given["deal"]
        return deals, decks
    for row in range(count) if lists else [slice(None)]:
        deals[row], deck = chosen_deal(given | {key: lists[key][row] for key in lists})
        if deck is not None:
            decks[row] = deck
    return deals, decks


def chosen_mixes(options: Mapping[str, Any], count: int, mixes: int) -> Array:
    """The mix to start each game with, where the option has one value for all or one for each."""
    if "game" not in options:
        return np.full(count, MIX_OF_DEAL)
    given = options["game"] if is_list(options["game"]) else [options["game"]] * count
    require_one_a_game("the option game", given, count)
    return np.array(
        [
            MIX_OF_DEAL if each is None else whole_number("the option game", each, 0, mixes - 1)
            for each in given
        ]
    )


def listed_deals(deals: Any) -> Array:
    if not is_list(deals):
        raise TypeError(f"deals must be a list of deal numbers, not {brief(deals)}")
    if not 1 <= len(deals[: MAX_LISTED_DEALS + 1]) <= MAX_LISTED_DEALS:
        raise ValueError(f"deals must list from 1 to {MAX_LISTED_DEALS:,} deal numbers")
    if _are_deal_numbers(deals):
        return np.array(deals, np.int64)
    return np.fromiter(map(deal_number, deals), np.int64, len(deals))


def checked_actions(given: Any, count: int) -> Array:
    """One whole number a game, as a kernel's own copy. Their range is still to be checked."""
    actions = np.asarray(given)
    if actions.dtype.kind not in "iu" and actions.size:
        raise TypeError(f"actions must be whole numbers, not {actions.dtype}")
    if actions.shape != (count,):
        raise ValueError(f"actions must have the shape ({count},), not {actions.shape}")
    return actions.astype(np.int64)


def is_list(values: object) -> bool:
    return isinstance(values, list | tuple | range) or np.ndim(values) > 0  # type: ignore[arg-type]


def require_one_a_game(name: str, values: Any, count: int) -> None:
    # The slice is for a range too long for `len`.
    if len(values[: count + 1]) != count:
        raise ValueError(
            f"{name} takes one value for each of the {count} games, not {brief(values)}"
        )


def _are_deal_numbers(values: object) -> bool:
    """A quick yes for the usual case, where checking each number would be slow."""
    is_signed = isinstance(values, np.ndarray) and values.dtype.kind == "i" and values.ndim == 1
    return is_signed and bool(np.min(values) >= 0)  # type: ignore[call-overload]
