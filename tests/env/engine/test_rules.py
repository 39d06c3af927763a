"""Full mode against the plain game: legal moves, observations, rewards and endings."""

import random

import numpy as np
import pytest

from tests.env.plain_game import PlainGame
from tests.env.playing import (
    SPREAD,
    endgame,
    legal_names,
    mixes,
    observation_of,
    position,
    random_action,
    take_up,
)
from trigon_env import TrigonEnv, deal_layout


def follow(env, game, shown, rng, steps):
    """Play at random in both, comparing every step. Returns the plain game's last position."""
    observation, info = shown
    for _ in range(steps):
        assert np.array_equal(observation, observation_of(game))
        assert legal_names(env, info["action_mask"]) == game.legal_moves()
        action = random_action(rng, info["action_mask"])
        before, game = game, game.after(env.action_name(action))
        observation, reward, terminated, _, info = env.step(action)
        assert reward == (len(game.banked) - len(before.banked)) / 52
        assert info["foundation"] == len(game.banked)
        assert info["is_success"] == game.is_won()
        assert game.is_over() in (terminated, None)
        if terminated:
            assert np.array_equal(observation, observation_of(game))
            assert legal_names(env, info["action_mask"]) == ["draw"]
            break
    return game


@pytest.mark.parametrize("name", SPREAD)
def test_games_from_the_deal(name):
    env, rng = TrigonEnv(name), random.Random(name)
    for deal in range(3):
        game = PlainGame.deal(env.rules, deal_layout(deal))
        follow(env, game, env.reset(options={"deal": deal}), rng, 200)


@pytest.mark.parametrize("build", ["suit", "colour", "other_suit", "any"])
def test_endgames_under_every_kind_of_rule(build):
    rng, last = random.Random(build), []
    for rules in mixes(builds=[build]):
        env = TrigonEnv(rules)
        for cards_left in (6, 20):
            game = endgame(rules, rng, cards_left)
            if game.is_over() is False:
                shown = take_up(env, game)
                last.append(follow(env, game, shown, rng, 40))
    assert any(game.is_won() for game in last)


@pytest.mark.parametrize(
    ("name", "columns", "move", "legal"),
    [
        ("klondike", ["KS QH JS", "KC QD", "KD QS", "KH QC"], "JS>QD", True),
        ("trigon", ["KS", "QH / KH"], "KS>_", False),
        ("trigon", ["KS", "QH / KH"], "KH>_", True),
        ("trigon_left", ["KS", "KD", "QH / KH"], "KS>_", True),
        ("trigon_left", ["KD", "QH / KH", "KS"], "KS>_", False),
        ("thumb_and_pouch", ["KS", "KH / QH"], "QH>_", True),
        ("saratoga", ["KC", "KS", "KH QH JS", "QS"], "QH>KC", True),
        ("saratoga", ["KC", "KS", "KH QH QS"], "QH>KC", False),
    ],
)
def test_single_moves(name, columns, move, legal):
    env = TrigonEnv(name)
    _, info = take_up(env, position(name, columns))
    assert (move in legal_names(env, info["action_mask"])) == legal


def test_a_refill_passes_along_the_row_until_it_turns_a_card():
    game = position("trigon_left", ["KS", "KD QD", "JH / KH", "QH"])
    env = TrigonEnv(game.rules)
    take_up(env, game)
    observation = env.step(env.parse_action("KS>F"))[0]
    expected = position("trigon_left", ["KD QD", "KH", "JH", "QH"])
    assert np.array_equal(observation, observation_of(expected))
