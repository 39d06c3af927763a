"""Positions that agents meet, and policies to meet them with."""

import numpy as np

from tests.env.playing import random_actions
from trigon_env import TrigonVectorEnv
from trigon_env.rules import get_rules


def met_in_play(game, mode, games=12, steps=40, every=8):
    """Observations and masks from random play, those of finished games included."""
    envs, generator = TrigonVectorEnv(games, game, mode=mode), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    met = []
    for step in range(steps):
        if step % every == 0:
            met.append((observations, info["action_mask"]))
        observations, _, _, _, info = envs.step(random_actions(generator, info["action_mask"]))
    return tuple(map(np.concatenate, zip(*met, strict=True)))


def untrained_policy(path, game="trigon", mode="decisions", seed=0, config="a", **network):
    import torch

    from trigon_agents.policies.agent import save_policy
    from trigon_agents.policies.network import PolicyNetwork
    from trigon_agents.policies.policy_file import NetworkSettings, PolicyInfo

    rules, settings = get_rules(game), NetworkSettings(width=8, **network)
    torch.manual_seed(seed)
    info = PolicyInfo(game=rules.name, mode=mode, network=settings, config=config, seed=seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_policy(path, PolicyNetwork(rules, settings).state_dict(), info)
    return path
