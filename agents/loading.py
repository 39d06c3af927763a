"""From a name to its agent."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from trigon_agents.baselines.search import SearchAgent
from trigon_agents.baselines.simple import GreedyAgent, HeuristicAgent, RandomAgent
from trigon_agents.names import LABEL, PRETRAINED, policy_path, sb3_path, split_name
from trigon_agents.policies.policy_file import read_info
from trigon_agents.policies.sb3 import load_sb3
from trigon_agents.policies.users_policy import UsersPolicy
from trigon_agents.protocol import Agent, checked_agent
from trigon_agents.tasks import for_game
from trigon_agents.users_code import IMPORT_PATH, call_factory, imported
from trigon_env.checks import one_of, seed_number, whole_number
from trigon_env.rules import Rules


def load(
    name: str | os.PathLike[str], game: str | Rules | None = None, seed: int = 0, **keywords: Any
) -> Agent:
    """Make an agent from its name, a run folder, a policy file, `sb3:FILE` or `module:factory`.

    `game` is by default the one that it was trained on, or else Trigon. For a task's id, the agent
    has the task's mode, observations and actions. Keywords may also follow the name, as in
    `expert,budget=50`. A factory gets them, and those of `game` and `seed` that it accepts.
    """
    source, keywords = source_and_keywords(name, keywords)
    keywords.pop(LABEL, None)
    seed = seed_number(seed)
    if game is None and (path := sb3_path(source)):
        return open_sb3(path, None, seed, keywords)
    if game is None:
        game = read_info(path).game if (path := policy_path(source)) else "trigon"

    def build(rules: Rules, task_mode: str | None) -> Agent:
        return make_agent(source, rules, seed, keywords, task_mode)

    return for_game(build, game, keywords.get("mode"))


def source_and_keywords(
    name: str | os.PathLike[str], more: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The keywords are those written in the name, and `more`."""
    source, written = split_name(name)
    if twice := written.keys() & more.keys():
        raise ValueError(f"the keyword {min(twice)} is given twice for the agent {name}")
    if "game" in written:
        raise ValueError(f"give the game on its own, not as a keyword of the agent {name}")
    if "seed" in written:
        whole_number(f"the seed of {name}", written["seed"], 0, 2**64 - 1)
    return source, {**written, **more}


def make_agent(
    source: str, rules: Rules, seed: int, keywords: Mapping[str, Any], task_mode: str | None = None
) -> Agent:
    """An agent on compact observations and the rules' own actions.

    `task_mode` is for one that has no mode of its own. A keyword `seed` replaces `seed`.
    """
    if path := sb3_path(source):
        return open_sb3(path, rules, seed, keywords).playing(rules, task_mode)
    keywords = dict(keywords)
    offered = {"game": rules, "seed": keywords.pop("seed", seed)}
    if path := policy_path(source):
        agent: Any = _learned(path, **offered, **keywords)
    elif IMPORT_PATH.fullmatch(source):
        return _users_agent(source, offered | {"game": rules.name}, keywords)
    else:
        if source == "random" and task_mode:
            keywords.setdefault("mode", task_mode)
        agent = call_factory(f"the agent {source}", _built_in(source), offered, keywords)
    agent.made_for, agent.source = rules, source
    return checked_agent(source, agent)


def open_sb3(
    path: Path, rules: Rules | None, seed: int, keywords: Mapping[str, Any]
) -> UsersPolicy:
    """With no game or mode but those that it was given."""
    offered = {"rules": rules} | ({} if "seed" in keywords else {"seed": seed})
    return call_factory(f"the agent sb3:{path}", partial(load_sb3, path), offered, keywords)


def _built_in(name: str) -> Callable[..., Agent]:
    shipped = Path(__file__).parent / "policies"
    factories: dict[str, Callable[..., Agent]] = {
        "random": RandomAgent,
        "greedy": GreedyAgent,
        "heuristic": HeuristicAgent,
        "search": SearchAgent,
        "expert": _expert,
        **{each: partial(_learned, shipped / f"{each}.safetensors") for each in PRETRAINED},
    }
    try:
        return factories[one_of("agent", name, factories)]
    except ValueError as error:
        raise ValueError(f"{error}, or give a run folder or module:factory") from None


def _expert(game: Rules, seed: int, budget: int | None = None) -> Agent:
    from trigon_agents.expert.agent import ExpertAgent  # Only this agent needs its kernels.

    return ExpertAgent(game, seed, budget)


def _learned(path: Path, /, game: Rules, seed: int, **keywords: Any) -> Agent:
    from trigon_agents.policies.agent import load_policy  # Only learned agents need torch.

    return call_factory(f"the agent {path}", partial(load_policy, path, game, seed), {}, keywords)


def _users_agent(name: str, offered: dict[str, Any], keywords: dict[str, Any]) -> Agent:
    try:
        agent = call_factory(f"the agent {name}", imported(name), offered, keywords)
    except Exception as error:
        raise ValueError(
            f"the agent {name} could not be loaded: {type(error).__name__}: {error}"
        ) from error
    return checked_agent(name, agent)
