"""Importing, forking and spawning."""

import multiprocessing
import pickle
import subprocess
import sys

import gymnasium as gym
import pytest

from tests.env.playing import play_together, same
from trigon_env import TrigonEnv, TrigonVectorEnv

pytestmark = [pytest.mark.slow, pytest.mark.ci_only]

FORK_WITH_THREADS = """
import multiprocessing, threading
import trigon_env

def play(env):
    return [env.step([0] * 1000)[0].tobytes() for _ in range(20)]

def child(env, results):
    results.put((play(env), [thread.name for thread in threading.enumerate()]))

env = trigon_env.TrigonVectorEnv(1000, threads=3)
env.reset(seed=0)
play(env)
context = multiprocessing.get_context("fork")
results = context.Queue()
context.Process(target=child, args=(env, results), daemon=True).start()
observations, threads = results.get(timeout=120)
print(observations == play(env), threads.count("trigon-env"))
"""

PLAY_AND_LIST_MODULES = """
import sys
import gymnasium

env = gymnasium.make("trigon_env:Trigon-v0", render_mode="ansi")
env.reset(seed=0)
env.step(0)
env.render()
print(*sys.modules)
"""

STEP_WITH_NO_MORE_TO_PREPARE = """
import pickle, sys
from trigon_env.jit import on_demand

games, actions = pickle.load(open(sys.argv[1], "rb"))
on_demand._by_key.clear()  # A kernel that asked for another now would print an error.
games.step(actions)
print(games.in_play.observations().tobytes().hex())
"""


def output_of(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "Error" not in done.stderr, done.stderr
    return done.stdout.split()


def require_start_method(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform cannot {method}")


def test_playing_loads_neither_torch_nor_graphics_nor_the_other_packages():
    loaded = set(output_of(PLAY_AND_LIST_MODULES))
    assert "trigon_env" in loaded
    assert not loaded & {"torch", "pygame", "PIL", "matplotlib", "trigon_agents", "trigon_train"}


def test_a_forked_child_steps_on_threads_of_its_own():
    require_start_method("fork")
    assert output_of(FORK_WITH_THREADS) == ["True", "2"]


@pytest.mark.parametrize("kind", ["single", "vector", "positions"])
def test_an_unpickled_game_compiles_nothing_in_the_middle_of_a_step(kind, tmp_path):
    """There Ctrl-C would leave the step half made."""
    env = TrigonEnv("klondike", mode="useful")
    if kind != "single":
        env = TrigonVectorEnv(8, "klondike", mode="useful")
    actions = env.reset(seed=3)[1]["action_mask"].argmax(axis=-1)
    games = env.positions() if kind == "positions" else env
    (tmp_path / "games").write_bytes(pickle.dumps((games, actions)))
    games.step(actions)
    expected = [games.in_play.observations().tobytes().hex()]
    assert output_of(STEP_WITH_NO_MORE_TO_PREPARE, tmp_path / "games") == expected


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_gymnasiums_worker_processes_equal_the_compiled_environment(method):
    require_start_method(method)
    keywords = {"num_envs": 2, "mode": "decisions"}
    compiled = gym.make_vec("Trigon-v0", **keywords)
    workers = gym.make_vec(
        "Trigon-v0", vectorization_mode="async", vector_kwargs={"context": method}, **keywords
    )
    try:
        assert same(workers.reset(seed=[1, 2]), compiled.reset(seed=[1, 2]))
        steps = play_together([compiled, workers], compiled.action_masks(), 30)
        assert all(same(*pair) for pair in steps)
        assert same(workers.call("action_masks"), compiled.action_masks())
    finally:
        workers.close()
