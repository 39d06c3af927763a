"""What whole programs cost: starting up, training, and very many deals."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from trigon_train.studies.versions import Version
from trigon_train.training.config_file import read_config

_FIRST_STEP = (
    "import gymnasium\nenv = gymnasium.make('trigon_env:Trigon-v0')\nenv.reset(seed=0)\nenv.step(0)"
)


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # Resident memory, summed over the process and its workers.


class StartUp(NamedTuple):
    """Seconds from starting Python to the first step."""

    empty_cache: float
    warm_cache: float


class FirstRun(NamedTuple):
    seconds: float
    share_of_winnable: float


def start_up(version: Version, rounds: int) -> StartUp:
    """One start on an empty cache, and the best of several after it."""
    with version.with_empty_cache() as fresh:
        times = [_seconds_of(fresh, "-c", _FIRST_STEP) for _ in range(1 + rounds)]
    return StartUp(times[0], min(times[1:]))


def first_run(version: Version, config: str, deals: int) -> FirstRun:
    """`trigon train` on an empty cache, to its last line. Then its policy plays, untimed."""
    with version.with_empty_cache() as fresh, tempfile.TemporaryDirectory() as folder:
        run = str(Path(folder, "run"))
        seconds = _seconds_of(fresh, "-m", "trigon_train", "train", config, "--out", run)
        printed = _output_of(fresh, "-m", "trigon_train", "eval", run, f"--deals={deals}", "--json")
    return FirstRun(seconds, json.loads(printed)["agents"][0]["share_of_winnable"][0])


def _seconds_of(version: Version, *arguments: str) -> float:
    start = time.perf_counter()
    _output_of(version, *arguments)
    return time.perf_counter() - start


def _output_of(version: Version, *arguments: str) -> str:
    done = subprocess.run(
        version.python(*arguments), env=version.variables(), capture_output=True, text=True
    )
    if done.returncode:
        raise ChildProcessError(f"a program of the benchmark failed:\n{done.stderr}")
    return done.stdout


def command_cost(*arguments: str) -> Cost:
    start, peak = time.perf_counter(), 0
    command = Version().python("-m", "trigon_train", *arguments)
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
    from trigon_agents.policies.network import PolicyNetwork, one_thread
    from trigon_train.training.methods.ppo import Ppo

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
