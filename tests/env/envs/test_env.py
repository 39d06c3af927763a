"""The single environment's contract: keywords, infos, masks, rewards, limits and refusals."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from tests.env.playing import IDS, MODES, play_randomly, same
from trigon_env import GAMES, TrigonEnv, TrigonVectorEnv, deal_layout, solve

INFO_TYPES = {
    "action_mask": np.ndarray,
    "deal": int,
    "foundation": int,
    "is_success": bool,
    "illegal": bool,
}


def started(*arguments, **keywords):
    env = TrigonEnv(*arguments, **keywords)
    env.reset(seed=0)
    return env


def masked_action(env):
    return int(env.unwrapped.action_masks().argmin())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("env_id", IDS)
def test_every_step_has_the_same_types_and_keys(env_id, mode):
    env = gym.make(env_id, mode=mode)
    observation, info = env.reset(seed=1)
    deal = info["deal"]
    steps = [(observation, 0.0, False, False, info), *play_randomly(env, random.Random(0), 100)]
    for observation, reward, terminated, truncated, info in steps:
        assert observation in env.observation_space
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        assert {key: type(value) for key, value in info.items()} == INFO_TYPES
        assert (info["deal"], info["illegal"]) == (deal, False)
        mask = info["action_mask"]
        assert mask[env.action_space.sample(mask=mask)] == 1


def test_the_number_of_actions_grows_by_blocks_of_52():
    counts = [TrigonEnv(name).action_space.n for name in GAMES]
    assert counts == [105, 105, 157, 157, 157, 261, 209]


def test_arrays_belong_to_the_caller():
    env, twin = TrigonEnv(), started()
    observation, info = env.reset(seed=0)
    kept = observation.copy(), info["action_mask"].copy()
    assert env.action_masks().dtype == np.bool_
    assert np.array_equal(env.action_masks(), info["action_mask"])
    later = env.step(0)
    assert same(kept, (observation, info["action_mask"]))
    for array in (later[0], later[4]["action_mask"], env.action_masks()):
        array[:] = 1
    twin.step(0)
    assert same(env.step(0), twin.step(0))


@pytest.mark.parametrize("reward", ["foundation", "win"])
def test_a_win_pays_one_and_only_its_last_step_is_a_success(reward):
    env = TrigonEnv(reward=reward, winnable_only=True)
    env.reset(seed=0)
    moves = solve(env.layout()).moves
    _, rewards, ended, _, infos = zip(*(env.step(env.parse_action(m)) for m in moves), strict=True)
    only_last = [False] * (len(moves) - 1) + [True]
    by_card = [move.endswith(">F") / 52 for move in moves]
    assert list(rewards) == (only_last if reward == "win" else by_card)
    assert list(ended) == [info["is_success"] for info in infos] == only_last
    assert np.flatnonzero(env.action_masks()).tolist() == [0]
    assert env.moves() == moves


@pytest.mark.parametrize("mode", MODES)
def test_a_masked_action_changes_and_pays_nothing(mode):
    env = TrigonEnv("klondike", mode=mode, max_masked_steps=-1)
    observation, info = env.reset(seed=0)
    before = env.save_position()
    for action in np.flatnonzero(info["action_mask"] == 0):
        assert same(env.step(action), (observation, 0, False, False, info | {"illegal": True}))
    assert env.save_position() == before


def test_a_masked_action_can_raise_instead():
    env = started(illegal="raise")
    before, action = env.save_position(), masked_action(env)
    with pytest.raises(ValueError, match=f"{env.action_name(action)} is not legal"):
        env.step(action)
    assert env.save_position() == before


def test_masked_actions_count_toward_the_limit_of_1000_steps():
    env = gym.make("Trigon-v0")
    env.reset(seed=0)
    action = masked_action(env)
    endings = [env.step(action)[2:4] for _ in range(1000)]
    assert endings == [(False, False)] * 999 + [(False, True)]


@pytest.mark.parametrize("action", [np.uint8(0), np.int32(0), np.int64(0), np.array(0)])
def test_any_kind_of_integer_is_an_action(action):
    assert same(started().step(action), started().step(0))


@pytest.mark.parametrize(
    "action",
    [
        *(-1, 105, 2**64, np.int64(-1), np.int64(105), np.uint64(2**63)),
        *(0.0, np.nan, True, np.True_, "draw", None, [0], np.array([0]), np.array(0.0)),
    ],
    ids=repr,
)
def test_an_action_outside_the_space_is_refused(action):
    env = started()
    before = env.save_position()
    with pytest.raises((TypeError, ValueError), match="action must be"):
        env.step(action)
    assert env.save_position() == before


@pytest.mark.parametrize(
    "method",
    ["step", "action_masks", "layout", "moves", "save_position", "reshuffle_unseen", "render"],
)
def test_nothing_works_before_reset(method):
    with pytest.raises(ResetNeeded, match="no game yet"):
        getattr(TrigonEnv(render_mode="ansi"), method)(*[0] * (method == "step"))


@pytest.mark.parametrize("mode", MODES)
def test_a_step_after_the_end_is_refused(mode):
    env = started(mode=mode)
    assert list(play_randomly(env, random.Random(0), 1000))[-1][2]
    with pytest.raises(ResetNeeded, match="the game is over"):
        env.step(0)


@pytest.mark.parametrize("kind", [TrigonEnv, TrigonVectorEnv])
@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"game": "spider"}, "unknown game 'spider'"),
        ({"mode": "decision"}, "did you mean 'decisions'"),
        ({"reward": 1}, "unknown reward 1; choose from foundation, win"),
        ({"split": "val"}, "unknown split"),
        ({"illegal": ["raise"]}, "unknown value for illegal"),
        ({"render_mode": "text"}, "unknown render_mode"),
        ({"winnable_only": "no"}, "winnable_only must be true or false"),
        ({"winnable_only": True, "game": "klondike"}, "needs a Trigon-like game"),
        ({"draws": 3}, "draws"),
    ],
)
def test_a_bad_keyword_is_named(kind, keywords, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        kind(**keywords)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"seed": -1}, "seed must be from 0"),
        ({"seed": -(2**64)}, "seed must be from 0"),
        ({"seed": 1.0}, "seed must be a whole number"),
        ({"options": 7}, "options must be a mapping"),
        ({"options": {"deals": 1}}, "did you mean 'deal'"),
        ({"options": {"Layout": 1}}, "did you mean 'layout'"),
        ({"options": {"deal": 1, "pysol": 1}}, "not deal and pysol"),
        ({"options": {"deal": -1}}, "deal must be from 0"),
        ({"options": {"deal": 2**63}}, "deal must be from 0"),
        ({"options": {"deal": "7"}}, "deal must be a whole number"),
        ({"options": {"pysol": 0}}, "PySolFC game number must be from 1"),
        ({"options": {"pysol": 10**5000}}, "PySolFC game number must be from 1"),
        ({"options": {"layout": deal_layout(0) | {"stock": ["AS"] * 24}}}, "repeated: AS"),
    ],
)
def test_a_bad_reset_is_named_and_changes_nothing(keywords, cause):
    env, twin = started(), started()
    with pytest.raises((TypeError, ValueError), match=cause):
        env.reset(**{"seed": 5} | keywords)
    assert same(env.step(0), twin.step(0))
    assert same(env.reset(), twin.reset())
