"""DQN in Tianshou, whose greedy and exploring actions both obey `obs.mask`."""

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from trigon_env import MaskInObservation


def make_env():
    game = gym.make("Trigon-v0", mode="decisions", reward="win", illegal="raise")
    return MaskInObservation(game, "tianshou")


np.random.seed(0)
torch.manual_seed(0)
envs = DummyVectorEnv([make_env] * 8)
envs.seed(0)
sample = make_env()  # `envs.observation_space` would show the space from under the wrapper.
observations, actions = sample.observation_space["obs"], sample.action_space

network = Net(state_shape=observations.shape, action_shape=actions.n, hidden_sizes=[64, 64])
policy = DiscreteQLearningPolicy(model=network, action_space=actions, eps_training=0.2)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=1.0, target_update_freq=50)
buffer = VectorReplayBuffer(10_000, len(envs))
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(dqn, envs, buffer, exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=2048,
        collection_step_num_env_steps=64,
        update_step_num_gradient_steps_per_sample=0.1,
        show_progress=False,
    )
)

result = Collector(dqn, envs).collect(n_episode=200, reset_before_collect=True)
print(f"won {result.returns.sum():.0f} of {result.n_collected_episodes} games")
