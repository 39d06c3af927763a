"""From an agent's name to the agent."""

import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from trigon_agents.baselines import GreedyAgent, HeuristicAgent, RandomAgent
from trigon_agents.protocol import Agent
from trigon_agents.search import SearchAgent
from trigon_env.checks import brief, one_of, seed_number
from trigon_env.options import MODES
from trigon_env.rules import Rules, get_rules

POLICY_FILE = "policy.safetensors"

_SHIPPED = Path(__file__).parent / "learned"
_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*(\.\w+)*")


def _learned(path: Path, game: Rules, seed: int) -> Agent:
    from trigon_agents.learned.agent import load_policy  # Only learned agents need torch.

    return load_policy(path, game, seed)


_NAMED: dict[str, Callable[..., Agent]] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "heuristic": HeuristicAgent,
    "search": SearchAgent,
    "pretrained": partial(_learned, _SHIPPED / "pretrained.safetensors"),
    "pretrained-full": partial(_learned, _SHIPPED / "pretrained-full.safetensors"),
}


def load(
    name: str | os.PathLike[str], game: str | Rules = "trigon", seed: int = 0, **keywords: Any
) -> Agent:
    """Make an agent from its name, a run folder, a policy file or `module:factory`.

    A factory gets `keywords`, and those of `game` (as a name) and `seed` that it accepts.
    """
    rules, seed = get_rules(game), seed_number(seed)
    if path := policy_path(name):
        return _call(str(name), partial(_learned, path), {"game": rules, "seed": seed}, keywords)
    if isinstance(name, str) and _IMPORT_PATH.fullmatch(name):
        return _users_agent(name, {"game": rules.name, "seed": seed}, keywords)
    try:
        factory = _NAMED[one_of("agent", str(name), _NAMED)]
    except ValueError as error:
        raise ValueError(f"{error}, or give a run folder or module:factory") from None
    return _call(str(name), factory, {"game": rules, "seed": seed}, keywords)


def policy_path(name: str | os.PathLike[str]) -> Path | None:
    """The policy file that `name` means, if it is a run folder or a file."""
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"an agent is named by text or a path, not {brief(name)}")
    if not name or name in _NAMED or not os.path.exists(name):  # noqa: PTH110 (never raises)
        return None
    path = Path(name)
    if not path.is_dir():
        return path
    if not (path / POLICY_FILE).is_file():
        raise ValueError(f"{path} is not a run folder with a policy: it has no {POLICY_FILE}")
    return path / POLICY_FILE


def run_folders(name: str) -> list[str]:
    """The runs in a folder of several seeds, or else just `name`."""
    if name in _NAMED or not os.path.isdir(name) or Path(name, POLICY_FILE).exists():  # noqa: PTH112
        return [name]
    runs = [str(policy.parent) for policy in Path(name).glob(f"seed-*/{POLICY_FILE}")]
    return sorted(runs, key=lambda run: (len(run), run)) or [name]


def _call(
    name: str, factory: Callable[..., Agent], offered: dict[str, Any], keywords: dict[str, Any]
) -> Agent:
    signature = inspect.signature(factory)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    taken = {key: offered[key] for key in offered if takes_any or key in signature.parameters}
    try:
        signature.bind(**taken, **keywords)
    except TypeError as error:
        raise ValueError(f"the agent {name} cannot be made: {error}") from None
    return factory(**taken, **keywords)


def _users_agent(name: str, offered: dict[str, Any], keywords: dict[str, Any]) -> Agent:
    module, _, attributes = name.partition(":")
    # As for `python -m`, but last, so that a stray file hides no library.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        factory: Any = importlib.import_module(module)
        for attribute in attributes.split("."):
            factory = getattr(factory, attribute)
        agent = _call(name, factory, offered, keywords)
    except Exception as error:
        raise ValueError(
            f"the agent {name} could not be loaded: {type(error).__name__}: {error}"
        ) from error
    if getattr(agent, "mode", None) not in MODES or not callable(getattr(agent, "act", None)):
        raise ValueError(
            f"the agent {name} needs a method act(observations, masks), and a mode that is "
            f"'full' or 'decisions'"
        )
    return agent
