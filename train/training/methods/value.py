"""Learning the chance of winning from an afterstate, by TD(λ) on the network's own games.

Games and batches are cut into parts of a fixed size, which threads share. So the result does not
depend on the number of cores.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from loky import cpu_count

from trigon_agents.expert.agent import NETWORKS
from trigon_agents.expert.gradients import Examples
from trigon_agents.expert.luck import NO_TURN, PLACES
from trigon_agents.expert.value import as_fixed, value_of
from trigon_agents.names import POLICY_FILE
from trigon_agents.policies.agent import read_weights
from trigon_agents.policies.policy_file import read_info
from trigon_agents.policies.tensors import Weights, part_of, prefixed
from trigon_agents.policies.value_network import ValueNetwork
from trigon_env.engine.state import OBSERVATION_SIZE, POSITION, Array
from trigon_env.jit.lanes import FIXED_STEP
from trigon_env.observations.compact import positions_from
from trigon_env.rules import blank_positions
from trigon_train.training.methods.muon import Muon
from trigon_train.training.methods.on_games import optimiser_state, restore_optimiser
from trigon_train.training.methods.self_play import (
    GOES_ON,
    Habits,
    Steps,
    blank_steps,
    deal_all,
    lambda_returns,
    play_steps,
)
from trigon_train.training.settings import Settings, ValueStage

Result = TypeVar("Result")

_SMALL_ERROR = 0.04  # In the chance of winning. Smaller ones are sampled, to save time.
_USUAL_MOVES = 4  # Each of a game's moves is one position for the network.


class ValueLearning:
    def __init__(self, stage: ValueStage, network: ValueNetwork) -> None:
        self._stage, self._network = stage, network
        self._luck = network.table.new_zeros(PLACES, network.settings.width, requires_grad=True)
        # Between rounds the table is rounded, so that a policy plays in fixed numbers too.
        self._remainders = torch.zeros_like(network.table)
        self._weights = [*network.parameters(), self._luck]
        matrices = [network.first.weight, network.second.weight] if stage.muon_share else []
        self._muon = Muon(matrices, stage.weight_decay) if matrices else None
        others = [each for each in self._weights if not any(each is one for one in matrices)]
        self._optimiser = torch.optim.AdamW(others, weight_decay=stage.weight_decay, fused=True)
        self._mixes = mixes = network.mixes or (network.rules,)
        # A game keeps its mix, so that each mix gets as many steps.
        self._games = np.empty(stage.envs, POSITION)
        for first, rules in enumerate(mixes):
            self._games[first :: len(mixes)] = blank_positions(rules)
        self._steps = blank_steps(stage.envs, stage.steps_per_env)
        self._cores = cpu_count()
        self._threads = ThreadPoolExecutor(self._cores)

    def start(self, seed: int) -> None:
        deal_all(self._games, seed % 2**63)

    def train_round(self, learning_rate: float, seed: int) -> dict[str, float]:
        stage, steps, generator = self._stage, self._steps, np.random.default_rng(seed)
        self._play(generator)
        if not stage.subtract_luck:
            steps.turning[...] = NO_TURN
        targets = lambda_returns(steps, stage.td_lambda).ravel()
        examples = Examples(steps.afterstates.ravel(), targets, steps.turning.reshape(-1, PLACES))
        self._optimiser.param_groups[0]["lr"] = learning_rate
        if self._muon and stage.muon_share:
            self._muon.param_groups[0]["lr"] = learning_rate * stage.muon_share
        table = self._network.table.detach()
        table += self._remainders
        losses = [
            self._learn(examples, batch)
            for _ in range(stage.epochs)
            # In order, a game's positions stand together and find their weights in the cache.
            for batch in map(np.sort, _parts(generator.permutation(len(targets)), stage.batch_size))
        ]
        self._remainders = table - (table / FIXED_STEP).round() * FIXED_STEP
        table -= self._remainders
        endings = steps.endings[steps.endings != GOES_ON]
        figures = {"train/loss": float(np.mean(losses))}
        return figures | {"train/win_rate": float(endings.mean())} if len(endings) else figures

    def state(self) -> Weights:
        seen = self._games.view(np.uint8).reshape(len(self._games), -1)[:, :OBSERVATION_SIZE]
        games = {"games/seen": seen, "games/decks": self._games["deck"]}
        tensors = {name: torch.from_numpy(each) for name, each in games.items()}
        tensors |= {"luck": self._luck.detach(), "remainders": self._remainders}
        if self._muon:
            tensors |= prefixed("muon", optimiser_state(self._muon))
        return tensors | optimiser_state(self._optimiser)

    def restore(self, state: Weights) -> None:
        restore_optimiser(self._optimiser, state)
        if self._muon:
            restore_optimiser(self._muon, part_of(state, "muon"))
        self._luck.detach().copy_(state["luck"])
        self._remainders.copy_(state["remainders"])
        seen, mixes = state["games/seen"].numpy(), self._mixes
        for first, rules in enumerate(mixes):
            self._games[first :: len(mixes)] = positions_from(seen[first :: len(mixes)], rules)
        self._games["deck"] = state["games/decks"].numpy()

    def _play(self, generator: np.random.Generator) -> None:
        weights, size = self._network.arrays(), self._stage.part_size // _USUAL_MOVES
        weights["table"], luck = as_fixed(weights["table"]), self._luck.detach().cpu().numpy()
        habits = Habits(self._stage.exploration, self._stage.played_on)

        def play_part(seed: int, games: Array, *steps: Array) -> None:
            play_steps(games, value_of(weights), luck, habits, seed, Steps(*steps))

        games, *steps = (_parts(rows, size) for rows in (self._games, *self._steps))
        self._map(play_part, generator.integers(2**63, size=len(games)), games, *steps)

    def _learn(self, examples: Examples, batch: Array) -> float:
        def gradients(rows: Array) -> tuple[torch.Tensor, ...]:
            part = Examples(*(each.take(rows, axis=0) for each in examples))
            return self._network.gradients(part, self._luck, 1 / len(batch), _SMALL_ERROR)

        first, *others = self._map(gradients, _parts(batch, self._stage.part_size))
        for other in others:
            for total, more in zip(first, other, strict=True):
                total += more
        for weights, gradient in zip(self._weights, first[:-1], strict=True):
            weights.grad = gradient.contiguous()
        self._optimiser.step()
        if self._muon:
            self._muon.step()
        return float(first[-1])

    def _map(self, work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
        return list((self._threads.map if self._cores > 1 else map)(work, *arguments))


def starting_weights(settings: Settings) -> Weights:
    """Those of the run, policy file or network of `expert` that `start_from` names."""
    shipped = {f"expert:{name}": path for name, path in NETWORKS.items()}
    name = settings.start_from or ""
    path = shipped.get(name, Path(name))
    path = path / POLICY_FILE if path.is_dir() else path
    if not path.is_file():
        raise ValueError(
            f"start_from names {name}, which is no run, no policy file and none of "
            + ", ".join(shipped)
        )
    info = read_info(path)
    if info.network != settings.network:
        raise ValueError(f"start_from needs a value network as wide as this one, unlike {name}")
    if info.mixes and not settings.mixes:
        raise ValueError(f"{name} is told the rules: to start from it, write game as a list")
    return read_weights(path, info)


def _parts(rows: Array, most: int) -> list[Array]:
    return np.array_split(rows, -(-len(rows) // most))
