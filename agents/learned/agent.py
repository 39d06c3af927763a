"""The agent that a network drives, and its policy file."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError

from trigon_agents.learned.network import PolicyNetwork, one_thread
from trigon_agents.learned.policy_file import METADATA_KEY, PolicyInfo, read_info
from trigon_agents.protocol import checked_batch, require_legal
from trigon_env.engine.state import Array
from trigon_env.files.atomic import write_atomically
from trigon_env.rules import Rules, get_rules

Weights = Mapping[str, torch.Tensor]

# Equal scores round differently from batch to batch, so those this close count as a tie.
_TIE = 1e-4


class LearnedAgent:
    def __init__(self, network: PolicyNetwork, mode: str, seed: int = 0) -> None:
        self._network, self.mode = network, mode
        self._generator = np.random.default_rng(seed)

    def act(self, observations: Array, masks: Array) -> Array:
        positions, allowed = checked_batch(observations, masks, self._network.rules)
        require_legal(positions, allowed, self.mode)
        with one_thread(), torch.inference_mode():
            scores = self._network(positions, allowed).numpy()
        if self._network.settings.samples:
            scores[allowed] += self._generator.gumbel(size=allowed.sum())
        actions: Array = (scores >= scores.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
        return actions


def checksum(weights: Weights) -> int:
    total = 0
    for name in sorted(weights):
        total = zlib.crc32(name.encode() + weights[name].numpy().tobytes(), total)
    return total


def save_policy(path: Path, weights: Weights, info: PolicyInfo) -> None:
    described = info.model_copy(update={"checksum": checksum(weights)}).model_dump_json()
    write_atomically(path, safetensors.torch.save(dict(weights), {METADATA_KEY: described}))


def load_policy(path: Path, game: Rules, seed: int) -> LearnedAgent:
    info = read_info(path)
    if get_rules(info.game) != game:
        raise ValueError(f"the policy {path} was made for {info.game}, not {game.name}")
    with torch.random.fork_rng(devices=[]):  # Loading must not use up a user's random numbers.
        network = PolicyNetwork(game, info.network)
    try:
        weights = safetensors.torch.load(path.read_bytes())
        if checksum(weights) != info.checksum:
            raise ValueError(f"{path} is damaged: its weights do not match their checksum")
        if any(each.dtype != torch.float32 for each in weights.values()):
            raise ValueError(f"{path} is damaged: its weights are not 32-bit floats")
        network.load_state_dict(weights)
    except (SafetensorError, RuntimeError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    return LearnedAgent(network, info.mode, seed)
