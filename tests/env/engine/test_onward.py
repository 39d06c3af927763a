"""Onward mode is the plain game with its forced moves made, in which no policy idles for ever."""

import random

import numpy as np
import pytest

from tests.env.plain_game import PlainGame
from tests.env.playing import (
    SPREAD,
    legal_names,
    mixes,
    observation_of,
    position,
    random_action,
    random_actions,
    same,
    take_up,
)
from trigon_env import GameRecord, Positions, TrigonEnv, TrigonVectorEnv, observation_views, planes
from trigon_env.engine.state import DRAW


def idle_passes(observation):
    return int(observation_views(observation).redeals)


def drawing(generator, observations, masks):
    return np.where(masks[:, DRAW], DRAW, random_actions(generator, masks))


def rearranging(generator, observations, masks):
    """Move a column card or return one; else draw; else anything."""
    on_the_table = observation_views(observations).cards.reshape(-1, 52) >= 2
    liking = np.zeros(masks.shape)
    liking[:, DRAW], liking[:, 53:] = 1, 2 * np.tile(on_the_table, masks.shape[1] // 52 - 1)
    return ((liking + 1 + generator.random(masks.shape)) * masks).argmax(axis=1)


@pytest.mark.parametrize("name", ["trigon", "trigon_left", "trigon,visibility=known"])
def test_in_trigon_it_is_the_plain_game_with_two_changes(name):
    env, rng = TrigonEnv(name, mode="onward"), random.Random(name)

    def on_offer(game, idle):
        moves = game.legal_moves()
        return moves if idle or moves == ["draw"] else [move for move in moves if move != "draw"]

    def after(game, idle, move):
        return game.after(move), max(idle - (not game.stock), 0) if move == "draw" else 2

    for deal in range(12):
        observation, info = env.reset(options={"deal": deal})
        game, idle, over = PlainGame.deal(env.rules, env.layout()), 2, False
        while True:
            while not game.is_over() and len(moves := on_offer(game, idle)) == 1:
                game, idle = after(game, idle, moves[0])
            assert same(observation[:-1], observation_of(game)[:-1])
            assert idle_passes(observation) == idle
            if game.is_over():
                assert legal_names(env, info["action_mask"]) == ["draw"]
                assert over or env.step(DRAW)[2]
                break
            assert not over and legal_names(env, info["action_mask"]) == moves
            move = "draw" if "draw" in moves and rng.random() < deal / 11 else rng.choice(moves)
            game, idle = after(game, idle, move)
            observation, _, over, _, info = env.step(env.parse_action(move))


@pytest.mark.parametrize("name", SPREAD)
def test_its_moves_are_plain_ones_and_it_withholds_no_progress(name):
    env, rng = TrigonEnv(name, mode="onward"), random.Random(name)
    _, info = env.reset(seed=1)
    game, made, over = PlainGame.deal(env.rules, env.layout()), 0, False
    for _ in range(60):
        for move in env.moves()[made:]:
            assert move in game.legal_moves()
            game, made = game.after(move), made + 1
        assert same(env.in_play.observations()[0, :-1], observation_of(game)[:-1])
        if over:
            assert game.is_won() or game.is_stuck() is not False
            break
        offered, plain = set(legal_names(env, info["action_mask"])), set(game.legal_moves())
        turning = {move for move in plain if game.after(move).face_down < game.face_down}
        from_waste = set(game.moves_of(game.waste[-1])) if game.waste else set()
        assert len(offered) > 1 and turning | from_waste <= offered <= plain
        *_, over, _, info = env.step(random_action(rng, info["action_mask"]))
    assert len(GameRecord.from_env(env).moves) >= made


@pytest.mark.parametrize("policy", [drawing, rearranging])
@pytest.mark.parametrize("returns", [False, True])
def test_every_game_ends_and_no_position_comes_twice(policy, returns):
    builds = ["colour", "other_suit", "any"] + ["suit"] * (not returns)
    games = mixes(builds, passes=(None, 3), returns=returns)
    envs = TrigonVectorEnv(len(games), games, mode="onward", actions="shared", illegal="raise")
    observations, info = envs.reset(options={"deal": range(len(games))})
    generator, playing, seen = np.random.default_rng(0), np.ones(len(games), np.bool_), set()
    while playing.any():
        shown = {(row, observations[row].tobytes()) for row in np.flatnonzero(playing)}
        assert seen.isdisjoint(shown)
        seen |= shown
        actions = policy(generator, observations, info["action_mask"])
        observations, _, terminated, truncated, info = envs.step(actions)
        assert not truncated.any()
        playing &= ~terminated


def test_idle_passes_run_out_and_a_move_for_good_gives_them_back():
    game = position("trigon", ["KH", "KS", "KC QD / QS"], "QH KD JH")
    env = TrigonEnv(mode="onward")
    env.reset(seed=0)
    full = TrigonEnv()
    take_up(full, game)
    observation, info = env.reset(options={"positions": full.positions()})
    counts = []
    while info["action_mask"][DRAW]:
        counts.append(idle_passes(observation))
        observation, *_, info = env.step(DRAW)
    assert counts == [2] * 4 + [1] * 4
    assert legal_names(env, info["action_mask"]) == ["QS>F", "QS>KS"]
    assert idle_passes(env.step(env.parse_action("QS>KS"))[0]) == 2


@pytest.mark.parametrize("name", SPREAD)
def test_the_mask_and_the_ending_owe_nothing_to_unseen_cards(name):
    envs, generator = TrigonVectorEnv(12, name, mode="onward"), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    for step in range(40):
        shown = planes(observations, name) if step % 8 == 0 else observations
        twins = Positions.from_observations(shown, name, "onward", seed=step)
        assert same(twins.observations("compact"), observations)
        assert same((twins.masks(), twins.over()), (info["action_mask"], envs.positions().over()))
        assert envs.single_observation_space.contains(observations[0])
        observations, *_, info = envs.step(drawing(generator, observations, twins.masks()))


@pytest.mark.parametrize("name", ["trigon", "trigon_left"])
def test_in_trigon_a_best_player_loses_nothing(name):
    envs = TrigonVectorEnv(100, name, mode="onward", winnable_only=True)
    envs.reset(seed=0)
    batch = envs.positions()
    while not batch.over().all():
        keeps_the_win = batch.solve_moves() == 1
        liking = 2 * keeps_the_win
        liking[:, DRAW] -= keeps_the_win[:, DRAW]  # To draw for no reason would waste idle passes.
        batch.step(liking.argmax(axis=1))
    assert (batch.foundation() == 52).all()
