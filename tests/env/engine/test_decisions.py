"""Decisions mode against the plain game: what the environment plays, and what it offers."""

import random

import numpy as np
import pytest

from tests.env.plain_game import PlainGame
from tests.env.playing import SPREAD, legal_names, observation_of, play_randomly, random_action
from trigon_env import GAMES, TrigonEnv, deal_layout


def choices(game):
    return game.legal_moves() if game.rules.passes else game.moves_by_drawing()


def make(game, move, plain_moves):
    """Make a choice, whose draws and move must be the next of the environment's plain moves."""
    while move not in game.legal_moves():
        assert plain_moves.pop(0) == "draw"
        assert game.can_draw()
        game = game.after("draw")
    assert plain_moves.pop(0) == move
    return game.after(move)


def make_automatic_moves(game, plain_moves):
    while plain_moves:
        assert not game.is_over()
        draws_are_implied = game.rules.passes is None
        move = next(move for move in plain_moves if move != "draw" or not draws_are_implied)
        offered = choices(game)
        assert offered == [move] or (move in offered and game.is_safe(move))
        game = make(game, move, plain_moves)
    return game


def follow(env, deal, rng, steps):
    observation, info = env.reset(options={"deal": deal})
    game, new_moves = PlainGame.deal(env.rules, deal_layout(deal)), env.moves()
    while game.unseen_stock and game.rules.passes is None:
        game = make(game, "draw", new_moves)
    game = make_automatic_moves(game, new_moves)
    paid, terminated = 0, False
    for _ in range(steps):
        assert np.array_equal(observation, observation_of(game))
        offered = legal_names(env, info["action_mask"])
        if terminated or game.is_over():
            assert offered == ["draw"]
        else:
            assert offered == choices(game)
            assert len(offered) > 1
            assert not any(map(game.is_safe, offered))
        if terminated:
            return
        action, moves_before = random_action(rng, info["action_mask"]), len(env.moves())
        observation, reward, terminated, _, info = env.step(action)
        new_moves = env.moves()[moves_before:]
        if not game.is_over():
            game = make_automatic_moves(make(game, env.action_name(action), new_moves), new_moves)
        assert not new_moves
        assert game.is_over() in (terminated, None)
        assert info["is_success"] == game.is_won()
        assert reward == (len(game.banked) - paid) / 52
        paid = len(game.banked)


@pytest.mark.parametrize("name", SPREAD)
def test_only_safe_and_only_moves_are_made_and_all_others_offered(name):
    env, rng = TrigonEnv(name, mode="decisions"), random.Random(name)
    for deal in range(6 if env.rules.trigon_like else 2):
        follow(env, deal, rng, 50)


@pytest.mark.parametrize("reward", ["foundation", "win"])
@pytest.mark.parametrize("name", GAMES)
def test_the_same_moves_earn_the_same_return_in_full_mode(name, reward):
    decisions = TrigonEnv(name, mode="decisions", reward=reward)
    full = TrigonEnv(name, reward=reward, illegal="raise")
    rng = random.Random(name)
    for deal in range(25):
        decisions.reset(options={"deal": deal})
        full.reset(options={"deal": deal})
        steps = list(play_randomly(decisions, rng, 150))
        plain_steps = [full.step(full.parse_action(move)) for move in decisions.moves()]
        total, last_info = sum(step[1] for step in steps), steps[-1][4]
        assert total == pytest.approx(sum(step[1] for step in plain_steps))
        assert total == pytest.approx(
            float(last_info["is_success"]) if reward == "win" else last_info["foundation"] / 52
        )
        if plain_steps:
            assert np.array_equal(plain_steps[-1][0], steps[-1][0])
            assert plain_steps[-1][2] == steps[-1][2]


def test_a_deal_with_no_choice_is_ended_and_paid_by_the_first_legal_step():
    env = TrigonEnv(mode="decisions")
    infos = (env.reset(options={"deal": deal})[1] for deal in range(100))
    info = next(info for info in infos if info["action_mask"][0] and info["foundation"])
    assert legal_names(env, info["action_mask"]) == ["draw"]
    assert not info["is_success"]
    assert env.step(1)[1:3] == (0, False)
    assert env.step(0)[1:3] == (info["foundation"] / 52, True)
