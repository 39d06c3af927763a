"""Work that could go on for hours hears a signal between its kernel calls."""

import signal

import numpy as np
import pytest

from trigon_agents import load, playouts
from trigon_env import TrigonVectorEnv

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")


def assert_stops_at_a_signal(work):
    """The timer counts processor time, so other load makes no difference."""

    def interrupt(number, frame):
        raise KeyboardInterrupt

    usual = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            work()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


def dealt(count):
    envs = TrigonVectorEnv(count, "klondike", mode="decisions")
    envs.reset(seed=0)
    return envs.positions()


def test_search_with_a_huge_budget():
    shown = dealt(8).observations(), dealt(8).masks()
    load("search", "klondike", budget=10).act(*shown)
    assert_stops_at_a_signal(lambda: load("search", "klondike", budget=10**9).act(*shown))


def test_playouts_of_a_large_batch():
    playouts(dealt(1))
    batch = dealt(1)[np.zeros(50_000, int)]
    assert_stops_at_a_signal(lambda: playouts(batch))
