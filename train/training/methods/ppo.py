"""MaskablePPO from sb3-contrib, one round at a time."""

import warnings

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from trigon_agents.policies.network import PolicyNetwork
from trigon_train.sb3.vec_env import TrigonVecEnv
from trigon_train.training.methods.actor_critic import ActorCritic
from trigon_train.training.methods.hindsight import Hindsight
from trigon_train.training.methods.on_games import OnGames
from trigon_train.training.settings import PpoStage


class Ppo(OnGames):
    def __init__(self, stage: PpoStage, network: PolicyNetwork, mode: str) -> None:
        self._stage, device = stage, next(network.parameters()).device
        self.adapter = TrigonVecEnv(
            stage.envs,
            network.rules,
            mode=mode,
            reward=stage.reward,
            winnable_only=stage.winnable_only,
        )
        self.games = self.adapter.games
        self._hindsight = None
        if stage.solver_shaping or stage.critic_sees_all:
            self._hindsight = Hindsight(self.adapter, stage.solver_shaping, stage.gamma)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._ppo = MaskablePPO(
                ActorCritic,
                self._hindsight or self.adapter,
                n_steps=stage.steps_per_env,
                batch_size=min(stage.batch_size, stage.steps_per_round),
                n_epochs=stage.epochs,
                gamma=stage.gamma,
                gae_lambda=stage.gae_lambda,
                clip_range=stage.clip_range,
                ent_coef=stage.entropy,
                policy_kwargs={"network": network, "critic_sees_all": stage.critic_sees_all},
                device="cpu",
            )
        self._ppo.set_logger(Logger(None, []))
        # SB3's buffers stay on the CPU, where the features are made. Only the weights move.
        self.model = self._ppo.policy.to(device)
        self.optimiser = torch.optim.Adam(self.model.parameters(), eps=1e-5, fused=True)
        self._ppo.policy.optimizer = self.optimiser

    def train_round(self, learning_rate: float, seed: int) -> dict[str, float]:
        ppo = self._ppo
        ppo.lr_schedule = lambda _: learning_rate
        # The games may have been dealt or restored behind SB3's back.
        hindsight = self._hindsight
        ppo._last_obs = hindsight.current() if hindsight else self.games.in_play.observations()
        ppo._last_episode_starts = np.zeros(self._stage.envs, np.bool_)
        np.random.seed(seed)  # SB3 shuffles its batches with NumPy's global generator.
        # One iteration never reaches this interval, so SB3 keeps its figures for us.
        ppo.learn(self._stage.steps_per_round, log_interval=2, reset_num_timesteps=False)
        logged = ppo.logger.name_to_value
        names = ("loss", "value_loss", "entropy_loss", "approx_kl", "explained_variance")
        return {f"train/{name}": float(logged[f"train/{name}"]) for name in names}
