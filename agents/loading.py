"""From a name, such as `expert,budget=50`, `runs/a` or `sb3:model.zip`, to the agent."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from trigon_agents.baselines.search import SearchAgent
from trigon_agents.baselines.simple import GreedyAgent, HeuristicAgent, RandomAgent
from trigon_agents.policies.sb3 import load_sb3
from trigon_agents.protocol import Agent
from trigon_agents.users_code import IMPORT_PATH, call_factory, import_from_here, imported
from trigon_env.checks import brief, one_of, seed_number, whole_number
from trigon_env.envs.options import MODES
from trigon_env.rules import Rules, get_rules

POLICY_FILE = "policy.safetensors"
SEARCHERS = ("search", "expert")  # Slow agents, which take a budget.
SB3_PREFIX = "sb3:"
LABEL = "as"  # What tables call the agent. No factory can have a parameter of this name.

_BEFORE_KEYWORD = re.compile(r",(?=\s*[^\W\d]\w*\s*=)")
_WHOLE = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,40})")
_FRACTION = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+)", re.I)
_WORDS = {"true": True, "false": False, "none": None}
_SHIPPED = Path(__file__).parent / "policies"


def _learned(path: Path, /, game: Rules, seed: int, **keywords: Any) -> Agent:
    from trigon_agents.policies.agent import load_policy  # Only learned agents need torch.

    return call_factory(f"the agent {path}", partial(load_policy, path, game, seed), {}, keywords)


def _expert(game: Rules, seed: int, budget: int | None = None) -> Agent:
    from trigon_agents.expert.agent import ExpertAgent  # Only this agent needs its kernels.

    return ExpertAgent(game, seed, budget)


_NAMED: dict[str, Callable[..., Agent]] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "heuristic": HeuristicAgent,
    "search": SearchAgent,
    "expert": _expert,
    **{
        name: partial(_learned, _SHIPPED / f"{name}.safetensors")
        for name in ("pretrained", "pretrained-full", "pretrained-onward")
    },
}


def load(
    name: str | os.PathLike[str], game: str | Rules = "trigon", seed: int = 0, **keywords: Any
) -> Agent:
    """Make an agent from its name, a run folder, a policy file, `sb3:FILE` or `module:factory`.

    Keywords may also follow the name, as in `expert,budget=50`. A factory gets them, and those of
    `game` (as a name) and `seed` that it accepts.
    """
    source, keywords = source_and_keywords(name, keywords)
    keywords.pop(LABEL, None)
    return make_agent(source, get_rules(game), seed_number(seed), keywords)


def source_and_keywords(
    name: str | os.PathLike[str], more: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    source, written = split_name(name)
    if twice := written.keys() & more.keys():
        raise ValueError(f"the keyword {min(twice)} is given twice for the agent {name}")
    if "game" in written:
        raise ValueError(f"give the game on its own, not as a keyword of the agent {name}")
    if "seed" in written:
        whole_number(f"the seed of {name}", written["seed"], 0, 2**64 - 1)
    return source, {**written, **more}


def make_agent(source: str, rules: Rules, seed: int, keywords: Mapping[str, Any]) -> Agent:
    """As `load`, for a name with no keywords in it. A keyword `seed` takes the place of `seed`."""
    keywords = dict(keywords)
    offered = {"game": rules, "seed": keywords.pop("seed", seed)}
    if path := policy_path(source):
        agent: Any = _learned(path, **offered, **keywords)
    elif path := sb3_path(source):
        import_from_here()  # The file may name the user's own classes.
        return call_factory(f"the agent {source}", partial(load_sb3, path), offered, keywords)
    elif IMPORT_PATH.fullmatch(source):
        return _users_agent(source, offered | {"game": rules.name}, keywords)
    else:
        try:
            factory = _NAMED[one_of("agent", source, _NAMED)]
        except ValueError as error:
            raise ValueError(f"{error}, or give a run folder or module:factory") from None
        agent = call_factory(f"the agent {source}", factory, offered, keywords)
    agent.made_for = rules
    return checked_agent(source, agent)


def checked_agent(name: str, agent: Any) -> Agent:
    if isinstance(agent, type):
        raise ValueError(f"the agent {name} is the class {agent.__name__}: give an instance")
    if getattr(agent, "mode", None) not in MODES or not callable(getattr(agent, "act", None)):
        hint = "; see from_policy" if callable(agent) else ""
        hint = "; see from_sb3" if hasattr(agent, "predict") else hint
        raise ValueError(
            f"the agent {name} needs a method act(observations, masks), and a mode that is one "
            f"of {', '.join(MODES)}{hint}"
        )
    checked: Agent = agent
    return checked


def is_built_in(source: str) -> bool:
    return source in _NAMED


def policy_path(source: str) -> Path | None:
    """The policy file that `source` means, if it is a run folder or a file."""
    if source in _NAMED or sb3_path(source):
        return None
    path, exists = Path(source), os.path.exists(source)  # noqa: PTH110 (never raises)
    if exists and path.is_dir():
        if not (path / POLICY_FILE).is_file():
            raise ValueError(f"{path} is not a run folder with a policy: it has no {POLICY_FILE}")
        return path / POLICY_FILE
    if path.suffix.lower() == ".zip" and (exists or not IMPORT_PATH.fullmatch(source)):
        raise ValueError(
            f"{source} looks like a Stable-Baselines3 model. Such a file can run code when it is "
            f"opened, so if you trust it, name it {SB3_PREFIX}{source}"
        )
    return path if exists else None


def sb3_path(source: str) -> Path | None:
    """The file that `sb3:FILE` means. As in SB3, its ending may be left out."""
    name = source.removeprefix(SB3_PREFIX)
    if name == source or os.path.exists(source):  # noqa: PTH110
        return None
    if found := next(filter(os.path.isfile, (name, f"{name}.zip")), None):
        return Path(found)
    is_users_module = Path("sb3.py").exists() and not name.endswith(".zip")
    return None if is_users_module else Path(name)


def run_folders(name: str) -> list[str]:
    """The runs in a folder of several seeds, each with the keywords; or else just `name`."""
    source = split_name(name)[0]
    if source in _NAMED or not os.path.isdir(source) or Path(source, POLICY_FILE).exists():  # noqa: PTH112
        return [name]
    runs = [str(policy.parent) for policy in Path(source).glob(f"seed-*/{POLICY_FILE}")]
    runs.sort(key=lambda run: (len(run), run))
    return [run + name.removeprefix(source) for run in runs] or [name]


def _users_agent(name: str, offered: dict[str, Any], keywords: dict[str, Any]) -> Agent:
    try:
        agent = call_factory(f"the agent {name}", imported(name), offered, keywords)
    except Exception as error:
        raise ValueError(
            f"the agent {name} could not be loaded: {type(error).__name__}: {error}"
        ) from error
    return checked_agent(name, agent)


def split_name(text: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The agent and its keywords. The longest start that is a file or a folder stays whole."""
    if not isinstance(text, str | os.PathLike):
        raise TypeError(f"an agent is named by text or a path, not {brief(text)}")
    text = os.fspath(text)
    ends = [comma.start() for comma in _BEFORE_KEYWORD.finditer(text)] + [len(text)]
    end = next((end for end in reversed(ends) if _exists(text[:end])), None)
    if end is None:
        end = ends[0]
        head, comma, rest = text[:end].partition(",")
        if comma and not text.startswith(SB3_PREFIX) and os.sep not in text[:end]:
            raise ValueError(f"write a keyword of {brief(head)} as name=value, not {brief(rest)}")
    keywords: dict[str, Any] = {}
    for written in _BEFORE_KEYWORD.split(text[end:])[1:]:
        key, _, value = (part.strip() for part in written.partition("="))
        if key in keywords:
            raise ValueError(f"the keyword {key} is given twice in {brief(text)}")
        keywords[key] = value if key == LABEL else _value(value)
    return text[:end], keywords


def _exists(name: str) -> bool:
    return any(map(os.path.exists, (name, name.removeprefix(SB3_PREFIX))))


def _value(text: str) -> Any:
    if _WHOLE.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text):
        return float(text)
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    return _WORDS.get(text.lower(), text)
