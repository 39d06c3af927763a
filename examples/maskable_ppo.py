"""Stock MaskablePPO. It finds `action_masks()` by itself, so no wrapper is needed."""

import gymnasium as gym
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

env = gym.make("trigon_env:Trigon-v0", mode="decisions", reward="win", illegal="raise")
model = MaskablePPO("MlpPolicy", env, gamma=1.0, seed=0).learn(4096)
returns, _ = evaluate_policy(model, model.get_env(), 200, return_episode_rewards=True)
print(f"won {sum(returns):.0f} of {len(returns)} games")
