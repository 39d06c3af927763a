"""Makes a published row again: one learner on the eight tasks, three seeds each, on one core.

python examples/baselines.py ppo
python examples/baselines.py maskable-ppo --steps 1048576    # Half the protocol's budget

It goes on from the training runs that it finds in the folder `--out`.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium as gym
import ppo
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import trigon_agents
from trigon_env import TASKS
from trigon_train import CardPolicy, TrigonVecEnv

CURVE_POINTS, CURVE_DEALS = 8, 500
LONGEST_ROUND = 65_536  # Steps. Every other round divides it.


class Curve:
    """Win rates on validation deals, at even intervals of a training run."""

    def __init__(self, task, steps, seed):
        self.points, self.seconds = [], 0.0
        self._interval, self._seed = steps / CURVE_POINTS, seed
        self._envs = gym.make_vec(task, CURVE_DEALS, split="validation")

    def watch(self, steps, network):
        if steps < self._interval * (len(self.points) + 1):
            return
        began = time.process_time()
        self._envs.reset(seed=self._seed)
        games, wins = self._envs.positions(), 0
        while len(games):
            games.step(likeliest(network, games.observations(), games.masks()))
            wins += int((games.foundation() == 52).sum())
            games = games[~games.over()]
        self.points.append([steps, wins / CURVE_DEALS])
        self.seconds += time.process_time() - began


class AfterUpdates(BaseCallback):
    def __init__(self, watch):
        super().__init__()
        self._watch = watch

    def _on_step(self):
        return True

    def _on_rollout_start(self):
        self._watch(self.model.num_timesteps, self.model.policy)

    _on_training_end = _on_rollout_start


def train_maskable_ppo(task, steps, seed, watch):
    model = MaskablePPO(
        CardPolicy,
        TrigonVecEnv(512, task),
        learning_rate=lambda left: 2e-3 * left,
        n_steps=16,
        batch_size=512,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.9,
        ent_coef=0.01,
        seed=seed,
        device="cpu",
    )
    return model.learn(steps, AfterUpdates(watch)).policy


def train_ppo(task, steps, seed, watch):
    for made, network, _ in ppo.train(ppo.make_envs(task), steps, seed):
        watch(made, network)
    return network


def likeliest(network, observations, masks):
    if isinstance(network, CardPolicy):
        return network.predict(observations, action_masks=masks, deterministic=True)[0]
    return network.likeliest(observations, masks)


LEARNERS = {
    "maskable-ppo": ("MaskablePPO", train_maskable_ppo),
    "ppo": ("examples/ppo.py", train_ppo),
}


def trained(train, task, steps, seed, path):
    """The last network and its learning curve, which are kept in `path`."""
    if not path.exists():
        curve, began = Curve(task, steps, seed), time.process_time()
        network = train(task, steps, seed, curve.watch)
        rate = steps / (time.process_time() - began - curve.seconds)
        print(f"{task}, seed {seed}: {rate:,.0f} steps a CPU second", flush=True)
        torch.save((network, curve.points), path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
    return torch.load(path, weights_only=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("learner", choices=LEARNERS)
    parser.add_argument("--task", choices=TASKS, action="append", help="only this; may be repeated")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--deals", type=int, default=10_000)
    parser.add_argument("--out", type=Path, default="runs/baselines")
    given = parser.parse_args()
    name, train = LEARNERS[given.learner]
    # Down to whole rounds, since a learner would round up, and so pass the budget.
    steps = given.steps // LONGEST_ROUND * LONGEST_ROUND
    if steps <= 0:
        parser.error(f"--steps must be {LONGEST_ROUND} or more")

    torch.set_num_threads(1)
    folder, parts = given.out / given.learner, []
    folder.mkdir(parents=True, exist_ok=True)
    for task, seed in product(given.task or TASKS, range(given.seeds)):
        run = f"{gym.spec(task).name}-{steps}-seed-{seed}"
        parts.append(folder / f"{run}-{given.deals}-deals.json")
        if (folder / f"{run}.pt").exists():
            print(f"{task}, seed {seed}: trained already, in {folder}")
        if not parts[-1].exists():
            network, curve = trained(train, task, steps, seed, folder / f"{run}.pt")
            policy, curves = {task: partial(likeliest, network)}, {task: [curve]}
            trigon_agents.score(
                policy, given.deals, name=name, curves=curves, workers=1, save=parts[-1]
            )
    join = ["score", *parts, "--save", folder.with_suffix(".json")]
    subprocess.run([sys.executable, "-m", "trigon_train", *join], check=True)


if __name__ == "__main__":
    main()
