"""What whole programs cost: starting up, training, evaluating a network, and very many deals."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trigon_agents import evaluate
from trigon_env import TrigonVectorEnv, planes
from trigon_env.engine.state import Array
from trigon_env.observations.planes import SHAPE
from trigon_env.rules import get_rules
from trigon_train.training.config_file import read_config

_PYTHON = (sys.executable, "-P")  # The working folder may hold packages of the same names.
_CACHE_VARIABLE = "NUMBA_CACHE_DIR"
_FIRST_STEP = (
    "import gymnasium\nenv = gymnasium.make('trigon_env:Trigon-v0')\nenv.reset(seed=0)\nenv.step(0)"
)
_OWN_LOOP_CASES = (
    ("trigon", "decisions", 1_000),
    ("trigon", "decisions", 20_000),
    ("trigon", "full", 100),
    ("klondike_draw3", "useful", 1_000),
    ("klondike_draw3", "useful", 3_000),
)
_WIDTH = 256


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


def start_up(rounds: int) -> StartUp:
    """One start on an empty cache, and the best of several after it."""
    with tempfile.TemporaryDirectory() as cache:
        times = [_timed(cache, "-c", _FIRST_STEP)[0] for _ in range(1 + rounds)]
    return StartUp(times[0], min(times[1:]))


def first_run(config: str, deals: int) -> FirstRun:
    """`trigon train` on an empty cache, to its last line. Then its policy plays, untimed."""
    with tempfile.TemporaryDirectory() as cache:
        run = str(Path(cache, "run"))
        seconds, _ = _timed(cache, "-m", "trigon_train", "train", config, "--out", run)
        _, printed = _timed(cache, "-m", "trigon_train", "eval", run, f"--deals={deals}", "--json")
    return FirstRun(seconds, json.loads(printed)["agents"][0]["share_of_winnable"][0])


def _timed(cache: str, *arguments: str) -> tuple[float, str]:
    """The seconds that Python takes, and what it prints."""
    start, variables = time.perf_counter(), os.environ | {_CACHE_VARIABLE: cache}
    done = subprocess.run([*_PYTHON, *arguments], env=variables, capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(f"a program of the benchmark failed:\n{done.stderr}")
    return time.perf_counter() - start, done.stdout


def command_cost(*arguments: str) -> Cost:
    import psutil

    start, peak = time.perf_counter(), 0
    command = [*_PYTHON, "-m", "trigon_train", *arguments]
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
    """The share of PPO's time in `trigon train` that the environment and the adapter take."""
    from trigon_agents.policies.network import PolicyNetwork, one_thread
    from trigon_train.training.methods.ppo import PpoOnFeatures

    settings = read_config("trigon")
    stage = next(stage for stage in settings.stages if stage.method == "ppo")
    ppo = PpoOnFeatures(stage, PolicyNetwork(settings.rules, settings.network), settings.mode)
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


class Network:
    """Untrained, with two hidden layers on planes."""

    def __init__(self, game: str, mode: str) -> None:
        import torch

        self._game, self.mode = game, mode
        torch.manual_seed(0)
        self._layers = torch.nn.Sequential(
            torch.nn.Flatten(),
            torch.nn.Linear(int(np.prod(SHAPE)), _WIDTH),
            torch.nn.ReLU(),
            torch.nn.Linear(_WIDTH, _WIDTH),
            torch.nn.ReLU(),
            torch.nn.Linear(_WIDTH, get_rules(game).action_count),
        )

    def act(self, observations: Array, masks: Array) -> Array:
        import torch

        with torch.inference_mode():
            scores = self._layers(torch.from_numpy(planes(observations, self._game))).numpy()
        actions: Array = np.where(masks, scores, -np.inf).argmax(axis=1)
        return actions


def own_loop_rows(scale: float = 1.0, rounds: int = 3) -> list[list[str]]:
    """What `evaluate` costs beside a user's own loop: the least CPU time of several rounds."""
    from trigon_agents.policies.network import one_thread

    rows = [["Game", "Mode", "Deals", "Own loop, s", "evaluate, s", "Ratio"]]
    for game, mode, full_count in _OWN_LOOP_CASES:
        count = max(int(full_count * scale), 1)
        ways = [partial(way, game, mode, count) for way in (_own_loop, _evaluated)]
        with one_thread():
            own, ours = np.min([list(map(_cpu_seconds, ways)) for _ in range(rounds)], axis=0)
        rows.append([game, mode, f"{count:,}", f"{own:.3f}", f"{ours:.3f}", f"{ours / own:.2f}"])
    return rows


def _own_loop(game: str, mode: str, count: int) -> int:
    """All deals at once, and the network sees only the games that are not over."""
    agent, envs = Network(game, mode), TrigonVectorEnv(count, game, mode=mode)
    observations, info = envs.reset(options={"deal": np.arange(count)})
    going, wins = np.ones(count, bool), 0
    while going.any():
        actions = info["action_mask"].argmax(axis=1)
        actions[going] = agent.act(observations[going], info["action_mask"][going])
        observations, _, terminated, truncated, info = envs.step(actions)
        wins += int((going & terminated & info["is_success"]).sum())
        going &= ~(terminated | truncated)
    return wins


def _evaluated(game: str, mode: str, count: int) -> int:
    name = f"{__name__}:Network,mode={mode}"
    return evaluate(name, game, deals=count, workers=1, solver_budget=0)["agents"][0]["wins"]


def _cpu_seconds(way: Callable[[], int]) -> float:
    started = time.process_time()
    way()
    return time.process_time() - started
