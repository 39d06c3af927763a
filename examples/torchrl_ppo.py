"""PPO in TorchRL, sampling from a distribution that leaves out masked actions."""

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ActionMask, GymWrapper, TransformedEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from trigon_env import MaskInObservation

torch.manual_seed(0)
game = gym.make("Trigon-v0", mode="decisions", reward="win", illegal="raise")
env = GymWrapper(MaskInObservation(game, "torchrl"), categorical_action_encoding=True)
env = TransformedEnv(env, ActionMask())  # TorchRL's own random actions then obey the mask too.
env.set_seed(0)

inputs, actions = game.observation_space.shape[0], int(game.action_space.n)
actor = ProbabilisticActor(
    TensorDictModule(MLP(inputs, actions, num_cells=[64, 64]), ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(inputs, 1, num_cells=[64, 64]))
add_advantages = GAE(gamma=1.0, lmbda=0.95, value_network=critic)
ppo_loss = ClipPPOLoss(actor, critic)
optimiser = torch.optim.Adam(ppo_loss.parameters(), lr=3e-4)

wins = games = 0
for _ in range(4):
    with torch.no_grad():
        batch = add_advantages(env.rollout(256, actor, break_when_any_done=False))
    for _ in range(4):
        losses = ppo_loss(batch)
        optimiser.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimiser.step()
    wins += int(batch["next", "reward"].sum())
    games += int(batch["next", "done"].sum())
print(f"won {wins} of {games} games")
