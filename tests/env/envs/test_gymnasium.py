"""Every registered id, as Gymnasium makes and checks it."""

import warnings

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from tests.env.playing import IDS, MODES
from trigon_env import GAMES, TASKS, TrigonVectorEnv

pytestmark = pytest.mark.filterwarnings("error")


def test_the_registry_holds_the_seven_games():
    specs = [spec for spec in gym.registry.values() if "trigon_env" in str(spec.entry_point)]
    specs = [spec for spec in specs if spec.id not in TASKS]
    assert {spec.id: spec.kwargs["game"] for spec in specs} == {
        "Trigon-v0": "trigon",
        "TrigonLeft-v0": "trigon_left",
        "Klondike-v0": "klondike",
        "KlondikeDraw3-v0": "klondike_draw3",
        "Saratoga-v0": "saratoga",
        "ThumbAndPouch-v0": "thumb_and_pouch",
        "Chinaman-v0": "chinaman",
    }
    assert {(spec.max_episode_steps, spec.nondeterministic) for spec in specs} == {(1000, False)}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("env_id", IDS)
def test_check_env_gives_no_warning(env_id, mode):
    env = gym.make(env_id, mode=mode, render_mode="ansi").unwrapped
    env.action_space.seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(env, skip_render_check=True)
    assert [str(warning.message) for warning in caught] == []


def test_check_env_gives_no_warning_about_rendering(monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(gym.make("Trigon-v0").unwrapped)
    assert [str(warning.message) for warning in caught] == []


@pytest.mark.parametrize(("env_id", "name"), list(zip(IDS, GAMES, strict=True)))
def test_make_vec_gives_the_compiled_environment_with_the_same_spaces(env_id, name):
    env, vector = gym.make(f"trigon_env:{env_id}"), gym.make_vec(env_id, num_envs=3, threads=2)
    assert type(vector) is TrigonVectorEnv
    assert env.unwrapped.rules == vector.rules == GAMES[name]
    assert vector.single_observation_space == env.observation_space
    assert vector.single_action_space == env.action_space
    assert vector.reset(seed=0)[0] in vector.observation_space
    assert vector.step(vector.action_space.sample())[0] in vector.observation_space


def test_gymnasiums_episode_statistics_work_on_the_vector_environment():
    env = gym.wrappers.vector.RecordEpisodeStatistics(
        gym.make_vec("Trigon-v0", 8, mode="decisions")
    )
    _, info = env.reset(seed=0)
    _, _, ended, _, info = env.step(info["action_mask"].argmax(axis=1))
    assert ended.any()
    assert info["episode"]["r"][ended] == pytest.approx(info["foundation"][ended] / 52)
