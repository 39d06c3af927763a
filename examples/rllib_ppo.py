"""PPO in RLlib on a task. RLlib's own masking module takes no planes, so this brings one that does.

pip install "ray[rllib]"    # It pins Gymnasium, so give it a virtual environment of its own.
RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 python examples/rllib_ppo.py    # Keeps Ray on loopback.
"""

import gymnasium as gym
import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env
from torch import nn

import trigon_agents
from trigon_env import MaskInObservation

TASK = "Patience/Klondike-v0"


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        inputs = int(np.prod(self.observation_space["observations"].shape))
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(inputs, 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, self.action_space.n), nn.Linear(64, 1)

    def _forward(self, batch, **keywords):
        seen = batch[Columns.OBS]
        logits = self.actor(self.body(seen["observations"]))
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e8)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(self.body(batch[Columns.OBS]["observations"])).squeeze(1)


register_env("patience", lambda _: MaskInObservation(gym.make(TASK, illegal="raise"), "rllib"))
ray.init(address="local", num_cpus=1, include_dashboard=False)
algorithm = (
    PPOConfig()
    .environment("patience", disable_env_checking=True)  # The check would play a masked action.
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
    .training(lr=1e-3, gamma=1.0, train_batch_size_per_learner=2048, num_epochs=2)
    .debugging(seed=0)
    .build_algo()
)
for _ in range(2):
    algorithm.train()
module = algorithm.get_module()


def policy(observations, masks):
    seen = {key: torch.as_tensor(values) for key, values in observations.items()}
    return module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS].argmax(dim=1)


agent = trigon_agents.from_policy(policy, MaskInObservation(gym.make_vec(TASK, 64), "rllib"))
result = trigon_agents.evaluate({"mine": agent}, deals=200, split="validation", solver_budget=0)
print(f"won {result['agents'][0]['wins']} of 200 games")
algorithm.stop()
