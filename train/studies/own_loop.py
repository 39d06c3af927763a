"""What `evaluate` costs for a network, beside the loop that a user would write."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from trigon_agents import evaluate
from trigon_agents.policies.network import one_thread
from trigon_env import TrigonVectorEnv, planes
from trigon_env.engine.state import Array
from trigon_env.observations.planes import SHAPE
from trigon_env.rules import get_rules

_CASES = (
    ("trigon", "decisions", 1_000),
    ("trigon", "decisions", 20_000),
    ("trigon", "full", 100),
    ("klondike_draw3", "useful", 1_000),
    ("klondike_draw3", "useful", 3_000),
)
_WIDTH = 256


class Network:
    """Untrained, with two hidden layers on planes."""

    def __init__(self, game: str, mode: str) -> None:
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
        with torch.inference_mode():
            scores = self._layers(torch.from_numpy(planes(observations, self._game))).numpy()
        actions: Array = np.where(masks, scores, -np.inf).argmax(axis=1)
        return actions


def own_loop_rows(scale: float = 1.0, rounds: int = 3) -> list[list[str]]:
    """A header, and for each case the least CPU time of several rounds, on one thread."""
    rows = [["Game", "Mode", "Deals", "Own loop, s", "evaluate, s", "Ratio"]]
    for game, mode, full_count in _CASES:
        count = max(int(full_count * scale), 1)
        ways = [partial(way, game, mode, count) for way in (_own_loop, _evaluated)]
        with one_thread():
            own, ours = np.min([list(map(_seconds, ways)) for _ in range(rounds)], axis=0)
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


def _seconds(way: Callable[[], int]) -> float:
    started = time.process_time()
    way()
    return time.process_time() - started
