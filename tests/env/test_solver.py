"""The solvers: their wins replay, their losses are real, and their budget holds."""

import random

import gymnasium as gym
import numpy as np
import pytest

from tests.env import unpruned
from tests.env.plain_game import PlainGame
from tests.env.playing import BUILDS, SPREAD, endgame, mixes, play_randomly, positions_of, take_up
from trigon_env import GAMES, TrigonEnv, deal_layout, solve
from trigon_env.history import opening_position
from trigon_env.rules import get_rules
from trigon_env.solver.verdicts import VERDICTS, numbered_decks, solve_decks, solve_position

TRIGON_LIKE = ("trigon", "trigon_left", "trigon,visibility=open")
HOPELESS = ("klondike,draw=24,passes=3", "trigon_left,draw=5,passes=3")  # Too few wins to find.


def wins(game, moves):
    for move in moves:
        assert move in game.legal_moves()
        game = game.after(move)
    return game.is_won()


@pytest.mark.parametrize("name", [name for name in SPREAD if name not in HOPELESS])
def test_every_solution_replays_to_a_win_through_the_environment(name):
    env = gym.make("Trigon-v0", game=name, illegal="raise", reward="win")
    won = 0
    for deal in range(300):
        solution = solve(deal_layout(deal), name, budget=5_000)
        if solution.verdict != "won":
            assert solution.moves == []
            continue
        env.reset(options={"deal": deal})
        steps = [env.step(env.unwrapped.parse_action(move)) for move in solution.moves]
        assert steps[-1][1:4] == (1, True, False)
        won += 1
        if won == 10:
            break
    assert won


@pytest.mark.parametrize("name", GAMES)
def test_a_solution_wins_the_plain_game(name):
    layouts = map(deal_layout, range(100))
    solved = ((layout, solve(layout, name, budget=5_000)) for layout in layouts)
    layout, solution = next(pair for pair in solved if pair[1].verdict == "won")
    assert wins(PlainGame.deal(GAMES[name], layout), solution.moves)


@pytest.mark.parametrize("name", TRIGON_LIKE)
def test_the_king_shortcut_banks_as_many_cards_as_an_unpruned_search(name):
    rules, decks = get_rules(name), numbered_decks(0, 150)
    _, banked = solve_decks(rules, decks)
    expected = [unpruned.most_bankable(opening_position(rules, deck), 10_000) for deck in decks]
    pairs = [pair for pair in zip(banked.tolist(), expected, strict=True) if pair[1] is not None]
    assert len(pairs) > 50
    assert all(found == most for found, most in pairs)


@pytest.mark.parametrize("name", TRIGON_LIKE)
def test_the_two_solvers_agree(name):
    verdicts, _ = solve_decks(get_rules(name), numbered_decks(0, 500))
    expected = [solve(deal_layout(deal), name).verdict for deal in range(500)]
    assert [VERDICTS[verdict] for verdict in verdicts] == expected


@pytest.mark.parametrize(
    ("build", "draws"),
    [("suit", (1, 3)), ("colour", (1, 3)), ("other_suit", (3, 8)), ("any", (5, 9))],
)
def test_no_pruning_loses_a_win(build, draws):
    """The freer the building, the scarcer the stock must be for an endgame to be lost."""
    rng, confirmed = random.Random(build), 0
    for rules in mixes(builds=[build], draws=draws):
        for _ in range(40):
            positions = positions_of(endgame(rules, rng, rng.randint(12, 40)))
            # A win needs no second opinion: its moves are checked as they are spelled out.
            if solve_position(rules, positions, 4_000).verdict == "lost":
                most = unpruned.most_bankable(positions, 5_000)
                assert most != 52, rules
                confirmed += most is not None
    assert confirmed > 10


@pytest.mark.parametrize("build", BUILDS)
def test_no_move_leads_from_a_lost_position_to_a_won_one(build):
    """A pruning that loses a win shows this way too, in positions too large to search unpruned."""
    rng, turning_points = random.Random(build), 0
    for rules in mixes(builds=[build]):
        env = TrigonEnv(rules)
        for _ in range(4):
            take_up(env, endgame(rules, rng, 44))
            verdicts = [solve_position(rules, env._positions(), 300).verdict]
            for _ in play_randomly(env, rng, 25 if verdicts == ["won"] else 0):
                verdicts.append(solve_position(rules, env._positions(), 300).verdict)
            if "lost" in verdicts[1:]:
                assert "won" not in verdicts[verdicts.index("lost") :], rules
                turning_points += 1
    assert turning_points


def test_the_unpruned_search_agrees_with_the_plain_game():
    rng, results = random.Random(0), set()
    for rules in mixes(spaces=["king"], draws=[3], passes=[None, 1]):
        for _ in range(3):
            game = endgame(rules, rng, 12)
            if (most := game.most_bankable(budget=300)) is not None:
                assert unpruned.most_bankable(positions_of(game), 50_000) == most
                results.add(most)
    assert min(results) < max(results) == 52


@pytest.mark.parametrize(
    ("name", "winnable", "mean"), [("trigon", 0.1596, 16.20), ("trigon_left", 0.3158, 21.12)]
)
def test_the_census_matches_independent_figures(name, winnable, mean):
    verdicts, banked = solve_decks(GAMES[name], numbered_decks(0, 200_000))
    # Each tolerance is about four standard errors.
    assert np.mean(verdicts == VERDICTS.index("won")) == pytest.approx(winnable, abs=0.004)
    assert banked.mean() == pytest.approx(mean, abs=0.18)
    if name == "trigon":
        assert np.mean(banked == 0) == pytest.approx(0.0122, abs=0.001)


@pytest.mark.parametrize("name", ["trigon", "trigon_left", "klondike_draw3"])
def test_a_small_budget_gives_unknown_and_never_a_guess(name):
    verdicts = set()
    for deal in range(25):
        best = solve(deal_layout(deal), name, budget=50_000)
        for budget in (1, 30, 400, 401, 2_000):
            solution = solve(deal_layout(deal), name, budget=budget)
            verdicts.add(solution.verdict)
            if solution.verdict == "unknown":
                assert (solution.positions, solution.moves) == (budget, [])
            else:
                assert solution.verdict == best.verdict
                assert solution.positions <= budget
    assert verdicts == set(VERDICTS)


def test_many_decks_get_the_verdicts_of_single_ones():
    verdicts, _ = solve_decks(GAMES["klondike_draw3"], numbered_decks(7, 40), 1_000)
    expected = [
        solve(deal_layout(7 + n), "klondike_draw3", budget=1_000).verdict for n in range(40)
    ]
    assert [VERDICTS[verdict] for verdict in verdicts] == expected
    assert set(expected) == set(VERDICTS)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"budget": 0}, "budget must be from 1"),
        ({"budget": 2**64}, "budget must be from 1"),
        ({"budget": 1e6}, "budget must be a whole number"),
        ({"game": "klondyke"}, "did you mean 'klondike'"),
        ({"layout": 7}, "a layout must be a mapping"),
        ({"layout": deal_layout(0) | {"stock": []}}, "the stock has 0 cards"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        solve(**{"layout": deal_layout(0)} | arguments)
