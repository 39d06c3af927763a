"""The resumable state of a method that plays in the vector environment."""

import torch

from trigon_agents.policies.tensors import Weights, part_of, prefixed
from trigon_env.envs.vector import TrigonVectorEnv


class OnGames:
    """Keeps nothing between rounds but these three."""

    games: TrigonVectorEnv
    model: torch.nn.Module  # The network, and whatever is trained with it.
    optimiser: torch.optim.Optimizer

    def start(self, seed: int) -> None:
        self.games.reset(seed=seed)

    def state(self) -> Weights:
        arrays = self.games.in_play.to_arrays()
        games = {name: torch.from_numpy(each) for name, each in arrays.items()}
        state = prefixed("model", self.model.state_dict()) | prefixed("games", games)
        return state | optimiser_state(self.optimiser)

    def restore(self, state: Weights) -> None:
        self.model.load_state_dict(part_of(state, "model"))
        restore_optimiser(self.optimiser, state)
        games = part_of(state, "games")
        self.games.in_play.restore({name: each.numpy() for name, each in games.items()})


def optimiser_state(optimiser: torch.optim.Optimizer) -> dict[str, torch.Tensor]:
    state: dict[str, torch.Tensor] = {}
    for index, moments in optimiser.state_dict()["state"].items():
        state |= prefixed(f"optimiser-{index}", moments)
    return state


def restore_optimiser(optimiser: torch.optim.Optimizer, state: Weights) -> None:
    whole = optimiser.state_dict()
    for group in whole["param_groups"]:
        for index in group["params"]:
            if moments := part_of(state, f"optimiser-{index}"):
                whole["state"][index] = moments
    optimiser.load_state_dict(whole)
