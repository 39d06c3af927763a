"""One episode: which deal it gets, what a step pays, and when it ends."""

from typing import Annotated, Protocol

import numpy as np

from trigon_env.engine.card_sets import ALL_CARDS, CARDS
from trigon_env.engine.deal import lay_out, shuffle_deck
from trigon_env.engine.endings import cannot_end_game, is_over
from trigon_env.engine.menus import (
    MENU,
    Menu,
    follow_the_stock,
    offer_legal_moves,
    offer_only,
    offers,
    own_action,
    write_mask,
)
from trigon_env.engine.modes import has_idle_passes, offer_moves, reach_choice
from trigon_env.engine.play import play
from trigon_env.engine.state import (
    DRAW,
    FULL,
    IDLE_PASSES,
    NO_MOVE,
    OBSERVATION_SIZE,
    POSITION,
    RULES_SIZE,
    SHARED_ACTIONS,
    UNLIMITED,
    Array,
    Large,
    Position,
    Small,
    record_dtype,
)
from trigon_env.engine.streams import random_below, random_bits
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits
from trigon_env.jit.on_demand import on_demand
from trigon_env.solver.kings import most_bankable

# DECIDED: the game ended during reset, and waits for the step that says so.
NOT_STARTED, PLAYING, DECIDED, TERMINATED, TRUNCATED = range(5)

# What `start` takes in place of a deal number.
GIVEN_DECK = -1
NEXT_IN_STREAM = -2
# And in place of the number of a mix.
MIX_OF_DEAL = -1

_REWARDS = np.arange(-CARDS, CARDS + 1) / CARDS  # A division would take a tenth of a step.


class Episode(Protocol):
    position: Annotated[Position, POSITION]
    menu: Annotated[Menu, MENU]  # Made once a step, for the mask and to judge the next action.
    deal: Large
    mix: Large  # Its place in the environment's list.
    steps: Large
    stream: Large
    deals_drawn: Large
    first_deal: Large  # Of the split, whose size is a power of two.
    deal_bits: Large
    step_limit: Large
    masked_steps: Annotated[int, np.int32]  # The masked actions since the last legal one.
    masked_limit: Annotated[int, np.int32]  # Or 0 for none.
    phase: Small
    paid: Small  # Banked cards that have been rewarded.
    mode: Small
    pays_for_win: Small
    winnable_only: Small


EPISODE = record_dtype(Episode)


@on_demand(POSITION, returns=bool)
def is_winnable(position: Position) -> bool:
    return most_bankable(position.rules, position.deck) == CARDS


@kernel()
def _draw_deal(episode: Episode) -> int:
    while True:
        bits = random_bits(episode.stream, episode.deals_drawn)
        episode.deals_drawn += 1
        deal = episode.first_deal + (bits & episode.deal_bits)
        shuffle_deck(episode.position.deck, deal)
        if not episode.winnable_only or is_winnable(episode.position):
            return deal


@kernel(inline=True)
def _mix_of(episode: Episode, deal: int, count: int) -> int:
    """A deal always has the same one, so that agents are compared on the same games."""
    if deal != GIVEN_DECK:
        return deal % count
    episode.deals_drawn += 1
    return random_below(random_bits(episode.stream, episode.deals_drawn - 1), count)


@kernel()
def start(episode: Episode, deal: int, mix: int, mixes: Array) -> None:
    """Deal a game. `mixes` has a row of bytes for the rules of each."""
    position = episode.position
    if deal == NEXT_IN_STREAM:
        deal = _draw_deal(episode)
    elif deal != GIVEN_DECK:
        shuffle_deck(position.deck, deal)
    if len(mixes) > 1:
        episode.mix = _mix_of(episode, deal, len(mixes)) if mix == MIX_OF_DEAL else mix
        copy_bytes(position.rules, mixes[episode.mix], RULES_SIZE)
    lay_out(position)
    if has_idle_passes(position, episode.mode):
        position.redeals = IDLE_PASSES
    episode.deal, episode.steps, episode.paid = deal, 0, 0
    _begin(episode, False)


@kernel()
def resume(episode: Episode, has_counted_idle_passes: bool) -> None:
    """Begin an episode from the position in the record, whose banked cards are not paid."""
    position = episode.position
    if not has_idle_passes(position, episode.mode):
        position.redeals *= position.rules.passes != UNLIMITED
    elif not has_counted_idle_passes:
        position.redeals = IDLE_PASSES
    episode.deal, episode.steps, episode.paid = GIVEN_DECK, 0, count_bits(position.banked)
    _begin(episode, True)


@kernel()
def _begin(episode: Episode, resumed: bool) -> None:
    """In full mode a fresh deal always gets a first step, even if it is stuck."""
    if episode.mode != FULL:
        goes_on = reach_choice(episode.position, episode.mode, episode.menu, NO_MOVE)
    else:
        offer_legal_moves(episode.position, FULL, episode.menu)
        goes_on = not (resumed and is_over(episode.position))
    episode.phase, episode.masked_steps = PLAYING, 0
    if not goes_on:
        episode.phase = DECIDED
        offer_only(episode.menu, DRAW)


@kernel()
def restore_menu(episode: Episode) -> None:
    """For an episode whose position and phase were set from outside."""
    if episode.phase == DECIDED or episode.phase == TERMINATED:
        offer_only(episode.menu, DRAW)
    elif episode.mode == FULL:
        offer_legal_moves(episode.position, FULL, episode.menu)
    elif not offer_moves(episode.position, episode.mode, episode.menu):
        offer_only(episode.menu, DRAW)


@kernel(inline=True)
def legal_move(episode: Episode, action: int, action_count: int) -> int:
    """The game's own number for an action of the environment, or NO_MOVE if it is masked."""
    if action_count == SHARED_ACTIONS:
        action = own_action(episode.position.rules, action)
        if action == NO_MOVE:
            return NO_MOVE
    return action if offers(episode.menu, action) else NO_MOVE


@kernel(inline=True)
def make_move(episode: Episode, move: int) -> float:
    """Make a `legal_move`, and return its reward."""
    position = episode.position
    if episode.phase != PLAYING:
        goes_on = False
    elif episode.mode != FULL:
        goes_on = reach_choice(position, episode.mode, episode.menu, move)
    else:
        is_idle = cannot_end_game(position, move)
        play(position, move)
        if is_idle and move == DRAW:  # Most steps of most games.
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
def take_action(episode: Episode, action: int, action_count: int) -> tuple[int, float, bool]:
    """Returns the `legal_move`, the reward, and whether masked actions have reached their limit."""
    move = legal_move(episode, action, action_count)
    if move == NO_MOVE:
        episode.masked_steps += episode.masked_steps < episode.masked_limit
        return move, 0.0, 0 < episode.masked_limit <= episode.masked_steps
    episode.masked_steps = 0
    return move, make_move(episode, move), False


@kernel(inline=True)
def is_success(episode: Episode) -> bool:
    return episode.phase == TERMINATED and episode.position.banked == ALL_CARDS


@kernel(inline=True)
def show(episode: Episode, observation: Array, mask: Array) -> None:
    """Write the observation and the mask."""
    copy_bytes(observation, episode.position, OBSERVATION_SIZE)
    write_mask(episode.menu, episode.position.rules, mask)


@kernel(entry=True)
def start_one(episodes: Array, deal: int, mix: int, mixes: Array) -> None:
    start(episodes[0], deal, mix, mixes)


@kernel(entry=True)
def show_one(episodes: Array, observation: Array, mask: Array) -> tuple[int, int, int]:
    """Returns the deal, the mix and the cards banked."""
    episode = episodes[0]
    show(episode, observation, mask)
    return episode.deal, episode.mix, count_bits(episode.position.banked)


@kernel(entry=True)
def step_one(
    episodes: Array, action: int, observation: Array, mask: Array
) -> tuple[int, float, bool, bool, int]:
    """Returns the `legal_move`, the reward, terminated, truncated and the cards banked."""
    episode = episodes[0]
    move, reward, cut_off = take_action(episode, action, len(mask))
    show(episode, observation, mask)
    return move, reward, episode.phase == TERMINATED, cut_off, count_bits(episode.position.banked)
