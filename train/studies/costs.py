"""What whole programs cost: starting up, training, and very many deals."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from trigon_train.training.config_file import read_config

_FIRST_STEP = (
    "import gymnasium\nenv = gymnasium.make('trigon_env:Trigon-v0')\nenv.reset(seed=0)\nenv.step(0)"
)


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # Resident memory, summed over the process and its workers.


def start_up_seconds(rounds: int) -> tuple[float, float]:
    """From starting Python to the first step: with an empty cache, and at best with a warm one."""
    with tempfile.TemporaryDirectory() as cache:
        times = []
        for _ in range(1 + rounds):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", _FIRST_STEP],
                env=os.environ | {"NUMBA_CACHE_DIR": cache},
                check=True,
                capture_output=True,
            )
            times.append(time.perf_counter() - start)
    return times[0], min(times[1:])


def command_cost(*arguments: str) -> Cost:
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "trigon_train", *arguments]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    if process.returncode:
        raise ChildProcessError(f"trigon {' '.join(arguments)} failed")
    return Cost(time.perf_counter() - start, peak)


def environment_share(rounds: int) -> float:
    """The share of PPO's time in full mode that the environment and the adapter take."""
    from trigon_agents.learned.network import PolicyNetwork, one_thread
    from trigon_train.methods.ppo import Ppo

    settings = read_config("full")
    stage = next(stage for stage in settings.stages if stage.method == "ppo")
    ppo = Ppo(stage, PolicyNetwork(settings.rules, settings.network), settings.mode)
    ppo.games.reset(seed=0)
    spent: list[float] = []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = method(*arguments)
            spent.append(time.perf_counter() - start)
            return result

        return call

    with one_thread():
        ppo.train_round(stage.learning_rate, 0)  # Loads the kernels.
        for name in ("step", "env_method"):
            setattr(ppo.adapter, name, timed(getattr(ppo.adapter, name)))
        start = time.perf_counter()
        for seed in range(rounds):
            ppo.train_round(stage.learning_rate, seed)
        return sum(spent) / (time.perf_counter() - start)
