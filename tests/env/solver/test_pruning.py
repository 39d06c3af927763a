"""Each of the search's prunings, against a search that skips nothing."""

import itertools
import random
from functools import cache

import numpy as np
import pytest

from tests.env import unpruned
from tests.env.plain_game import PACK, fits
from tests.env.playing import BUILDS, endgame, mixes, position, positions_of
from tests.env.solver.near_misses import children, near_misses
from trigon_env import Rules
from trigon_env.jit.compiler import kernel
from trigon_env.rules import blank_positions, get_rules
from trigon_env.solver.dead_ends import is_dead_end
from trigon_env.solver.moves import FRAME
from trigon_env.solver.outline import put_at_hand, read_position
from trigon_env.solver.places import count_places
from trigon_env.solver.search import LOST, MAX_DEPTH, SEARCH, WON, begin, go_on
from trigon_env.solver.transpositions import ENTRY, FIRST_SIZE, enter
from trigon_env.solver.verdicts import solve_positions
from trigon_env.solving import solve_position

# For each pruning, mixes in which it does much of the work.
WHERE_IT_ACTS = {
    "counting places": (
        "chinaman,draw=8",
        "klondike,build=any,draw=9",
        "saratoga,spaces=any,passes=1",
    ),
    "banking settled cards": ("klondike_draw3", "saratoga,passes=2", "klondike,draw=5"),
    "settled cards with returns": ("klondike_draw3,returns=true", "chinaman,returns=true,draw=8"),
    "banking from the waste": ("klondike,passes=1", "trigon,passes=1", "trigon,passes=2"),
    "building in suit": ("trigon", "trigon,draw=3", "trigon,spaces=any,draw=2"),
    "chains from the reserve": ("klondike", "klondike,visibility=open", "klondike,returns=true"),
    "chains of returns": ("saratoga,returns=true,passes=1", "klondike,returns=true,passes=1"),
    "emptying a column last": ("klondike,draw=4", "chinaman,passes=1", "trigon,draw=2"),
    "draws sharing an entry": ("klondike,draw=2", "klondike,draw=6", "saratoga"),
    "fewer redeals": ("klondike,draw=3,passes=2", "klondike,draw=5,passes=3", "trigon,passes=3"),
    "refills": ("trigon_left", "trigon_left,draw=3", "klondike_draw3,fill_from_right=true"),
}


@cache
def tight_positions(rules, games, steps):
    """Won positions with little to spare, and lost ones a move away from won ones."""
    rng = random.Random(rules.name)
    starts = [positions_of(endgame(rules, rng, rng.randint(16, 40))) for _ in range(games)]
    return near_misses(rules, np.concatenate(starts), steps, 1_000, np.random.default_rng(0))


def confirmed_losses(rules, lost):
    """How many of the first losses the unpruned search could confirm. It may refute none."""
    after, _ = children(rules, lost)
    # This reaches positions too large to search unpruned, since every win is replayed.
    assert WON not in solve_positions(rules, after, 1_000), rules
    most = [unpruned.most_bankable(lost[row : row + 1], 2_000) for row in range(len(lost))[:30]]
    assert 52 not in most, rules
    return len(most) - most.count(None)


@pytest.mark.parametrize("pruning", WHERE_IT_ACTS)
def test_a_pruning_loses_no_win(pruning):
    games = map(get_rules, WHERE_IT_ACTS[pruning])
    assert sum(confirmed_losses(rules, tight_positions(rules, 60, 40)[1]) for rules in games) >= 5


@pytest.mark.parametrize(
    ("build", "returns"), [("suit", False), *itertools.product(BUILDS[1:], (False, True))]
)
def test_the_prunings_lose_no_win_together(build, returns):
    """The freer the building, the scarcer the stock must be for an endgame to be lost."""
    draws = (1, 3) if build in ("suit", "colour") else (5, 9)
    games = mixes(builds=[build], draws=draws, returns=returns)
    starts = 30 if build == "any" and returns else 6
    assert (
        sum(confirmed_losses(rules, tight_positions(rules, starts, 25)[1]) for rules in games) >= 10
    )


@pytest.mark.parametrize("name", ["klondike_draw3", "chinaman", "klondike,passes=1,returns=true"])
def test_a_dead_end_is_lost(name):
    won, lost = tight_positions(get_rules(name), 60, 40)
    searches, table = np.zeros(1, SEARCH), np.zeros(FIRST_SIZE, ENTRY)
    assert not any(_is_dead_end(searches, table, won, row) for row in range(len(won)))
    dead = [_is_dead_end(searches, table, lost, row) for row in range(len(lost))]
    assert confirmed_losses(get_rules(name), lost[dead]) >= 3


@pytest.mark.parametrize("name", ["klondike_draw3", "chinaman,draw=8", "klondike,passes=1"])
def test_an_easier_game_loses_no_win(name):
    won, _ = tight_positions(get_rules(name), 60, 40)
    searches, frames = np.zeros(1, SEARCH), np.empty(MAX_DEPTH, FRAME)
    searches["budget"], table = 1_000, np.zeros(FIRST_SIZE, ENTRY)
    verdicts = {
        _solve_easier(searches, frames, table, won, row, kept)
        for row, kept in itertools.product(range(len(won)), range(13))
    }
    assert WON in verdicts
    assert LOST not in verdicts


@pytest.mark.parametrize("name", ["klondike,draw=4", "klondike_draw3,passes=2", "trigon,passes=2"])
def test_the_table_takes_no_won_position_for_a_lost_one_with_other_draws(name):
    rules, skipped, mixed = get_rules(name), 0, 0
    searches, table = np.zeros(1, SEARCH), np.zeros(FIRST_SIZE, ENTRY)
    for start in np.concatenate(tight_positions(rules, 60, 40))[:120]:
        draws = [*itertools.product(range(rules.passes or 1), range(start["stock_size"] + 1))]
        positions = np.array([start] * len(draws))
        positions["redeals"], positions["waste_size"] = np.transpose(draws)
        verdicts = solve_positions(rules, positions, 1_000)
        lost, won = positions[verdicts == LOST][::-1], positions[verdicts == WON]
        if len(lost) and len(won):
            assert unpruned.most_bankable(lost, 2_000) != 52
            for row in range(len(won)):
                new = _enter_all(searches, table, np.concatenate([lost, won[row : row + 1]]))
                assert new >> len(lost) & 1
            skipped += len(lost) + 1 - new.bit_count()
            mixed += 1
    assert mixed >= 3
    assert skipped


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("spaces", ["king", "any"])
def test_counting_finds_the_places_that_some_arrangement_has(build, spaces):
    rules = Rules(build=build, spaces=spaces)
    sevens, eights = ([card for card in PACK if card[0] == rank] for rank in "78")

    def subsets(cards):
        return [{*some} for size in range(5) for some in itertools.combinations(cards, size)]

    def can_lie(cards, places, free_columns):
        return any(
            all(
                fits(rules, card, place) for card, place in zip(cards, chosen, strict=True) if place
            )
            for chosen in itertools.permutations([*places, *[""] * free_columns], len(cards))
        )

    def bits(cards):
        return sum(1 << PACK.index(card) for card in cards)

    for loose, places, free in itertools.product(subsets(sevens), subsets(eights), (0, 1, 2)):
        usable = free * (spaces == "any")
        if can_lie(loose, places, usable):
            counted = _count_places(blank_positions(rules), bits(loose), bits(loose | places), free)
            for card in {*sevens} - loose:
                assert bool(counted[0] & bits([card])) == can_lie(loose | {card}, places, usable)
            for card in places:
                assert bool(counted[1] & bits([card])) == can_lie(loose, places - {card}, usable)


def test_with_returns_a_card_is_kept_to_carry_one_that_comes_back():
    """Both black sevens are banked, yet 8H is needed: a seven returns to it, to take 6D."""
    columns = ["/ KH", "9H / 8H", "TS TC / KC", "8S 8C 5D / 6D", "9S 9C 8D 7D / KD", "TH TD / KS"]
    stock = "9D JC JD JH JS QC QD QH QS"
    for name, verdict in [("klondike", "lost"), ("klondike,returns=true", "won")]:
        positions = positions_of(position(name, columns, stock))
        assert solve_position(get_rules(name), positions).verdict == verdict


@kernel(entry=True)
def _count_places(positions, loose, shown, free_columns):
    return count_places(positions[0].rules, loose, shown, free_columns)


@kernel(entry=True)
def _is_dead_end(searches, table, positions, row):
    begin(searches[0], table, positions[row])
    return is_dead_end(searches[0].dealt, searches[0].root)


@kernel(entry=True)
def _enter_all(searches, table, positions):
    """A bit for each position that is new to the table."""
    search, new = searches[0], 0
    begin(search, table, positions[0])
    for row, each in enumerate(positions):
        read_position(search.dealt, search.root, each)
        new |= (enter(table, search.usage, 1, search.dealt, search.root) != 0) << row
    return new


@kernel(entry=True)
def _solve_easier(searches, frames, table, positions, row, kept):
    search = searches[0]
    begin(search, table, positions[row])
    put_at_hand(search.root, kept)
    search.patience = search.budget + 1
    return go_on(search, frames, table)
