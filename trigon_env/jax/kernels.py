"""The kernel behind `init`, `step`, `reshuffle` and `state_of`. It takes any bytes as a state."""

from typing import Annotated, Protocol, TypeAlias

from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.knowledge import reshuffle
from trigon_env.engine.menus import offer_only, write_mask
from trigon_env.engine.state import DRAW, OBSERVATION_SIZE, Array, Large, record_dtype
from trigon_env.engine.streams import random_bits
from trigon_env.envs.dealer import queue_listed_deal
from trigon_env.envs.episode import (
    EPISODE,
    GIVEN_DECK,
    MIX_OF_DEAL,
    NEXT_IN_STREAM,
    TERMINATED,
    TRUNCATED,
    Episode,
    is_success,
    start,
    take_action,
)
from trigon_env.jax.seals import Keys, is_sealed, seal
from trigon_env.jit.byte_lanes import prefetch
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.observations.planes import write_planes

# ADOPT seals records that come straight from the engine.
INIT, STEP, RESHUFFLE, ADOPT = range(4)

_EPISODE_SIZE = EPISODE.itemsize


class Settings(Protocol):
    blank: Annotated[Episode, EPISODE]  # With the environment's keywords, and no cards.
    keys: Keys
    operation: Large
    autoreset: Large
    has_listed_deals: Large


SETTINGS = record_dtype(Settings)

# The settings, the mixes' rules and the listed deals.
Constants: TypeAlias = tuple[Array, Array, Array]
# Masks, rewards, terminated, truncated and won.
Results: TypeAlias = tuple[Array, Array, Array, Array, Array]
# Compact, float32 planes and uint8 planes. Two of them have no rows.
Observations: TypeAlias = tuple[Array, Array, Array]


@kernel(entry=True)
def play_rows(
    constants: Constants, records: Array, given: Array, shown: Observations, results: Results
) -> None:
    """Change the records in place. `given` has each one's action, or its random stream."""
    settings, mixes, deals = constants[0][0], constants[1], constants[2]
    masks, rewards, terminated, truncated, won = results
    for row in range(len(records)):
        prefetch(records, row + 2)
        episode, reward = records[row].episode, 0.0
        if settings.operation == INIT:
            _clear(episode, settings, given[row])
        elif settings.operation != ADOPT and not is_sealed(records[row], settings.keys):
            _clear(episode, settings, episode.stream)
        elif settings.operation == RESHUFFLE:
            _reshuffle(episode, given[row])
        elif settings.operation == STEP and episode.phase < TERMINATED:
            reward = _step(episode, settings, given[row], masks.shape[1])
        rewards[row], won[row] = reward, is_success(episode)
        terminated[row] = episode.phase == TERMINATED and settings.operation != INIT
        truncated[row] = episode.phase == TRUNCATED or episode.steps >= settings.blank.step_limit
        renews = settings.operation == STEP and settings.autoreset and episode.phase >= TERMINATED
        if renews or settings.operation == INIT:
            _deal(episode, settings, mixes, deals)
        seal(records[row], settings.keys)
        write_mask(episode.menu, episode.position.rules, masks[row])
        _show(episode, row, shown)


@kernel()
def _clear(episode: Episode, settings: Settings, stream: int) -> None:
    """A finished game with no cards."""
    copy_bytes(episode, settings.blank, _EPISODE_SIZE)
    episode.stream, episode.phase = stream, TERMINATED
    offer_only(episode.menu, DRAW)


@kernel()
def _deal(episode: Episode, settings: Settings, mixes: Array, deals: Array) -> None:
    """From this environment's split, whichever made the last game."""
    drawn = episode.deals_drawn
    _clear(episode, settings, episode.stream)
    episode.deals_drawn = drawn
    if settings.has_listed_deals:
        queue_listed_deal(episode, deals)
    start(episode, NEXT_IN_STREAM, MIX_OF_DEAL, mixes)


@kernel()
def _reshuffle(episode: Episode, stream: int) -> None:
    """The deal's number and the stream that drew it would tell the true cards, so they go too."""
    for index in range(CARDS):
        episode.position.deck[index] = 0
    reshuffle(episode.position, stream)
    episode.deal, episode.stream, episode.deals_drawn = GIVEN_DECK, random_bits(stream, 1), 0
    episode.first_deal = episode.deal_bits = 0


@kernel(inline=True)
def _step(episode: Episode, settings: Settings, action: int, action_count: int) -> float:
    blank = settings.blank
    episode.pays_for_win, episode.masked_limit = blank.pays_for_win, blank.masked_limit
    if 0 <= action < action_count:
        _, reward, cut_off = take_action(episode, action, action_count)
    else:  # It counts as a masked one.
        episode.masked_steps += episode.masked_steps < episode.masked_limit
        reward, cut_off = 0.0, 0 < episode.masked_limit <= episode.masked_steps
    episode.steps += 1
    if episode.phase != TERMINATED and (cut_off or episode.steps >= blank.step_limit):
        episode.phase = TRUNCATED
    return reward


@kernel(inline=True)
def _show(episode: Episode, row: int, shown: Observations) -> None:
    compact, floats, images = shown
    if len(compact):
        copy_bytes(compact[row], episode.position, OBSERVATION_SIZE)
    elif len(floats):
        prefetch(floats, row + 2)
        write_planes(episode.position, floats[row])
    else:
        prefetch(images, row + 2)
        write_planes(episode.position, images[row])
