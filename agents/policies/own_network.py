"""A user's torch module as a policy's scorer: planes in, one logit for each action out."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from trigon_agents.policies.tensors import for_module
from trigon_agents.users_code import IMPORT_PATH, call_factory, imported
from trigon_env.checks import brief
from trigon_env.engine.state import Array
from trigon_env.observations.planes import PLANES, SHAPE, planes_of
from trigon_env.rules import Rules

# `module:factory`, or the factory itself.
NamedModule: TypeAlias = str | Callable[..., nn.Module]


class OwnScorer(nn.Module):
    def __init__(self, rules: Rules, named: NamedModule, keywords: Mapping[str, Any]) -> None:
        super().__init__()
        if not (callable(named) or (isinstance(named, str) and IMPORT_PATH.fullmatch(named))):
            raise ValueError(f"a network is named as module:factory, not {brief(named)}")
        try:
            self.module = _tried_module(rules, named, keywords)
        except Exception as error:
            name = getattr(named, "__name__", named)
            raise ValueError(
                f"the network {name} cannot be used: {type(error).__name__}: {error}"
            ) from error

    def forward(self, positions: Array, masks: Array) -> Tensor:
        if len(positions) == 0:  # Many modules cannot reshape an empty batch.
            return torch.zeros(masks.shape)
        logits: Tensor = self.module(for_module(self, planes_of(positions)))
        return logits.float()


def _tried_module(rules: Rules, named: NamedModule, keywords: Mapping[str, Any]) -> nn.Module:
    """One call finds a mistake before any training, and gives lazy layers their sizes."""
    offered = {"planes": PLANES, "actions": rules.action_count, "game": rules.name}
    factory = imported(named) if isinstance(named, str) else named
    module = call_factory("it", factory, offered, keywords)
    if not isinstance(module, nn.Module):
        raise TypeError(f"it gave {brief(module)}, which is not a torch module")
    if not list(module.parameters()):
        raise ValueError("it has no parameters to train")
    with torch.no_grad():
        logits = module.cpu().eval()(torch.zeros(2, *SHAPE))
    given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
    if given != (2, rules.action_count):
        raise ValueError(
            f"planes of the shape {(2, *SHAPE)} must give one logit for each action, in the shape "
            f"{(2, rules.action_count)}, not {given}"
        )
    return module
