"""A game is declared stuck exactly when the plain search finds no progress."""

import json
import random

import numpy as np
import pytest

from tests.env.plain_game import PACK
from tests.env.playing import (
    BUILDS,
    TABLES,
    legal_names,
    plain_game_of,
    play_randomly,
    position,
    positions_of,
    random_actions,
)
from tests.processes import SAMPLES
from trigon_env import Rules, TrigonEnv, TrigonVectorEnv, observation_views
from trigon_env.engine.advances import can_progress_at_once
from trigon_env.engine.endings import is_over
from trigon_env.engine.legal import reachable_stock
from trigon_env.engine.ways import way_to_progress
from trigon_env.jit.compiler import kernel
from trigon_env.notation import action_name
from trigon_env.observations.compact import positions_from


@kernel(entry=True)
def find_close_calls(positions, found):
    for row in range(len(positions)):
        position = positions[row]
        blocked = not can_progress_at_once(position, reachable_stock(position), 0)
        found[row] = blocked and not position.unseen_stock and position.stock_size > 0


@kernel(entry=True)
def is_ended(positions):
    return is_over(positions[0])


@kernel(entry=True)
def first_move_forward(positions):
    return way_to_progress(positions[0], reachable_stock(positions[0]))


def close_calls(rules, count, seed=0):
    """Stuck games, then others in which no single move makes progress: `count` of each."""
    env, generator = TrigonVectorEnv(20 * count, rules), np.random.default_rng(seed)
    _, info = env.reset(seed=seed)
    found, ended = np.zeros((2, env.num_envs), np.bool_)
    stuck, going_on = [], []
    for _ in range(60):
        just_dealt = ended  # Such a game goes on for one step even if it is stuck.
        observations, _, ended, _, info = env.step(random_actions(generator, info["action_mask"]))
        find_close_calls(positions_from(observations, rules), found)
        stuck.extend(observations[found & ended])
        going_on.extend(observations[found & ~ended & ~just_dealt])
    return [
        [plain_game_of(rows[row], rules) for row in generator.permutation(len(rows))[:count]]
        for rows in (stuck, going_on)
    ]


def leads_to_progress(game):
    """Whether the engine's way forward, asked for anew at each move, is one in the plain game."""
    for _ in range(30):
        move = action_name(game.rules, first_move_forward(positions_of(game)))
        assert move in game.legal_moves()
        game = game.after(move)
        if game.is_stuck(budget=0) is False:
            return True
    return False


@pytest.mark.parametrize("table", TABLES, ids=["hidden", "open", "filled"])
@pytest.mark.parametrize("build", BUILDS)
def test_positions_in_which_no_single_move_makes_progress(build, table):
    for spaces in ("king", "any"):
        rules = Rules(build=build, spaces=spaces, draw=6, passes=1, **table)
        stuck, going_on = close_calls(rules, 15)
        verdicts = [game.is_stuck(budget=60) for game in stuck]
        assert True in verdicts
        assert False not in verdicts
        assert all(map(leads_to_progress, going_on))


def test_a_card_that_can_only_shuttle_does_not_keep_a_game_going():
    game = position("klondike", ["QH JS", "JD / QD", "", "", "", "", "KS KH KD JH TS / QS"])
    assert game.legal_moves() == ["JS>QD"]
    assert is_ended(positions_of(game))


def test_a_shuttle_that_frees_a_card_for_the_foundation_does():
    game = position("klondike", ["QH JS", "JD / QD", "", "", "", "", "KS KH KD TS / QS"])
    assert game.legal_moves() == ["JS>QD"]
    assert not is_ended(positions_of(game))


def test_a_deal_that_is_stuck_as_dealt_shows_its_mask_until_the_first_step():
    tops = ["3C", "3D", "3H", "3S", "5C", "5D", "5H"]
    needed = ["AC", "AD", "AH", "AS", "2C", "2D", "2H", "2S", "4C", "4D", "4H"]
    others = [card for card in PACK if card not in tops + needed]
    buried = iter(needed + others[:10])
    columns = [[*(next(buried) for _ in range(count)), top] for count, top in enumerate(tops)]
    env = TrigonEnv("trigon,visibility=open")
    _, info = env.reset(options={"layout": {"columns": columns, "stock": others[10:]}})
    assert legal_names(env, info["action_mask"]) == ["draw"]
    observation, _, terminated, _, _ = env.step(0)
    assert terminated
    assert np.array_equal(observation_views(observation).waste_size, 1)


MANY_ARRANGEMENTS = json.loads((SAMPLES / "many-arrangements.json").read_text())


@pytest.mark.parametrize("mode", ["full", "useful"])
def test_games_among_very_many_arrangements_go_on_or_end(mode):
    """High cards in the columns and low ones in the stock make the longest searches."""
    env, rng = TrigonEnv("saratoga,build=other_suit,draw=24", mode=mode), random.Random(0)
    table = [card for column in MANY_ARRANGEMENTS["columns"] for card in column]
    stock, endings = MANY_ARRANGEMENTS["stock"][::-1], set()
    for _ in range(40):
        cards = iter(rng.sample(table, len(table)))
        columns = [[next(cards) for _ in range(height)] for height in range(1, 8)]
        env.reset(options={"layout": {"columns": columns, "stock": stock}})
        endings.add(list(play_randomly(env, rng, 10))[-1][2])
    assert endings == {True, False}


def test_a_stuck_game_with_millions_of_arrangements_ends_at_once():
    env = TrigonEnv("saratoga,build=other_suit")
    env.reset(options={"layout": MANY_ARRANGEMENTS})
    assert env.step(0)[2]
