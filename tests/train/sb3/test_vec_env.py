"""The Stable-Baselines3 adapter."""

import re

import gymnasium as gym
import numpy as np
import pytest

import trigon_train
from tests.env.playing import random_actions, same
from tests.optional import require
from trigon_env import TrigonVectorEnv

pytestmark = pytest.mark.slow


@pytest.fixture
def make():
    require("sb3_contrib")
    return trigon_train.TrigonVecEnv


def test_stock_maskable_ppo_trains_and_is_evaluated_under_a_monitor(make):
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecMonitor

    envs = VecMonitor(make(8, mode="decisions", illegal="raise"))
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1, seed=0).learn(256)
    assert len(model.ep_info_buffer) > 20
    assert len(model.ep_success_buffer) == len(model.ep_info_buffer)
    returns, _ = evaluate_policy(model, envs, 16, return_episode_rewards=True)
    assert len(returns) == 16
    assert 0 < np.mean(returns) <= 1


def test_it_steps_as_the_vector_environment_does(make):
    keywords = {"mode": "decisions", "max_episode_steps": 2}
    adapter, envs = make(64, **keywords), TrigonVectorEnv(64, autoreset_mode="SameStep", **keywords)
    adapter.seed(2**64 - 1)
    observations, info = envs.reset(seed=2**64 - 1)
    assert np.array_equal(adapter.reset(), observations)
    generator, endings = np.random.default_rng(0), set()
    for _ in range(6):
        assert np.array_equal(adapter.env_method("action_masks"), info["action_mask"])
        actions = random_actions(generator, info["action_mask"])
        observations, rewards, terminated, truncated, info = envs.step(actions)
        seen, paid, ended, infos = adapter.step(actions)
        assert np.array_equal(seen, observations)
        assert paid == pytest.approx(rewards)
        assert np.array_equal(ended, terminated | truncated)
        assert ["terminal_observation" in each for each in infos] == ended.tolist()
        for row in np.flatnonzero(ended):
            assert np.array_equal(infos[row]["terminal_observation"], info["final_obs"][row])
            assert infos[row]["TimeLimit.truncated"] == (not terminated[row])
            assert infos[row]["deal"] == info["final_info"]["deal"][row]
            assert adapter.reset_infos[row]["deal"] == info["deal"][row]
            endings.add(infos[row]["TimeLimit.truncated"])
    assert endings == {True, False}


def test_sb3_logs_its_episodes_with_no_monitor(make, capsys):
    from sb3_contrib import MaskablePPO

    envs = make(8, ["klondike", "chinaman"], actions="shared", mode="useful", max_episode_steps=5)
    MaskablePPO("MlpPolicy", envs, n_steps=8, n_epochs=1, verbose=1).learn(64)
    assert re.search(r"ep_len_mean +\| 5 .*ep_rew_mean +\| 0\.", capsys.readouterr().out, re.S)


def test_an_episode_counts_from_its_own_reset(make):
    envs = make(2, max_episode_steps=2)
    envs.reset()
    envs.step(np.zeros(2, int))
    envs.env_method("reset", indices=1)
    infos = [envs.step(np.zeros(2, int))[3][row] for row in (0, 1)]
    assert [info["episode"]["l"] for info in infos] == [2, 2]


def test_what_acts_on_all_games_is_refused_for_some(make):
    envs = make(3, split="test", deals=[9])
    with pytest.raises(ValueError, match="set_deals acts on all 3 games"):
        envs.env_method("set_deals", [5], indices=[0])
    envs.reset()
    assert [info["deal"] for info in envs.reset_infos] == [9, 9, 9]
    envs.env_method("set_deals", [5], indices=range(3))
    envs.reset()
    assert [info["deal"] for info in envs.reset_infos] == [5, 5, 5]


def test_an_id_of_another_package_is_refused(make):
    with pytest.raises(ValueError, match="CartPole-v1 is not an id of trigon-env"):
        make(2, "CartPole-v1")


def test_neighbouring_seeds_share_no_deals(make):
    envs, deals = make(256), []
    for seed in (0, 1):
        envs.seed(seed)
        for _ in range(3):
            envs.reset()
            deals += [info["deal"] for info in envs.reset_infos]
    assert len(set(deals)) == 2 * 3 * 256


def test_options_choose_the_deals_of_one_reset(make):
    envs = make(2)
    envs.set_options([{"deal": 4}, {"deal": 9}])
    envs.reset()
    assert [info["deal"] for info in envs.reset_infos] == [4, 9]
    envs.reset()
    assert envs.reset_infos[0]["deal"] != 4


def test_it_resets_to_positions_and_draws_from_a_list(make):
    envs = make(3, "klondike", observation="planes", split="test", max_episode_steps=2)
    envs.reset()
    expected = envs.step(np.zeros(3, int))[0]
    batch = envs.games.positions()
    for options in ({"positions": batch}, [{"positions": row} for row in batch]):
        envs.set_options(options)
        assert np.array_equal(envs.reset(), expected)
    for deals in ([4, 9], [5]):
        envs.env_method("set_deals", deals)
        met = set()
        for _ in range(20):
            if envs.step(np.zeros(3, int))[2].all():
                met |= {info["deal"] for info in envs.reset_infos}
        assert met == set(deals)


def timeless(outcome):
    for info in outcome[-1]:
        info.get("episode", {}).pop("t", None)
    return outcome


def with_dummy(make, name="Trigon-v0", **keywords):
    """Ours and SB3's own, on the same deals."""
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    keywords |= {"deals": [5], "split": "test", "max_episode_steps": 3}
    singles = [lambda: Monitor(gym.make(name, **keywords))] * 3
    pair = [make(3, name, **keywords), DummyVecEnv(singles)]
    for envs in pair:
        envs.set_options([{"deal": 4}, {}, {"pysol": 7, "game": 2, "for_a_wrapper": 1}])
    assert same(*(envs.reset() for envs in pair))
    return pair


@pytest.mark.parametrize(
    "keywords",
    [
        {"mode": "full"},
        {"mode": "decisions", "observation": "planes"},
        {"name": "Patience/Trigon-v0"},
        {"name": "trigon_env:Patience/Mixes-v0"},
    ],
)
def test_it_steps_as_dummy_vec_env_does_under_a_monitor(make, keywords):
    ours, theirs = with_dummy(make, **keywords)
    for _ in range(7):
        assert same(ours.reset_infos, theirs.reset_infos)
        actions = ours.action_masks().argmax(axis=1)
        assert same(timeless(ours.step(actions)), timeless(theirs.step(actions)))


@pytest.mark.parametrize(
    "ask",
    [
        lambda envs: (envs.metadata["render_fps"], envs.metadata["render_modes"], envs.render_mode),
        lambda envs: envs.get_attr("render_mode", 1),
        lambda envs: envs.get_attr("rules", [0, -1]),
        lambda envs: envs.get_attr("action_space"),
        lambda envs: [method() for method in envs.get_attr("action_masks")],
        lambda envs: [envs.has_attr(name) for name in ("action_masks", "layout", "wings")],
        lambda envs: (envs.set_attr("level", 3, [0, 2]), envs.get_attr("level", [0, 2])),
        lambda envs: envs.env_method("action_masks"),
        lambda envs: envs.env_method("action_masks", indices=2),
        lambda envs: envs.env_method("layout"),
        lambda envs: (
            envs.env_method("set_wrapper_attr", "level", 3, indices=[1])
            + envs.env_method("has_wrapper_attr", "level")
        ),
        lambda envs: envs.env_method("parse_action", "7H>F", indices=[1]),
        lambda envs: envs.env_method("reset", options={"deal": 1}, indices=0),
        lambda envs: envs.env_is_wrapped(gym.wrappers.ClipAction),
        lambda envs: envs.get_images(),
        lambda envs: envs.render(),
        lambda envs: [type(seed) for seed in envs.seed()],
        lambda envs: (envs.unwrapped is envs, envs.close()),
    ],
)
def test_it_answers_as_dummy_vec_env_does(make, ask):
    pair = with_dummy(make, render_mode="rgb_array")
    assert same(*((ask(envs), timeless(envs.step(np.zeros(3, int)))) for envs in pair))


def test_it_refuses_and_warns_as_dummy_vec_env_does(make):
    for envs in with_dummy(make, render_mode="ansi"):
        with pytest.warns(UserWarning, match="rgb_array"):
            assert envs.get_images() == [None] * 3
        with pytest.raises(IndexError):
            envs.get_attr("rules", 3)
        with pytest.raises(AttributeError, match="wings"):
            envs.env_method("wings")


def test_a_video_has_four_frames_a_second(make, tmp_path):
    require("moviepy")
    from stable_baselines3.common.vec_env import VecVideoRecorder

    envs = make(1, render_mode="rgb_array")
    assert VecVideoRecorder(envs, str(tmp_path), lambda step: False).frames_per_sec == 4
