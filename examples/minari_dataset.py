"""Record the heuristic's games as a Minari dataset, and load them back with their masks.

Minari keeps datasets in ~/.minari/datasets, or in the folder that MINARI_DATASETS_PATH names.
"""

import gymnasium as gym
import minari
import numpy as np

import trigon_agents

DATASET = "trigon/heuristic-example-v0"

agent = trigon_agents.load("heuristic", game="trigon")
game = gym.make("trigon_env:Trigon-v0", mode=agent.mode, reward="win", illegal="raise")
env = minari.DataCollector(game, record_infos=True)  # The masks are in the infos.

for seed in range(50):
    observation, info = env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        action = agent.act(observation[None], info["action_mask"][None])[0]
        observation, _, terminated, truncated, info = env.step(action)

if DATASET in minari.list_local_datasets():
    minari.delete_dataset(DATASET)  # Minari will not overwrite this script's last recording.
env.create_dataset(
    DATASET,
    eval_env=game,
    algorithm_name="heuristic",
    description="Trigon, played by the heuristic agent of trigon-env.",
)
env.close()

dataset = minari.load_dataset(DATASET)
wins = 0
for episode in dataset:
    masks = episode.infos["action_mask"]  # One for each observation, the last included.
    assert masks[np.arange(len(episode)), episode.actions].all()
    wins += episode.infos["is_success"][-1]
print(f"won {wins} of {dataset.total_episodes} games")
