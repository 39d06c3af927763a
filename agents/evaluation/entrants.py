"""The agents of an evaluation, in a form that any worker can load."""

import hashlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trigon_agents.games import Game
from trigon_agents.loading import make_agent, open_sb3, source_and_keywords
from trigon_agents.named_files import named_files
from trigon_agents.names import (
    BUILT_IN,
    LABEL,
    SB3_PREFIX,
    SEARCHERS,
    policy_path,
    run_folders,
    sb3_path,
    split_name,
)
from trigon_agents.policies.policy_file import PolicyInfo, read_info
from trigon_agents.policies.users_policy import Policy, UsersPolicy, bare_policy
from trigon_agents.protocol import Agent, checked_agent
from trigon_agents.results.standings import groups_by_name, without_seed
from trigon_agents.tasks import TaskAgent
from trigon_env.checks import brief
from trigon_env.rules import Rules

AgentOrName = Agent | Policy | str | os.PathLike[str]
Agents = AgentOrName | Iterable[AgentOrName] | Mapping[str, AgentOrName | Sequence[AgentOrName]]

_CODE_KEYWORDS = {"network", "env"}  # They name a user's code, which a file's bytes do not cover.


@dataclass(frozen=True)
class Entrant:
    """An agent with its name. It is either an object, or a source with keywords."""

    name: str
    agent: Agent | None = None
    source: str = ""  # A name as for `load`, without keywords, and with a file's absolute path.
    keywords: dict[str, Any] = field(default_factory=dict)
    policy: PolicyInfo | None = None  # What the source says of itself, if it is a policy file.
    home: Path = field(default_factory=Path.cwd)  # Where a user's module may lie.
    method: str | None = None  # Of which the user calls it a seed.
    transfers: bool = False  # It is meant to play games that it was not trained on.

    @classmethod
    def named(cls, name: str, /, **keywords: Any) -> "Entrant":
        source, keywords = source_and_keywords(name, keywords)
        name, policy = keywords.pop(LABEL, None) or name, None
        if path := policy_path(source):
            source, policy = str(path.resolve()), read_info(path)
        elif path := sb3_path(source):
            source = f"{SB3_PREFIX}{path.resolve()}"
        return cls(name, None, source, keywords, policy)

    def with_budget(self, budget: int | None) -> "Entrant":
        """For an agent that searches, unless it has a budget of its own."""
        if budget is None or self.source not in SEARCHERS:
            return self
        return replace(self, keywords={"budget": budget} | self.keywords)

    def load(self, rules: Rules, seed: int, task_mode: str | None = None) -> Agent:
        """An agent on compact observations. `task_mode` is for one with no mode of its own."""
        agent = self.agent
        if agent is None:
            if self.source not in BUILT_IN and str(self.home) not in sys.path:
                sys.path.append(str(self.home))
            agent = make_agent(self.source, rules, seed, self.keywords, task_mode)
        own = _own_game(agent)
        moves = self.transfers and isinstance(agent, UsersPolicy) and agent.actions == "shared"
        if own and not own.is_mixed and own.rules != rules and not moves:
            raise ValueError(f"the agent {self.name} was made for {own.name}, not {rules.name}")
        if isinstance(agent, TaskAgent):
            agent = agent.agent_for(rules)
        return agent.playing(rules, task_mode) if isinstance(agent, UsersPolicy) else agent

    def own_game(self) -> Game | None:
        """The one that it was made for, as far as it tells."""
        if self.policy:
            return Game.of(self.policy.task or self.policy.game)
        if path := sb3_path(self.source):
            return _own_game(open_sb3(path, None, 0, self.keywords))
        return _own_game(self.agent)

    def files(self) -> list[str]:
        """Those that it may be loaded from."""
        texts = [self.source, *map(str, self.keywords.values())]
        return [] if self.source in ("", *BUILT_IN) else [f for t in texts for f in named_files(t)]

    def fingerprint(self) -> str | None:
        """All that its play depends on, but for this package. None for a user's own code."""
        if self.agent is not None or _CODE_KEYWORDS & self.keywords.keys():
            return None
        if self.source in BUILT_IN:
            return repr((self.source, self.keywords))
        if not (path := policy_path(self.source) or sb3_path(self.source)):
            return None
        with path.open("rb") as file:
            return repr((hashlib.file_digest(file, "sha256").hexdigest(), self.keywords))


def entrants_of(agents: Agents) -> list[Entrant]:
    """From what `evaluate` takes. A folder of seeds gives each of its runs."""
    if isinstance(agents, Mapping):
        return [each for name, given in agents.items() for each in entrants_called(name, given)]
    alone = isinstance(agents, str) or hasattr(agents, "act") or not isinstance(agents, Iterable)
    listed: Any = [agents] if alone else agents
    entrants: list[Entrant] = []
    for given in listed:
        if isinstance(given, str | os.PathLike):
            entrants += _named(os.fspath(given))
            continue
        name = getattr(given, "__name__", type(given).__name__).lstrip("_")
        if name in {each.name for each in entrants}:
            name = f"{name} {len(entrants) + 1}"
        entrants += entrants_called(name, given)
    return entrants


def entrants_called(name: str, given: Any) -> list[Entrant]:
    """A list, or a folder of runs, holds the seeds of the method `name`."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"the name of an agent must be text, not {brief(name)}")
    if isinstance(given, list | tuple) and not hasattr(given, "act"):
        if not given:
            raise ValueError(f"the list of agents for {name} is empty")
        seeds = (entrants_called(f"{name}/seed-{seed}", each) for seed, each in enumerate(given))
        return [replace(run, method=name) for runs in seeds for run in runs]
    if not isinstance(given, str | os.PathLike):
        return [Entrant(name, _as_agent(name, given))]
    sources = run_folders(os.fspath(given))
    if len(sources) == 1:
        return [replace(Entrant.named(sources[0]), name=name)]
    return [
        replace(Entrant.named(run), name=f"{name}/{Path(split_name(run)[0]).name}", method=name)
        for run in sources
    ]


def reference_among(entrants: Sequence[Entrant], reference: AgentOrName) -> Entrant:
    """The entrant of that name, or else a further one."""
    name = os.fspath(reference) if isinstance(reference, str | os.PathLike) else None
    for entrant in entrants:
        if entrant.name == name or (entrant.agent is not None and entrant.agent is reference):
            return entrant
    if name is None:
        return entrants_called("reference", reference)[0]
    meant = [each for each in entrants if each.method == name] or _named(name)
    if len(meant) > 1:
        raise ValueError(f"the reference {name} has several seeds: name one, as {meant[0].name}")
    return meant[0]


def own_game(entrants: Sequence[Entrant]) -> Game:
    """The first game that one of them was made for, or else Trigon. A list's policy plays any."""
    games = [(each, each.own_game()) for each in entrants]
    for entrant, game in games:
        is_policy = isinstance(entrant.agent, UsersPolicy) or sb3_path(entrant.source)
        if game is None and is_policy:
            raise ValueError(
                f"nothing tells the one game that the agent {entrant.name} is for: name a game or "
                "a task's id, or give the agent to score"
            )
    games.sort(key=lambda pair: bool(pair[0].policy and pair[0].policy.mixes))
    return next((game for _, game in games if game), Game("trigon"))


def seeds_by_method(entrants: Iterable[Entrant]) -> dict[str, list[str]]:
    """The runs of each method that has several: as listed, by their config, or by their names."""
    listed: dict[str, list[str]] = defaultdict(list)
    by_config: dict[str, dict[int, str]] = defaultdict(dict)
    others = []
    for entrant in entrants:
        if entrant.method is not None:
            listed[entrant.method].append(entrant.name)
        elif entrant.policy:
            by_config[entrant.policy.config].setdefault(entrant.policy.seed, entrant.name)
        else:
            others.append(entrant.name)
    methods = groups_by_name(others) | listed
    for by_seed in by_config.values():
        runs = list(by_seed.values())
        pattern, *rest = set(map(without_seed, runs))
        methods[", ".join(runs) if rest or pattern in methods else pattern] = runs
    return {name: runs for name, runs in methods.items() if len(runs) > 1}


def _named(name: str) -> list[Entrant]:
    if label := split_name(name)[1].get(LABEL):
        return entrants_called(label, name)
    return list(map(Entrant.named, run_folders(name)))


def _as_agent(name: str, given: Any) -> Agent:
    is_agent = hasattr(given, "act") and hasattr(given, "mode")
    if callable(given) and not (is_agent or isinstance(given, type) or hasattr(given, "predict")):
        return bare_policy(given)
    return given if isinstance(given, UsersPolicy) else checked_agent(name, given)


def _own_game(agent: object) -> Game | None:
    if isinstance(agent, TaskAgent):
        return agent.game
    if isinstance(agent, UsersPolicy):
        return agent.trained_on
    made_for = getattr(agent, "made_for", None)
    return Game.of(made_for) if isinstance(made_for, Rules) else None
