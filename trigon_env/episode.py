"""One episode: which deal it gets, what a step pays, and when it ends."""

from typing import Annotated, Literal, Protocol, TypeAlias

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, CARDS
from trigon_env.engine.deal import lay_out, shuffle_deck
from trigon_env.engine.decisions import draw_is_offered, offered_stock, play_to_next_choice
from trigon_env.engine.endings import cannot_end_game, is_over, is_stuck
from trigon_env.engine.legal import legal_cards
from trigon_env.engine.play import play
from trigon_env.engine.state import (
    DRAW,
    FULL,
    OBSERVATION_SIZE,
    POSITION,
    USEFUL,
    Array,
    Large,
    Position,
    Small,
    action_for,
    block_and_card,
    record_dtype,
)
from trigon_env.engine.streams import random_bits
from trigon_env.engine.useful import has_useful_move, is_useful, mark_useful_moves
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, spread_bits
from trigon_env.jit.on_demand import on_demand, prepare
from trigon_env.solver.kings import most_bankable

# DECIDED: the game ended during reset, and waits for the step that says so.
NOT_STARTED, PLAYING, DECIDED, TERMINATED, TRUNCATED = range(5)

# What `start` takes in place of a deal number.
GIVEN_DECK = -1
NEXT_IN_STREAM = -2

_REWARDS = np.arange(-CARDS, CARDS + 1) / CARDS  # A division would take a tenth of a step.

# None, unlike False, lets Numba leave the solver out, which shortens the first compilation.
WinnableOnly: TypeAlias = Literal[True] | None


class Episode(Protocol):
    position: Annotated[Position, POSITION]
    deal: Large
    steps: Large
    stream: Large
    deals_drawn: Large
    first_deal: Large  # Of the split, whose size is a power of two.
    deal_bits: Large
    step_limit: Large
    phase: Small
    paid: Small  # Banked cards that have been rewarded.
    mode: Small
    pays_for_win: Small


EPISODE = record_dtype(Episode)


@kernel()
def _draw_deal(episode: Episode, winnable_only: WinnableOnly) -> int:
    position = episode.position
    while True:
        bits = random_bits(episode.stream, episode.deals_drawn)
        episode.deals_drawn += 1
        deal = episode.first_deal + (bits & episode.deal_bits)
        shuffle_deck(position.deck, deal)
        if winnable_only is None:
            return deal
        if most_bankable(position.rules, position.deck) == CARDS:
            return deal


@kernel(inline=True)
def has_ended(position: Position, mode: int) -> bool:
    """Useful mode also ends a game whose way forward, if it has one, is too long to be found."""
    return not on_demand(has_useful_move, position) if mode == USEFUL else is_over(position)


@kernel(inline=True)
def _prepare_for_steps(episode: Episode) -> None:
    """Compile now what this game may call on demand, so that no step stops for it."""
    if not episode.position.rules.trigon_like:
        prepare(is_stuck, episode.position)
    if episode.mode == USEFUL:
        prepare(is_useful, episode.position, DRAW)


@kernel(inline=True)
def start(episode: Episode, deal: int, winnable_only: WinnableOnly) -> None:
    position = episode.position
    if deal == NEXT_IN_STREAM:
        deal = _draw_deal(episode, winnable_only)
    elif deal != GIVEN_DECK:
        shuffle_deck(position.deck, deal)
    lay_out(position)
    _prepare_for_steps(episode)
    episode.deal, episode.steps, episode.paid, episode.phase = deal, 0, 0, PLAYING
    if episode.mode != FULL:
        on_demand(play_to_next_choice, position)
        if has_ended(position, episode.mode):
            episode.phase = DECIDED


@kernel(inline=True)
def _only_draw(episode: Episode) -> bool:
    return episode.phase == DECIDED or episode.phase == TERMINATED


@kernel(inline=True)
def is_legal(episode: Episode, action: int) -> bool:
    if _only_draw(episode):
        return action == DRAW
    position = episode.position
    if action == DRAW:
        legal = draw_is_offered(position, episode.mode)
    else:
        block, card = block_and_card(action)
        legal = legal_cards(position, block, offered_stock(position, episode.mode)) >> card & 1 != 0
    return legal and (episode.mode != USEFUL or on_demand(is_useful, position, action))


@kernel(inline=True)
def advance(episode: Episode, action: int) -> float:
    """Take a legal action, and return its reward."""
    position = episode.position
    goes_on = False
    if episode.phase == PLAYING:
        goes_on = episode.mode == FULL and cannot_end_game(position, action)
        play(position, action)
        if episode.mode != FULL:
            on_demand(play_to_next_choice, position)
    if not goes_on and has_ended(position, episode.mode):
        episode.phase = TERMINATED
    banked = count_bits(position.banked)
    gain, episode.paid = banked - episode.paid, banked
    if episode.pays_for_win:
        return 1.0 if banked == CARDS else 0.0
    return float(_REWARDS[CARDS + gain])


@kernel(inline=True)
def is_success(episode: Episode) -> bool:
    return episode.phase == TERMINATED and episode.position.banked == ALL_CARDS


@kernel(inline=True)
def show(episode: Episode, observation: Array, mask: Array) -> None:
    """Write the observation and the mask."""
    if _only_draw(episode):
        copy_bytes(observation, episode.position, OBSERVATION_SIZE)
        for action in range(len(mask)):
            mask[action] = action == DRAW
    else:
        show_position(episode.position, episode.mode, observation, mask)


@kernel(inline=True)
def show_position(position: Position, mode: int, observation: Array, mask: Array) -> None:
    copy_bytes(observation, position, OBSERVATION_SIZE)
    if mode == USEFUL:
        on_demand(mark_useful_moves, position, mask)
        return
    mask[DRAW] = draw_is_offered(position, mode)
    offered = offered_stock(position, mode)
    for block in range(position.rules.blocks):
        spread_bits(mask, action_for(block, 0), legal_cards(position, block, offered), CARDS)


@kernel(entry=True)
def start_one(episodes: Array, deal: int, winnable_only: WinnableOnly) -> None:
    start(episodes[0], deal, winnable_only)


@kernel(entry=True)
def resume_one(episodes: Array) -> None:
    """Begin an episode from the position in the record, whose banked cards are not paid."""
    episode = episodes[0]
    episode.deal, episode.paid = GIVEN_DECK, count_bits(episode.position.banked)
    _prepare_for_steps(episode)
    if episode.mode != FULL:
        on_demand(play_to_next_choice, episode.position)
    episode.phase = DECIDED if has_ended(episode.position, episode.mode) else PLAYING


@kernel(entry=True)
def show_one(episodes: Array, observation: Array, mask: Array) -> tuple[int, int]:
    """Returns the deal and the cards banked."""
    episode = episodes[0]
    show(episode, observation, mask)
    return episode.deal, count_bits(episode.position.banked)


@kernel(entry=True)
def step_one(
    episodes: Array, action: int, observation: Array, mask: Array
) -> tuple[bool, float, bool, int]:
    """Returns whether the action was legal, the reward, whether it ended, and the cards banked."""
    episode = episodes[0]
    legal = is_legal(episode, action)
    reward = advance(episode, action) if legal else 0.0
    show(episode, observation, mask)
    return legal, reward, episode.phase == TERMINATED, count_bits(episode.position.banked)
