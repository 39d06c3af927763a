"""The environments as Stable-Baselines3 checks and runs them."""

import importlib
import multiprocessing
import warnings
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from tests.env.playing import IDS, MODES, same

pytestmark = pytest.mark.slow


def from_sb3(module):
    """Imported only when a test runs, since it loads torch."""
    pytest.importorskip("stable_baselines3")
    return importlib.import_module(f"stable_baselines3.common.{module}")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("env_id", IDS)
def test_check_env_gives_no_warning(env_id, mode):
    check_env = from_sb3("env_checker").check_env
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(gym.make(env_id, mode=mode))
    assert [str(warning.message) for warning in caught] == []


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.ci_only
def test_a_worker_process_plays_as_this_one_does(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform cannot {method}")
    vec_env = from_sb3("vec_env")
    makers = [partial(gym.make, "trigon_env:Trigon-v0", mode="decisions")]
    here, worker = vec_env.DummyVecEnv(makers), vec_env.SubprocVecEnv(makers, method)
    try:
        here.seed(0)
        worker.seed(0)
        assert same(here.reset(), worker.reset())
        for _ in range(20):
            actions = np.argmax(worker.env_method("action_masks"), axis=1)
            observations, rewards, ended, infos = worker.step(actions)
            # Only DummyVecEnv narrows its rewards.
            assert same(here.step(actions), (observations, rewards.astype("f4"), ended, infos))
    finally:
        worker.close()
