"""The solvers: their wins replay, their losses are real, and their budget holds."""

import random
import signal
import time

import gymnasium as gym
import numpy as np
import pytest

from tests.env import unpruned
from tests.env.plain_game import PlainGame
from tests.env.playing import SPREAD, endgame, mixes, play_randomly, positions_of, same
from trigon_env import GAMES, GameRecord, Solution, TrigonEnv, deal_layout, solve
from trigon_env.formats.plain_moves import opening_position, plain_moves
from trigon_env.rules import get_rules
from trigon_env.solver import batch
from trigon_env.solver.verdicts import (
    VERDICTS,
    WON,
    numbered_decks,
    opening_positions,
    solve_decks,
    solve_positions,
    winning_lines,
)
from trigon_env.solving import position_after

TRIGON_LIKE = ("trigon", "trigon_left", "trigon,visibility=open")
HOPELESS = ("klondike,draw=24,passes=3", "trigon_left,draw=5,passes=3")  # Too few wins to find.
HARD_GAME, HARD_DEAL = "klondike_draw3,returns=true", 2**40 + 557  # Open after 12 million.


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
    verdicts, _ = solve_decks(GAMES["klondike_draw3"], numbered_decks(7, 40), 150)
    expected = [solve(deal_layout(7 + n), "klondike_draw3", budget=150).verdict for n in range(40)]
    assert [VERDICTS[verdict] for verdict in verdicts] == expected
    assert set(expected) == set(VERDICTS)


@pytest.mark.parametrize("name", ["trigon", "chinaman", "klondike_draw3,returns=true"])
def test_positions_from_any_point_get_their_verdicts_and_lines(name):
    rules, rng, records = get_rules(name), random.Random(0), []
    env = TrigonEnv(rules)
    for deal in range(30):
        env.reset(options={"deal": deal})
        list(play_randomly(env, rng, 2 * deal))
        records.append(GameRecord.from_env(env))
    positions = np.concatenate([*map(position_after, records)])
    verdicts, lines = winning_lines(rules, positions, 5_000)
    assert np.array_equal(verdicts[::-2], solve_positions(rules, positions[::-2], 5_000))
    assert 0 < np.sum(verdicts == WON) < len(records)
    for row, record in enumerate(records):
        solution = solve(record, budget=5_000)
        assert solution.verdict == VERDICTS[verdicts[row]]
        assert solution.moves == plain_moves(rules, positions[row : row + 1], lines[row])
        whole_game = [*record.moves, *solution.moves]
        assert wins(PlainGame.deal(rules, record.layout), whole_game) == (verdicts[row] == WON)


def test_a_record_keeps_its_rules_and_may_be_won_already():
    moves = solve(deal_layout(1), "klondike").moves
    record = GameRecord(GAMES["klondike"], deal_layout(1), moves)
    assert solve(record) == solve(record, "klondike") == Solution("won", [], 0)
    with pytest.raises(ValueError, match="a game of klondike, not of trigon"):
        solve(record, "trigon")


def test_pauses_change_nothing(monkeypatch):
    positions = opening_positions(GAMES["klondike_draw3"], numbered_decks(0, 60))
    expected = batch.search_positions(positions, 30_000, with_lines=True)
    assert expected.visited.max() > 20_000  # So the table grows too.
    monkeypatch.setattr(batch, "POSITIONS_BETWEEN_PAUSES", 97)
    assert same(batch.search_positions(positions, 30_000, with_lines=True), expected)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of CPU time")
@pytest.mark.parametrize(
    "long_solve",
    [
        lambda: solve(deal_layout(HARD_DEAL), HARD_GAME, budget=10**15),
        lambda: solve_decks(GAMES["thumb_and_pouch"], numbered_decks(0, 500_000), 100),
        lambda: solve_decks(GAMES["trigon"], np.broadcast_to(numbered_decks(0, 1), (10**8, 52))),
    ],
    ids=["one deep search", "many short ones", "the King search"],
)
def test_a_long_solve_hears_a_signal(long_solve):
    # Compiles what is needed. Decks that are broadcast have a type of their own.
    solve_decks(GAMES["klondike"], numbered_decks(0, 30))
    solve_decks(GAMES["trigon"], np.broadcast_to(numbered_decks(0, 1), (30, 52)))
    solve(deal_layout(HARD_DEAL), HARD_GAME, budget=100)
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    started = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            long_solve()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
    assert time.process_time() - started < 2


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
