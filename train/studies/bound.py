"""Bounds on the best possible win rate of Trigon with the cards hidden."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.outcomes import play_deals
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.statistics import mean_and_interval, paired_difference, wilson
from trigon_agents.evaluation.summary import points, with_interval
from trigon_agents.evaluation.workers import Workers
from trigon_env.engine.card_sets import CARDS, KING, ONE_SUIT
from trigon_env.engine.state import COLUMNS, Array, PackedRules, deck_index
from trigon_env.engine.streams import random_bits, shuffle
from trigon_env.envs.positions import Positions
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.formats.layouts import layout_of
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits, lowest_bit
from trigon_env.observations.compact import observation_views
from trigon_env.rules import GAMES, blank_positions
from trigon_env.solver.kings import (
    LINE,
    LINE_SIZE,
    MAX_KING_MOVES,
    move_king,
    open_line,
    search_kings,
)
from trigon_env.solver.verdicts import numbered_decks

_LARGEST_PIECE = 4096
_ORDERS_TRIED = 4000  # Of an endgame's 40,320; both players are scored on the same ones.


def bounds_table(agent: str, deals: Deals, sizes: Sequence[int], workers: Workers) -> str:
    """The agent is the lower bound, and each further blind choice tightens the upper one."""
    entrant = Entrant.named(agent)
    entrant.load(GAMES["trigon"], 0)
    totals = np.zeros((len(sizes) + 2, 3), np.int64)
    work = partial(_count_wins, entrant, sizes)
    with progress_bar(deals.count, "bounding") as bar:
        for count, sums in workers.map(work, deals.pieces(_LARGEST_PIECE)):
            totals += sums
            bar.update(count)
    names = [*(f"upper, {_blind(choices)}" for choices in range(len(sizes) + 1)), f"lower, {agent}"]
    rows = [
        [
            name,
            f"{wins:,}",
            with_interval(wins / deals.count, wilson(wins, deals.count)),
            points(paired_difference(ahead, behind, deals.count)),
        ]
        for name, (wins, ahead, behind) in zip(names, totals.tolist(), strict=True)
    ]
    rows[-1][-1] = ""
    headers = ["Bound", f"Wins of {deals.count:,}", "Win rate (95%)", "Points over the lower"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def endgames_table(count: int, sizes: Sequence[int]) -> str:
    """The line-up player beside exact values. It must never be significantly below them."""
    exact, estimates = [], []
    for number, (decks, best_won) in enumerate(islice(endgames(), count)):
        orders = np.random.default_rng(number).choice(len(decks), _ORDERS_TRIED, replace=False)
        exact.append(best_won[orders].mean())
        estimates.append([won.mean() for won in _upper_wins(decks[orders], number, sizes)])
    rows = []
    for choices, shares in enumerate(np.transpose(estimates)):
        excess, interval = mean_and_interval((100 * (shares - exact)).tolist())
        over = f"{excess:+.2f} ({interval[0]:+.2f} to {interval[1]:+.2f})"
        rows.append([f"line-up, {_blind(choices)}", f"{shares.mean():.2%}", over])
    rows.append(["best blind play, exact", f"{np.mean(exact):.2%}", ""])
    headers = [f"{count} endgames, {FACE_DOWN} cards face down", "Won", "Points over exact (95%)"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _count_wins(entrant: Entrant, sizes: Sequence[int], deals: Deals) -> tuple[int, Array]:
    """For each player: its wins, those that the agent lacks, and the reverse."""
    rules = GAMES["trigon"]
    lower = play_deals(entrant.load(rules, deals.first), entrant.name, rules, deals).won
    won = np.array([*_upper_wins(deals.decks(), deals.first, sizes), lower])
    return deals.count, np.sum([won, won & ~lower, lower & ~won], axis=2).T


def _upper_wins(decks: Array, seed: int, sizes: Sequence[int]) -> list[Array]:
    seeds = np.random.default_rng(seed).integers(2**63, size=len(decks))
    return [lineup_wins(decks, seeds, sizes[:choices]) for choices in range(len(sizes) + 1)]


def _blind(choices: int) -> str:
    return f"{choices} blind choice{'s' * (choices != 1)}"


MOST_CHOICES = 3  # Each King moves once, and the last has no rival.
LARGEST_LINEUP = ONE_SUIT  # What a counter of votes holds.


def lineup_wins(decks: Array, seeds: Array, sizes: Sequence[int]) -> Array:
    """Whether it wins each deck, making one blind choice for each size and the rest seeing all."""
    won, lineups = np.empty(len(decks), np.bool_), np.array([*sizes, 0], np.int64)
    rules = blank_positions(GAMES["trigon"])
    _play_all(rules, decks[:0], seeds, lineups, won)  # Compiles it.
    # One deal can take minutes, so this thread stays free to hear Ctrl-C.
    with ThreadPoolExecutor(1) as player:
        try:
            playing = player.submit(_play_all, rules, decks, seeds, lineups, won)
            while wait([playing], timeout=0.1).not_done:
                pass
            playing.result()
        finally:
            lineups[:] = 0  # With no line-ups left to play, the kernel is soon done.
    return won


@kernel(entry=True, allocates=True)
def _play_all(positions: Array, decks: Array, seeds: Array, sizes: Array, won: Array) -> None:
    rules = positions[0].rules
    lines = np.empty(MAX_KING_MOVES + 2, LINE)
    worlds = np.empty((len(sizes) + 1, CARDS), np.int8)
    for row in range(len(decks)):
        copy_bytes(worlds[0], decks[row], CARDS)
        open_line(lines[0], rules, worlds[0])
        won[row] = _wins(lines, worlds, rules, sizes, seeds[row])


@kernel()
def _wins(lines: Array, worlds: Array, rules: PackedRules, sizes: Array, seed: int) -> bool:
    """From `lines[0]` on the deck `worlds[0]`. Later rows are room to work in."""
    line, deck = lines[0], worlds[0]
    while count_bits(line.untried_kings) == 1:
        move_king(line, lowest_bit(line.untried_kings), rules, deck)
    kings = line.untried_kings
    winnable = search_kings(lines, 0, rules, deck) == CARDS
    if not winnable or not kings or sizes[0] == 0:
        return winnable

    votes = truth = 0  # Four counters of 13 bits, each where its suit's Ace would be.
    for member in range(sizes[0]):
        stream = random_bits(seed, member)
        copy_bytes(worlds[1], deck, CARDS)
        if member:
            _reshuffle_buried(lines, worlds[1], worlds[-1], stream)
        winners, untried = 0, kings
        while untried:
            king = lowest_bit(untried)
            untried &= untried - 1
            copy_bytes(lines[1], line, LINE_SIZE)
            move_king(lines[1], king, rules, worlds[1])
            if _wins(lines[1:], worlds[1:], rules, sizes[1:], random_bits(stream, king)):
                winners |= 1 << king
        if member == 0:
            truth = winners
            if truth == 0 or truth == kings:  # No vote could change the outcome.
                return truth != 0
        votes += winners >> KING
    return truth >> _most_voted(votes, kings) & 1 != 0


@kernel(inline=True)
def _most_voted(votes: int, kings: int) -> int:
    best, most = 0, -1
    while kings:
        king = lowest_bit(kings)
        kings &= kings - 1
        count = votes >> king - KING & ONE_SUIT
        if count > most:
            best, most = king, count
    return best


@kernel()
def _reshuffle_buried(lines: Array, deck: Array, room: Array, seed: int) -> None:
    count = 0
    for column in range(COLUMNS):
        for index in range(lines[0].buried[column]):
            room[count] = deck[deck_index(column, index)]
            count += 1
    shuffle(room, count, seed)
    for column in range(COLUMNS):
        for index in range(lines[0].buried[column]):
            count -= 1
            deck[deck_index(column, index)] = room[count]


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
    for first in itertools.count(0, _BATCH):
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
