"""What the frozen agents choose, and what stored networks are shown, as digests.

The samples were recorded with release 0.1.0. Never write them again.
"""

import hashlib

import numpy as np

from trigon_agents import load
from trigon_agents.baselines.shortlist import shortlisted_masks
from trigon_agents.policies.move_features import move_features
from trigon_agents.policies.suit_features import suit_features
from trigon_env import TrigonVectorEnv
from trigon_env.observations.compact import positions_from


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def games_of(agent, game, deals=200):
    """Every action of an agent on the first deals."""
    envs = TrigonVectorEnv(deals, game, mode=agent.mode)
    observations, info = envs.reset(seed=0, options={"deal": range(deals)})
    playing, actions, wins = np.ones(deals, np.bool_), [], 0
    while playing.any():
        chosen = agent.act(observations, info["action_mask"])
        actions.append(chosen[playing].astype("<i2"))
        observations, _, terminated, truncated, info = envs.step(chosen)
        wins += int(info["is_success"][playing].sum())
        playing &= ~(terminated | truncated)
    return {"wins": wins, "actions": digest(*actions)}


def positions_in_play(game, games=40, steps=60):
    """Those with a choice. A sum of the observation picks each move, so no generator is needed."""
    envs, met = TrigonVectorEnv(games, game, mode="decisions"), []
    observations, info = envs.reset(seed=0)
    for step in range(steps):
        masks = info["action_mask"] != 0
        counts = masks.sum(axis=1)
        met.append((observations[counts > 1], masks[counts > 1]))
        picks = (observations.astype(np.int64) @ np.arange(226) + step) % counts
        observations, *_, info = envs.step((masks.cumsum(axis=1) > picks[:, None]).argmax(axis=1))
    observations, masks = map(np.concatenate, zip(*met, strict=True))
    return positions_from(observations, envs.rules), masks


def record(game):
    positions, masks = positions_in_play(game)
    return {
        "greedy": games_of(load("greedy", game), game),
        "heuristic": games_of(load("heuristic", game), game),
        "shortlists": digest(shortlisted_masks(positions, masks)),
        "suit features": digest(suit_features(positions)),
        "move features": digest(move_features(positions, *np.nonzero(masks))),
    }


def scores(network):
    """A network's logits for the actions that it allows, in a few positions."""
    import torch

    positions, masks = positions_in_play(network.rules, games=3, steps=30)
    with torch.inference_mode():
        logits = network(positions[::6], masks[::6]).numpy()
    return [
        {str(action): round(float(row[action]), 6) for action in np.flatnonzero(row > -1e3)}
        for row in logits
    ]
