"""Steps a second, beside OpenSpiel's solitaire in the same run.

Each path first records random legal play and is then timed replaying it, so no side pays for
choosing its actions. Observation and legal actions are produced on every step.
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import loky
import numpy as np

from trigon_agents.baselines import random_actions
from trigon_env import GAMES, TrigonEnv, TrigonVectorEnv
from trigon_env.solver.verdicts import numbered_decks, solve_decks
from trigon_env.vector.env import STEP_LIMIT

PEER = "OpenSpiel solitaire"

Replay = Callable[[], int]  # Does the work again, and returns the number of steps.


def step_rates(scale: float, rounds: int) -> dict[str, float]:
    """The best of several rounds. The paths take turns, so a slow spell hits them alike."""

    def steps(usual: int) -> int:
        return max(int(usual * scale), 2)

    two_threads = {
        "8,192 games, one thread": _vector("trigon", 8192, steps(400)),
        "8,192 games, two threads": _vector("trigon", 8192, steps(400), threads=2),
    }
    paths = {PEER: _open_spiel(steps(30_000))}
    paths |= {f"{game}, one game": _single(game, steps(50_000)) for game in GAMES}
    paths |= {f"{game}, 1,024 games": _vector(game, 1024, steps(1000)) for game in GAMES}
    paths |= {
        "trigon, 1,024 games, decisions mode": _vector("trigon", 1024, steps(200), "decisions"),
        **two_threads,
        "trigon solver, deals": _solver(steps(300_000)),
        "CartPole, 1,024 games": _cart_pole(steps(1000)),
        "bare copy of the outputs, 1,024 games": _bare_copy(steps(5000)),
    }
    rates = _best_rates(paths, rounds)
    with _busy_cores():
        busy = _best_rates(two_threads, rounds)
    return rates | {f"{name}, every core busy": rate for name, rate in busy.items()}


def _best_rates(paths: dict[str, Replay], rounds: int) -> dict[str, float]:
    rates = dict.fromkeys(paths, 0.0)
    for _ in range(rounds):
        for name, replay in paths.items():
            start = time.perf_counter()
            rates[name] = max(rates[name], replay() / (time.perf_counter() - start))
    return rates


def _open_spiel(steps: int) -> Replay:
    """Its chance nodes count as steps too, which favours it."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, chance = pyspiel.load_game("solitaire"), random.Random(0)
    observation = make_observation(game)
    games: list[list[int]] = []
    while sum(map(len, games)) < steps:
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(chance.choice(state.legal_actions()))
        games.append(state.history())

    def replay() -> int:
        for actions in games:
            state = game.new_initial_state()
            for action in actions:
                observation.set_from(state, 0)
                state.legal_actions()
                state.apply_action(action)
        return sum(map(len, games))

    return replay


def _single(game: str, steps: int) -> Replay:
    env, chance = TrigonEnv(game), random.Random(0)
    games: list[list[int]] = []
    while sum(map(len, games)) < steps:
        _, info = env.reset(options={"deal": len(games)})
        games.append([])
        over = False
        while not over and len(games[-1]) < STEP_LIMIT:
            games[-1].append(chance.choice(np.flatnonzero(info["action_mask"]).tolist()))
            _, _, over, _, info = env.step(games[-1][-1])

    def replay() -> int:
        for deal, actions in enumerate(games):
            env.reset(options={"deal": deal})
            for action in actions:
                env.step(action)
        return sum(map(len, games))

    return replay


def _vector(game: str, games: int, steps: int, mode: str = "full", threads: int = 1) -> Replay:
    envs = TrigonVectorEnv(games, game, mode=mode, threads=threads)
    generator, actions = np.random.default_rng(0), []
    _, info = envs.reset(seed=0)
    for _ in range(steps):
        actions.append(random_actions(info["action_mask"], generator))
        info = envs.step(actions[-1])[4]
    return _replay_of(envs, actions)


def _cart_pole(steps: int) -> Replay:
    envs = gym.make_vec("CartPole-v1", 1024, vectorization_mode="vector_entry_point")
    return _replay_of(envs, list(np.random.default_rng(0).integers(2, size=(steps, 1024))))


def _replay_of(envs: gym.vector.VectorEnv[Any, Any, Any], actions: list[Any]) -> Replay:
    def replay() -> int:
        envs.reset(seed=0)
        for each in actions:
            envs.step(each)
        return len(actions) * envs.num_envs

    return replay


def _bare_copy(steps: int) -> Replay:
    observations, info = TrigonVectorEnv(1024).reset(seed=0)

    def replay() -> int:
        for _ in range(steps):
            observations.copy()
            info["action_mask"].copy()
        return steps * len(observations)

    return replay


def _solver(deals: int) -> Replay:
    def replay() -> int:
        return len(solve_decks(GAMES["trigon"], numbered_decks(0, deals))[0])

    replay()  # Loads the kernels.
    return replay


@contextmanager
def _busy_cores() -> Iterator[None]:
    # Each also ends by itself once this process has gone.
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(loky.cpu_count())]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
