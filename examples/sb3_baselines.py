"""The two stock MaskablePPO baselines of docs/results.md, each on three seeds and one core.

python examples/sb3_baselines.py trigon
python examples/sb3_baselines.py klondike_draw3
"""

import argparse
import json
import time
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

from trigon_agents import evaluate, from_sb3
from trigon_train import CardPolicy, TrigonVecEnv

ENVS = 1024
STEPS = {"trigon": 600_000, "klondike_draw3": 2_000_000}
DEALS = {"trigon": 1_000_000, "klondike_draw3": 20_000}


def new_model(game: str, seed: int) -> MaskablePPO:
    keywords = {"mode": "useful", "observation": "planes", "reward": "win"}
    shared = {"batch_size": 1024, "n_epochs": 1, "gamma": 1.0, "seed": seed, "device": "cpu"}
    if game == "trigon":
        # Most of the 780 inputs have no bearing on a King, and strong decay lets the net drop them.
        decay = {"optimizer_class": torch.optim.AdamW, "optimizer_kwargs": {"weight_decay": 2.0}}
        envs = TrigonVecEnv(ENVS, game, winnable_only=True, **keywords)
        return MaskablePPO(
            "MlpPolicy", envs, lambda left: 2e-3 * left, n_steps=8, policy_kwargs=decay, **shared
        )
    envs = TrigonVecEnv(ENVS, game, **keywords)
    return MaskablePPO(CardPolicy, envs, lambda left: 1e-3 * left, n_steps=16, **shared)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("game", choices=STEPS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--deals", type=int)
    parser.add_argument("--out", type=Path, default="runs/sb3")
    given = parser.parse_args()
    game, agents = given.game, {}

    given.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for seed in range(given.seeds):
        model, began = new_model(game, seed), time.process_time()
        # SB3 would round up to whole rounds, past the budget and to a learning rate below 0.
        steps, in_round = given.steps or STEPS[game], ENVS * model.n_steps
        model.learn(max(steps // in_round, 1) * in_round)
        print(f"seed {seed}: {model.num_timesteps:,} steps in {time.process_time() - began:.0f} s")
        model.save(given.out / f"{game}-seed-{seed}.zip")
        agents[f"seed-{seed}"] = from_sb3(model, game)

    # Trigon's solver is quick, and gives the share of the winnable deals.
    solver = {} if game == "trigon" else {"solver_budget": 0}
    result = evaluate(agents, game, deals=given.deals or DEALS[game], workers=1, **solver)
    (given.out / f"{game}.json").write_text(json.dumps(result, indent=2))
    for agent in (*result["agents"], result["reference"]):
        low, high = agent["interval"]
        share = agent["share_of_winnable"]
        print(
            f"{agent['name']} wins {agent['win_rate']:.2%} ({low:.2%} to {high:.2%})"
            + (f", or {share[0]:.2%} of the winnable deals" if share else "")
            + f"; {agent['cut_off_games']} games cut off"
        )


if __name__ == "__main__":
    main()
