"""A threaded step that is interrupted, or whose helper fails."""

import threading

import numpy as np
import pytest

from tests.env.playing import same
from tests.processes import wait_until
from trigon_env import TrigonVectorEnv
from trigon_env.envs import threads
from trigon_env.envs import vector_kernels as batch

GAMES = 4 * batch.GAMES_IN_CHUNK
DRAWS = np.zeros(GAMES, np.int64)
PATIENCE = 60


def started(count):
    envs = TrigonVectorEnv(GAMES, threads=count)
    envs.reset(seed=0)
    return envs


def step_with(monkeypatch, envs, caller, helper):
    """A step in which each thread's share goes through a function. Each gets the real work."""
    real, arrived = batch.step_games, threading.Event()

    def step_games(*arguments):
        claims = arguments[-2]
        if len(claims) == 1:
            real(*arguments)
        elif threading.current_thread() is threading.main_thread():
            arrived.wait(PATIENCE)
            caller(lambda: real(*arguments))
        else:
            helper(lambda: real(*arguments), claims, arrived)

    wait_until(threads._jobs.empty)  # Or no helper is offered this step.
    with monkeypatch.context() as patch:
        patch.setattr(batch, "step_games", step_games)
        envs.step(DRAWS)


def test_after_ctrl_c_no_helper_is_left_at_work_and_every_game_has_moved(monkeypatch):
    envs, twin = started(2), started(1)
    interrupted, finished = threading.Event(), threading.Event()

    def caller(work):
        if not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt
        work()

    def helper(work, claims, arrived):
        arrived.set()
        interrupted.wait(PATIENCE)
        finished.wait(0.05)  # Late, as when it has lost its core.
        work()
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        step_with(monkeypatch, envs, caller, helper)
    assert finished.is_set()
    twin.step(DRAWS)
    assert same(envs.step(DRAWS), twin.step(DRAWS))
    assert same(envs.reset(seed=3), twin.reset(seed=3))


def test_a_helpers_error_reaches_the_caller_and_the_helper_lives_on(monkeypatch):
    envs, twin = started(2), started(1)

    def helper(work, claims, arrived):
        claims[1] += 1  # It dies in the middle of a chunk.
        arrived.set()
        raise MemoryError("in a helper")

    for _ in range(2):
        with pytest.raises(MemoryError, match="in a helper"):
            step_with(monkeypatch, envs, lambda work: work(), helper)
    assert same(envs.reset(seed=3), twin.reset(seed=3))
    assert same(envs.step(DRAWS), twin.step(DRAWS))
