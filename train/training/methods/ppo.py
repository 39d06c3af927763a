"""MaskablePPO from sb3-contrib, one round at a time, with a policy network and a critic."""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from trigon_agents.policies.move_features import POSITION_FEATURES, position_features
from trigon_agents.policies.network import PolicyNetwork, SuitTower, dense_layers, rule_features
from trigon_agents.policies.suit_features import (
    MOST_FACE_DOWN,
    SUIT_FEATURES,
    TABLE_FEATURES,
    suit_features,
    table_features,
)
from trigon_agents.policies.tensors import for_module
from trigon_env.engine.card_sets import RANKS, SUITS
from trigon_env.engine.state import OBSERVATION_SIZE, POSITION, SHARED_ACTIONS, Array
from trigon_env.notation import shared_actions
from trigon_env.observations.compact import positions_from
from trigon_train.sb3.card_policy import CardPolicy
from trigon_train.sb3.scoring_policy import ScoringPolicy
from trigon_train.sb3.vec_env import TrigonVecEnv
from trigon_train.training.methods.hindsight import IN_UNSEEN_STOCK, Hindsight
from trigon_train.training.methods.on_games import OnGames
from trigon_train.training.settings import PpoStage

_CRITIC_WIDTH = 32


class Ppo(OnGames, ABC):
    def __init__(
        self,
        stage: PpoStage,
        policy: type[ScoringPolicy],
        envs: VecEnv,
        device: torch.device | str,
        **keywords: Any,
    ) -> None:
        """`keywords` are the policy's, and `device` is where SB3 puts each batch."""
        self._stage = stage
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._ppo = MaskablePPO(
                policy,
                envs,
                n_steps=stage.steps_per_env,
                batch_size=min(stage.batch_size, stage.steps_per_round),
                n_epochs=stage.epochs,
                gamma=stage.gamma,
                gae_lambda=stage.gae_lambda,
                clip_range=stage.clip_range,
                ent_coef=stage.entropy,
                policy_kwargs=keywords,
                device=device,
            )
        self._ppo.set_logger(Logger(None, []))

    @abstractmethod
    def observations(self) -> Array:
        """Of the games in play, as the policy takes them."""

    def train_round(self, learning_rate: float, seed: int) -> dict[str, float]:
        ppo = self._ppo
        ppo.lr_schedule = lambda _: learning_rate
        # The games may have been dealt or restored behind SB3's back.
        ppo._last_obs = self.observations()
        ppo._last_episode_starts = np.zeros(self._stage.envs, np.bool_)
        np.random.seed(seed)  # SB3 shuffles its batches with NumPy's global generator.
        # One iteration never reaches this interval, so SB3 keeps its figures for us.
        ppo.learn(self._stage.steps_per_round, log_interval=2, reset_num_timesteps=False)
        logged = ppo.logger.name_to_value
        names = ("loss", "value_loss", "entropy_loss", "approx_kl", "explained_variance")
        return {f"train/{name}": float(logged[f"train/{name}"]) for name in names}

    def _optimise_on(self, device: torch.device) -> None:
        self.model = self._ppo.policy.to(device)
        self.optimiser = torch.optim.Adam(self.model.parameters(), eps=1e-5, fused=True)
        self._ppo.policy.optimizer = self.optimiser


class PpoOnPlanes(Ppo):
    """`CardPolicy` on the observations and actions of the tasks, with the network as its actor."""

    def __init__(self, stage: PpoStage, network: PolicyNetwork, mode: str) -> None:
        device = next(network.parameters()).device
        envs = _envs(stage, network, mode, actions="shared", observation="planes_and_rules")
        self.games = envs.games
        super().__init__(stage, CardPolicy, envs, device, width=network.settings.width)
        self._ppo.policy.actor = network.scorer
        self._optimise_on(device)

    def observations(self) -> Array:
        return self.games.in_play.shown()


class PpoOnFeatures(Ppo):
    """For the networks that take positions, and make their own inputs from them."""

    def __init__(self, stage: PpoStage, network: PolicyNetwork, mode: str) -> None:
        self.adapter = _envs(stage, network, mode, actions="shared" if network.mixes else "own")
        self.games = self.adapter.games
        self._wrapper: Hindsight | _InOwnActions | None = None
        if network.mixes:
            self._wrapper = _InOwnActions(self.adapter)
        elif stage.solver_shaping or stage.critic_sees_all:
            self._wrapper = Hindsight(self.adapter, stage.solver_shaping, stage.gamma)
        # SB3's buffers stay on the CPU, where the features are made. Only the weights move.
        device = next(network.parameters()).device
        envs, sees_all = self._wrapper or self.adapter, stage.critic_sees_all
        super().__init__(stage, ActorCritic, envs, "cpu", network=network, critic_sees_all=sees_all)
        self._optimise_on(device)

    def observations(self) -> Array:
        return self._wrapper.current() if self._wrapper else self.games.in_play.observations()


def _envs(stage: PpoStage, network: PolicyNetwork, mode: str, **shown: str) -> TrigonVecEnv:
    return TrigonVecEnv(
        stage.envs,
        network.mixes or network.rules,
        mode=mode,
        reward=stage.reward,
        winnable_only=stage.winnable_only,
        **shown,
    )


class ActorCritic(ScoringPolicy):
    """The network gets the player's observation. After it come the mix's number, or hidden cards.

    Those cards go to the critic alone.
    """

    def __init__(
        self, *arguments: Any, network: PolicyNetwork, critic_sees_all: bool, **keywords: Any
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.network = network
        self.critic: nn.Module
        if network.settings.kind == "moves_ahead" and not critic_sees_all:
            self.critic = _CriticOfCounts(sees_rules=bool(network.mixes))
        else:
            self.critic = _CriticOfCards(critic_sees_all)

    def _build(self, lr_schedule: Schedule) -> None:
        """None of the stock layers is used."""

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.critic(*self._split(obs))
        return values

    def values_and_logits(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        positions, more = self._split(observations)
        logits = self.network(positions, np.asarray(masks) != 0)
        return self.critic(positions, more), logits

    def _split(self, observations: Tensor) -> tuple[Array, Array]:
        seen, more = np.hsplit(observations.cpu().numpy(), [OBSERVATION_SIZE])
        if not self.network.mixes:
            return positions_from(seen, self.network.rules), more
        positions = np.empty(len(seen), POSITION)
        for mix in np.unique(more):
            rows = np.flatnonzero(more == mix)
            positions.put(rows, positions_from(seen[rows], self.network.mixes[int(mix)]))
        return positions, more


class _CriticOfCards(nn.Module):
    def __init__(self, sees_all: bool) -> None:
        super().__init__()
        self._sees_all = sees_all
        self.tower = SuitTower(SUIT_FEATURES + 2 * RANKS * sees_all, _CRITIC_WIDTH)
        self.value = nn.Linear(_CRITIC_WIDTH, 1)

    def forward(self, positions: Array, hidden: Array) -> Tensor:
        features = suit_features(positions)
        if self._sees_all:
            places = hidden.reshape(-1, SUITS, RANKS)
            in_stock = places == IN_UNSEEN_STOCK
            depths = np.where(in_stock, 0, places) / MOST_FACE_DOWN
            features = np.concatenate([features, in_stock, depths], axis=2, dtype=np.float32)
        values: Tensor = self.value(self.tower(for_module(self, features)).mean(dim=1))
        return values.cpu()


class _CriticOfCounts(nn.Module):
    """Sees how far a game has got, at a small part of the cost of seeing each card."""

    def __init__(self, sees_rules: bool) -> None:
        super().__init__()
        self._sees_rules = sees_rules
        inputs = POSITION_FEATURES + TABLE_FEATURES + RANKS * sees_rules
        self.layers = dense_layers(inputs, _CRITIC_WIDTH)

    def forward(self, positions: Array, hidden: Array) -> Tensor:
        features = [position_features(positions), table_features(positions)]
        if self._sees_rules:
            features.append(rule_features(positions))
        values: Tensor = self.layers(for_module(self, np.hstack(features)))
        return values.cpu()


class _InOwnActions(VecEnvWrapper):
    """A list of games, each in its own action numbers, and with its mix's number appended."""

    def __init__(self, adapter: TrigonVecEnv) -> None:
        super().__init__(adapter, spaces.Box(0, 2**16 - 1, (OBSERVATION_SIZE + 1,), np.uint16))
        self._games = adapter.games
        mixes = self._games.in_play.options.mixes
        # By mix and own action. One that a mix lacks is SHARED_ACTIONS, which is never allowed.
        self._shared = np.full((len(mixes), SHARED_ACTIONS), SHARED_ACTIONS)
        for numbers, rules in zip(self._shared, mixes, strict=True):
            numbers[: rules.action_count] = shared_actions(rules)

    def reset(self) -> Array:
        self.venv.reset()
        return self.current()

    def current(self) -> Array:
        in_play = self._games.in_play
        return np.column_stack([in_play.observations(), in_play.mix_numbers]).astype(np.uint16)

    def step_async(self, actions: Array) -> None:
        self._playing = self._games.in_play.mix_numbers.copy()
        self.venv.step_async(self._shared[self._playing, actions])

    def step_wait(self) -> VecEnvStepReturn:
        _, rewards, ended, infos = self.venv.step_wait()
        for row in np.flatnonzero(ended):
            last = infos[row]["terminal_observation"]
            infos[row]["terminal_observation"] = np.append(last, self._playing[row])
        return self.current(), rewards, ended, infos

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> list[Any]:
        assert method_name == "action_masks"  # MaskablePPO asks for nothing else.
        masks = np.pad(self._games.action_masks(), [(0, 0), (0, 1)])
        return list(np.take_along_axis(masks, self._shared[self._games.in_play.mix_numbers], 1))
