"""One episode: which deal it gets, what a step pays, and when it ends."""

from typing import Annotated, Literal, Protocol, TypeAlias

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, CARDS
from trigon_env.engine.deal import lay_out, shuffle_deck
from trigon_env.engine.decisions import play_to_next_choice
from trigon_env.engine.endings import cannot_end_game, is_over, is_stuck
from trigon_env.engine.menus import (
    MENU,
    Menu,
    follow_the_stock,
    offer_legal_moves,
    offer_only,
    offers,
    write_mask,
)
from trigon_env.engine.play import play
from trigon_env.engine.state import (
    DRAW,
    FULL,
    NO_MOVE,
    OBSERVATION_SIZE,
    POSITION,
    USEFUL,
    Array,
    Large,
    Position,
    Small,
    record_dtype,
)
from trigon_env.engine.streams import random_bits
from trigon_env.engine.useful import offer_useful_moves
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, on_stack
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
    menu: Annotated[Menu, MENU]  # Made once a step, for the mask and to judge the next action.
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
def offer_moves(position: Position, mode: int, menu: Menu, may_be_over: bool) -> bool:
    """Fill the menu, and say whether the game goes on.

    Useful mode also ends a game whose way forward, if it has one, is too long to be found.
    """
    if mode == USEFUL:
        return on_demand(offer_useful_moves, position, menu)
    offer_legal_moves(position, mode, menu)
    return not (may_be_over and is_over(position))


@kernel()
def restore_menu(episode: Episode) -> None:
    """For an episode whose position and phase were set from outside."""
    ended = episode.phase == DECIDED or episode.phase == TERMINATED
    if ended or not offer_moves(episode.position, episode.mode, episode.menu, False):
        offer_only(episode.menu, DRAW)


@kernel(entry=True)
def _reach_choice(episode: Episode, action: int) -> bool:
    """Make the action, if there is one, and the environment's moves. Says whether play goes on."""
    if action != NO_MOVE:
        play(episode.position, action)
    play_to_next_choice(episode.position)
    return offer_moves(episode.position, episode.mode, episode.menu, True)


@kernel(inline=True)
def prepare_for_steps(episode: Episode) -> None:
    """Compile what this game may call on demand, so that Ctrl-C cannot leave a step half made.

    Each step asks again, since a game may have come from another process.
    """
    if not episode.position.rules.trigon_like:
        prepare(is_stuck, episode.position)
    if episode.mode != FULL:
        prepare(_reach_choice, episode, NO_MOVE)
    if episode.mode == USEFUL:
        prepare(offer_useful_moves, episode.position, episode.menu)


@kernel(inline=True)
def _begin(episode: Episode, resumed: bool) -> None:
    """In full mode a fresh deal always gets a first step, even if it is stuck."""
    prepare_for_steps(episode)
    if episode.mode != FULL:
        goes_on = on_demand(_reach_choice, episode, NO_MOVE)
    else:
        goes_on = offer_moves(episode.position, FULL, episode.menu, resumed)
    episode.phase = PLAYING
    if not goes_on:
        episode.phase = DECIDED
        offer_only(episode.menu, DRAW)


@kernel()
def start(episode: Episode, deal: int, winnable_only: WinnableOnly) -> None:
    position = episode.position
    if deal == NEXT_IN_STREAM:
        deal = _draw_deal(episode, winnable_only)
    elif deal != GIVEN_DECK:
        shuffle_deck(position.deck, deal)
    lay_out(position)
    episode.deal, episode.steps, episode.paid = deal, 0, 0
    _begin(episode, False)


@kernel(inline=True)
def is_legal(episode: Episode, action: int) -> bool:
    return offers(episode.menu, action)


@kernel(inline=True)
def advance(episode: Episode, action: int) -> float:
    """Take a legal action, and return its reward."""
    position = episode.position
    if episode.phase != PLAYING:
        goes_on = False
    elif episode.mode != FULL:
        goes_on = on_demand(_reach_choice, episode, action)
    else:
        is_idle = cannot_end_game(position, action)
        play(position, action)
        if is_idle and action == DRAW:  # Most steps of most games.
            follow_the_stock(position, FULL, episode.menu)
            return 0.0
        offer_legal_moves(position, FULL, episode.menu)
        goes_on = is_idle or not is_over(position)
    if not goes_on:
        episode.phase = TERMINATED
        offer_only(episode.menu, DRAW)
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
    copy_bytes(observation, episode.position, OBSERVATION_SIZE)
    write_mask(episode.menu, episode.position.rules.blocks, mask)


@kernel(inline=True)
def show_position(position: Position, mode: int, observation: Array, mask: Array) -> None:
    menu = on_stack(MENU)
    offer_moves(position, mode, menu, False)
    copy_bytes(observation, position, OBSERVATION_SIZE)
    write_mask(menu, position.rules.blocks, mask)


@kernel(entry=True)
def start_one(episodes: Array, deal: int, winnable_only: WinnableOnly) -> None:
    start(episodes[0], deal, winnable_only)


@kernel(entry=True)
def resume_one(episodes: Array) -> None:
    """Begin an episode from the position in the record, whose banked cards are not paid."""
    episode = episodes[0]
    episode.deal, episode.paid = GIVEN_DECK, count_bits(episode.position.banked)
    _begin(episode, True)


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
    prepare_for_steps(episode)
    legal = is_legal(episode, action)
    reward = advance(episode, action) if legal else 0.0
    show(episode, observation, mask)
    return legal, reward, episode.phase == TERMINATED, count_bits(episode.position.banked)
