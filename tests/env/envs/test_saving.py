"""Going back to a position: by saved bytes, by deepcopy and by pickle."""

import copy
import pickle
import random
import zlib
from collections import Counter

import gymnasium as gym
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import given
from hypothesis import strategies as st

from tests.env.playing import IDS, MODES, play_randomly, play_together, same
from trigon_env import GAMES, TrigonEnv, observation_views
from trigon_env.rules import get_rules

COPIERS = {"deepcopy": copy.deepcopy, "pickle": lambda env: pickle.loads(pickle.dumps(env))}


def under_way(name="klondike", mode="full", steps=10):
    env = TrigonEnv(name, mode=mode)
    env.reset(seed=0)
    list(play_randomly(env, random.Random(0), steps))
    return env


def rest_of_game(env):
    return list(play_randomly(env, random.Random(1), 40))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", GAMES)
def test_a_saved_position_goes_on_the_same_way_in_any_environment(name, mode):
    env, other = TrigonEnv(name, mode=mode), TrigonEnv(name, mode=mode)
    for deal in range(4):
        shown = env.reset(options={"deal": deal})
        if mode == "full":
            shown = env.step(0)[::4]
        position = env.save_position()
        expected, moves = rest_of_game(env), env.moves()
        for restored in (env, other):
            assert same(restored.restore_position(position), shown)
            assert same(rest_of_game(restored), expected)
            assert (restored.moves(), restored.layout()) == (moves, env.layout())


def test_a_position_opens_after_a_new_named_game_has_renamed_its_rules(monkeypatch):
    mix = "klondike,draw=2"
    position = under_way(mix).save_position()
    monkeypatch.setattr("trigon_env.rules.GAMES", {**GAMES, "klondike_draw2": get_rules(mix)})
    env = TrigonEnv(mix)
    env.restore_position(position)
    assert env.save_position() != position
    assert same(rest_of_game(env), rest_of_game(under_way(mix)))


@pytest.mark.parametrize("name", ["klondike,visibility=known", "klondike,returns=true"])
def test_positions_are_saved_under_every_rule(name):
    env, other = under_way(name, steps=60), TrigonEnv(name)
    other.restore_position(env.save_position())
    assert same(rest_of_game(other), rest_of_game(env))


def test_an_environment_that_shows_planes_takes_up_its_own_observation():
    env = TrigonEnv("klondike", observation="planes")
    shown = env.restore_position(under_way().save_position())[0]
    assert same(env.restore_observation(shown)[0], shown)


def test_a_finished_game_is_restored_as_finished():
    env = TrigonEnv()
    env.restore_position(under_way("trigon", steps=1000).save_position())
    with pytest.raises(ResetNeeded, match="the game is over"):
        env.step(0)


def test_a_game_from_an_observation_can_be_saved_but_has_no_history():
    env, other = TrigonEnv("klondike"), TrigonEnv("klondike")
    env.restore_observation(under_way().step(0)[0])
    other.restore_position(env.save_position())
    assert same(rest_of_game(env), rest_of_game(other))
    for method in (other.moves, other.layout):
        with pytest.raises(ValueError, match="no known deal or moves"):
            method()


def test_a_reshuffle_owes_nothing_to_the_true_order():
    env, other = under_way(), under_way()
    other.reshuffle_unseen()
    assert env.layout() != other.layout()
    env.reshuffle_unseen(seed=2**64 - 1)
    other.reshuffle_unseen(seed=2**64 - 1)
    assert env.layout() == other.layout()
    assert env.step(0)[4]["deal"] == -1


def test_a_reshuffle_can_put_any_unseen_card_next():
    env, drawn = under_way(steps=0), Counter()
    position = env.save_position()
    for _ in range(900):
        env.restore_position(position)
        env.reshuffle_unseen()
        drawn[int(observation_views(env.step(0)[0]).stock[0])] += 1
    assert len(drawn) == 45
    assert max(drawn.values()) < 40


def test_a_search_does_not_change_the_deals_to_come():
    env, twin = under_way(), under_way()
    position = env.save_position()
    env.reshuffle_unseen()
    env.restore_position(position)
    assert same(env.reset(), twin.reset())


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        (lambda: None, "the bytes from save_position"),
        (lambda: b"", "not from save_position"),
        (lambda: under_way().save_position()[:-1], "checksum is wrong"),
        (lambda: b"TRGP\x02" + under_way().save_position()[5:], "newer format 2"),
        (lambda: under_way("saratoga").save_position(), "from saratoga in full mode, not klondike"),
        (lambda: under_way(mode="decisions").save_position(), "from klondike in decisions mode"),
    ],
)
def test_a_wrong_position_is_named_and_changes_nothing(position, cause):
    env = under_way()
    with pytest.raises((TypeError, ValueError), match=cause):
        env.restore_position(position())
    assert env.save_position() == under_way().save_position()


def test_damage_to_any_byte_is_noticed():
    env = under_way()
    position = env.save_position()
    for index in range(len(position)):
        damaged = bytearray(position)
        damaged[index] ^= 1
        with pytest.raises(ValueError, match="damaged"):
            env.restore_position(damaged)


@given(edits=st.dictionaries(st.integers(0, 300), st.integers(0, 255), min_size=1, max_size=2))
def test_damage_under_a_right_checksum_is_refused_or_harmless(edits):
    env = under_way()
    position = env.save_position()
    body = bytearray(position[9:])
    for index, value in edits.items():
        body[index] = value
    try:
        env.restore_position(position[:5] + zlib.crc32(body).to_bytes(4, "little") + body)
    except ValueError as error:
        assert "position" in str(error)
    else:
        assert env.action_masks().any()
        TrigonEnv("klondike").restore_position(env.save_position())


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("env_id", IDS)
def test_a_copy_goes_on_as_the_original_does(env_id, mode, copier):
    env = gym.make(env_id, mode=mode, max_episode_steps=30, render_mode="ansi")
    env.reset(seed=0)
    while env.step(env.unwrapped.action_masks().argmax())[2]:
        env.reset()

    def future(env):
        steps = rest_of_game(env)
        env.unwrapped.reshuffle_unseen()
        return steps, env.render(), env.unwrapped.moves(), str(env.unwrapped.layout()), env.reset()

    twin = COPIERS[copier](env)
    assert same(future(env), future(twin))


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("autoreset_mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("mode", MODES)
def test_a_copy_of_a_vector_environment_goes_on_as_the_original_does(mode, autoreset_mode, copier):
    env = gym.make_vec(
        "Trigon-v0", 130, mode=mode, threads=2, autoreset_mode=autoreset_mode, max_episode_steps=8
    )
    list(play_together([env], env.reset(seed=0)[1]["action_mask"], 5))
    twin = COPIERS[copier](env)
    assert all(same(*pair) for pair in play_together([env, twin], env.action_masks(), 20))
    assert same(env.reset(), twin.reset())
