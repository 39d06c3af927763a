"""The Stable-Baselines3 adapter."""

import numpy as np
import pytest

import trigon_train
from tests.env.playing import random_actions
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
    envs.set_options([{"deal": 4}, {}])
    with pytest.raises(ValueError, match="the same reset option"):
        envs.reset()


def test_it_answers_what_wrappers_ask(make):
    envs = make(2, render_mode="rgb_array")
    envs.reset()
    assert envs.get_attr("render_mode", 1) == ["rgb_array"]
    assert envs.has_attr("action_masks")
    assert not envs.has_attr("wings")
    assert envs.render().shape[2] == 3
    with pytest.raises(AttributeError, match="not reset"):
        envs.env_method("reset")
