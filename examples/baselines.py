"""Makes a published row again: one learner on the eight tasks, three seeds each, on one core.

python examples/baselines.py mlp
python examples/baselines.py ppo
python examples/baselines.py planner

It goes on from the training runs that it finds in the folder `--out`.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from inspect import signature
from itertools import product
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import planner
import ppo
import torch
from torch import nn

import trigon_agents
from trigon_env import TASKS

BUDGET = 2_000_000  # Steps for a task and seed.
LONGEST_ROUND = 65_536  # Steps. Every other round divides it.


class MLP(nn.Module):
    """A first try: the planes as one row, two layers of 64, and an output for each action."""

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(16 * 52, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh())
        self.actor, self.critic = nn.Linear(64, len(ppo.ACTION)), nn.Linear(64, 1)

    def look(self, observations, masks):
        return ppo.Seen(torch.as_tensor(observations).flatten(1), None, *ppo.legal_moves(masks))

    def forward(self, seen):
        hidden = self.body(seen.table)
        # Only the outputs of legal moves are worked out.
        weights = self.actor.weight.index_select(0, seen.actions)
        scores = (weights * hidden.index_select(0, seen.games)).sum(dim=1)
        scores = scores + self.actor.bias.index_select(0, seen.actions)
        return seen.log_chances(scores), self.critic(hidden).squeeze(1)

    likeliest = ppo.Network.likeliest


def train_by_ppo(make_network, task, steps, seed):
    for made, network, _ in ppo.train(ppo.make_envs(task), steps, seed, make_network):
        yield made, network.likeliest


def train_planner(task, steps, seed):
    for made, weights, _ in planner.train(task, steps, seed):
        yield made, partial(planner.policy, weights)


class Row(NamedTuple):
    name: str
    track: str
    train: Callable  # Yields the steps so far and the policy, after each round.
    deals: int = 10_000
    curve_points: int = 8
    curve_deals: int = 500


ROWS = {
    "mlp": Row("MLP", "sample", partial(train_by_ppo, MLP)),
    "ppo": Row("examples/ppo.py", "sample", partial(train_by_ppo, ppo.Network)),
    # A search plays slowly, so it plays fewer deals.
    "planner": Row("examples/planner.py", "planning", train_planner, 2000, 4, 100),
}


def validation_wins(policy, task, deals, seed):
    """The share of some validation deals that a policy wins. Each seed has deals of its own."""
    envs = gym.make_vec(task, deals, split="validation")
    envs.reset(seed=seed)
    games, wins = envs.positions(), 0
    while len(games):
        searched = {"positions": games[:]} if "positions" in signature(policy).parameters else {}
        if searched:
            searched["positions"].reshuffle(seed)
        games.step(policy(games.observations(), games.masks(), **searched))
        wins += int((games.foundation() == 52).sum())
        games = games[~games.over()]
    return wins / deals


def trained(row, task, steps, seed, path):
    """The last policy and its learning curve, which are kept in `path`."""
    if not path.exists():
        curve, began = [], time.process_time()
        for made, policy in row.train(task, steps, seed):
            if made >= steps * (len(curve) + 1) / row.curve_points:
                curve.append([made, validation_wins(policy, task, row.curve_deals, seed)])
        print(f"{task}, seed {seed}: {time.process_time() - began:.0f} CPU seconds", flush=True)
        torch.save((policy, curve), path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
    return torch.load(path, weights_only=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("row", choices=ROWS)
    parser.add_argument("--task", choices=TASKS, action="append", help="only this; may be repeated")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=BUDGET)
    parser.add_argument("--deals", type=int, help="test deals; by default as many as published")
    parser.add_argument("--out", type=Path, default="runs/baselines")
    given = parser.parse_args()
    row = ROWS[given.row]
    deals = row.deals if given.deals is None else given.deals
    if not LONGEST_ROUND <= given.steps <= BUDGET:
        parser.error(f"--steps must be from {LONGEST_ROUND:,} to the track's {BUDGET:,}")
    if min(given.seeds, deals) < 1:
        parser.error("--seeds and --deals must be 1 or more")
    # Down to whole rounds, so that every learner takes just this many on every task.
    steps = given.steps // LONGEST_ROUND * LONGEST_ROUND

    torch.set_num_threads(1)
    folder, parts = given.out / given.row, []
    folder.mkdir(parents=True, exist_ok=True)
    for task, seed in product(dict.fromkeys(given.task or TASKS), range(given.seeds)):
        run = f"{gym.spec(task).name}-{steps}-seed-{seed}"
        parts.append(folder / f"{run}-{deals}-deals.json")
        if (folder / f"{run}.pt").exists():
            print(f"{task}, seed {seed}: trained already, in {folder}")
        if not parts[-1].exists():
            policy, curve = trained(row, task, steps, seed, folder / f"{run}.pt")
            said = {"name": row.name, "track": row.track, "steps": steps, "curves": {task: [curve]}}
            trigon_agents.score({task: policy}, deals, workers=1, save=parts[-1], **said)
    join = ["score", *parts, "--save", folder.with_suffix(".json")]
    subprocess.run([sys.executable, "-m", "trigon_train", *join], check=True)


if __name__ == "__main__":
    main()
