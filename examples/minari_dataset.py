"""Record the expert's games as a Minari dataset, with its chance of winning after each action.

Minari keeps datasets in ~/.minari/datasets, or in the folder that MINARI_DATASETS_PATH names.
"""

import gymnasium as gym
import minari
import numpy as np

import trigon_agents

DATASET = "trigon/klondike-draw3-expert-v0"

expert = trigon_agents.load("expert", game="klondike_draw3", budget=0)


class WithValues(gym.Wrapper):
    """Adds `info["values"]`: a chance for each action, and NaN where it is masked."""

    def reset(self, **keywords):
        observation, info = self.env.reset(**keywords)
        return observation, self.judged(observation, info)

    def step(self, action):
        observation, *results, info = self.env.step(action)
        return observation, *results, self.judged(observation, info)

    def judged(self, observation, info):
        values = expert.values(observation[None], info["action_mask"][None])[0]
        return info | {"values": values.astype(np.float32)}


game = gym.make("trigon_env:KlondikeDraw3-v0", mode=expert.mode, reward="win", illegal="raise")
env = minari.DataCollector(WithValues(game), record_infos=True)

for seed in range(20):
    observation, info = env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        action = expert.act(observation[None], info["action_mask"][None])[0]
        observation, _, terminated, truncated, info = env.step(action)

if DATASET in minari.list_local_datasets():
    minari.delete_dataset(DATASET)  # Minari will not overwrite this script's last recording.
env.create_dataset(
    DATASET,
    eval_env=game,
    algorithm_name="expert,budget=0",
    description="Klondike draw 3, played and judged by the expert of trigon-env.",
)
env.close()

dataset = minari.load_dataset(DATASET)
wins = expected = 0
for episode in dataset:
    # There is a row of each for every observation, the last included.
    masks, values = episode.infos["action_mask"], episode.infos["values"]
    assert (np.isnan(values) == (masks == 0)).all()
    expected += values[0, episode.actions[0]]
    wins += episode.infos["is_success"][-1]
print(f"at their first moves it expected to win {expected:.1f} games")
print(f"won {wins} of {dataset.total_episodes} games")
