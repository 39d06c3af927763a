"""From a network's settings to the network, its agent and its policy file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn

from trigon_agents.answers import answer_of
from trigon_agents.expert.planning_agent import PlanningAgent
from trigon_agents.policies.network import NamedModule, PolicyNetwork, one_thread
from trigon_agents.policies.policy_file import METADATA_KEY, NetworkSettings, PolicyInfo, read_info
from trigon_agents.policies.tensors import Weights, checksum, copied_to_cpu
from trigon_agents.policies.value_network import ValueNetwork
from trigon_agents.protocol import Agent, checked_batch, require_legal
from trigon_env.engine.card_sets import RANKS, UNSEEN
from trigon_env.engine.state import MAX_HEIGHT, NOT_SEEN, Array
from trigon_env.files.atomic import write_atomically
from trigon_env.observations.compact import observation_views
from trigon_env.rules import Rules, get_rules

# Equal scores round differently from batch to batch, so those this close count as a tie.
_TIE = 1e-4


class LearnedAgent:
    def __init__(
        self, network: PolicyNetwork, mode: str, seed: int = 0, game: Rules | None = None
    ) -> None:
        self._network, self.mode, self._rules = network, mode, game or network.rules
        self._generator = np.random.default_rng(seed)

    def act(self, observations: Array, masks: Array) -> Array:
        positions, allowed = checked_batch(observations, masks, self._rules)
        require_legal(positions, allowed, self.mode)
        with one_thread(), torch.no_grad():
            scores = self._network.eval()(positions, allowed, self._rules).numpy()
        if self._network.settings.samples:
            scores[allowed] += self._generator.gumbel(size=allowed.sum())
        actions: Array = (scores >= scores.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
        return actions


class _Blindfolded:
    """Plays `visibility=known` with the face-down cards hidden, which the network never saw."""

    def __init__(self, agent: Agent, known_rules: Rules) -> None:
        self._agent, self._rules, self.mode = agent, known_rules, agent.mode

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        checked_batch(observations, masks, self._rules)
        hidden = np.array(observations, np.uint8)
        views = observation_views(hidden)
        face_down = np.arange(MAX_HEIGHT) < views.face_down[..., None]
        cards = views.columns[face_down]
        views.cards[np.nonzero(face_down)[0], cards // RANKS, cards % RANKS] = NOT_SEEN
        views.columns[face_down] = UNSEEN
        actions: Array = answer_of(self._agent, hidden, masks, games)
        return actions


def build_network(
    rules: Rules,
    settings: NetworkSettings,
    named: NamedModule | None = None,
    mixes: Sequence[Rules] = (),
) -> nn.Module:
    """With fresh weights, on the CPU. `named` is the user's word for `settings.module`."""
    if settings.kind == "value":
        return ValueNetwork(rules, settings, mixes)
    return PolicyNetwork(rules, settings, named, mixes)


def agent_for(
    network: nn.Module,
    mode: str,
    seed: int = 0,
    budget: int | None = None,
    game: Rules | None = None,
) -> Agent:
    """The agent that plays by a network from `build_network`. `game` is one of its mixes."""
    if isinstance(network, ValueNetwork):
        budget = 0 if budget is None else budget
        return PlanningAgent(game or network.rules, network.arrays(), mode, seed, budget)
    if budget is not None:
        raise ValueError("budget is for a value network, and this policy has none")
    assert isinstance(network, PolicyNetwork)
    return LearnedAgent(network, mode, seed, game)


def save_policy(path: Path, weights: Weights, info: PolicyInfo) -> None:
    weights = copied_to_cpu(weights)
    described = info.model_copy(update={"checksum": checksum(weights)}).model_dump_json()
    write_atomically(path, safetensors.torch.save(weights, {METADATA_KEY: described}))


def read_weights(path: Path, info: PolicyInfo) -> Weights:
    try:
        weights = safetensors.torch.load(path.read_bytes())
    except (SafetensorError, RuntimeError, TypeError, KeyError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if checksum(weights) != info.checksum:
        raise ValueError(f"{path} is damaged: its weights do not match their checksum")
    return weights


def load_weights(network: nn.Module, weights: Weights) -> None:
    """Raises ValueError where torch would convert a type silently, or raise its own error."""
    for name, own in network.state_dict().items():
        if name in weights and weights[name].dtype != own.dtype:
            raise ValueError(f"{name} is {weights[name].dtype}, not {own.dtype}")
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(" ".join(str(error).split()[:60])) from None


def load_policy(
    path: Path,
    game: Rules,
    seed: int,
    network: NamedModule | None = None,
    budget: int | None = None,
) -> Agent:
    """The file's own word for its module is never imported: only `network` is."""
    info = read_info(path)
    mixes = [get_rules(mix) for mix in info.mixes]
    made_for = game if mixes else get_rules(info.game)  # One that is told the rules plays any.
    as_known = made_for.visibility == "hidden" and game == replace(made_for, visibility="known")
    if made_for != game and not as_known:
        raise ValueError(f"the policy {path} was made for {info.game}, not {game.name}")
    if (module := info.network.module) and network is None:
        raise ValueError(
            f"the policy {path} needs the network {module}, and opening a policy imports no code "
            f"unasked. If you trust that module, name it: RUN,network={module} on the command "
            f"line, or network={module!r} in Python"
        )
    if network is not None and not module:
        raise ValueError(f"the policy {path} has a built-in network: leave out network")
    weights = read_weights(path, info)
    with torch.random.fork_rng(devices=[]):  # Loading must not use up a user's random numbers.
        built = build_network(made_for, info.network, network, mixes)
    try:
        load_weights(built, weights)
    except ValueError as error:
        fault = "does not fit that network" if module else "is damaged"
        raise ValueError(f"{path} {fault}: {error}") from None
    agent = agent_for(built, info.mode, seed, budget)
    return _Blindfolded(agent, game) if as_known else agent
