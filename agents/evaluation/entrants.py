"""The agents of an evaluation, in a form that any worker can load."""

import dataclasses
import hashlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trigon_agents.evaluation.standings import groups_by_name, without_seed
from trigon_agents.loading import (
    LABEL,
    SB3_PREFIX,
    SEARCHERS,
    checked_agent,
    is_built_in,
    make_agent,
    policy_path,
    run_folders,
    sb3_path,
    source_and_keywords,
    split_name,
)
from trigon_agents.policies.policy_file import PolicyInfo, read_info
from trigon_agents.policies.users_policy import UsersPolicy
from trigon_agents.protocol import Agent
from trigon_env.checks import brief, one_of
from trigon_env.envs.tasks import TASK_KEYWORDS
from trigon_env.rules import EVERY_MOVE, Rules, get_rules

AgentOrName = Agent | str | os.PathLike[str]
Agents = AgentOrName | Iterable[AgentOrName] | Mapping[str, AgentOrName | Sequence[AgentOrName]]

_BARE_POLICY_ROWS = 256
_CODE_KEYWORDS = {"network", "env"}  # They name a user's code, which a file's bytes do not cover.


@dataclass(frozen=True)
class Entrant:
    name: str
    source: str = ""  # The name without keywords, and with the absolute path of a file.
    policy: PolicyInfo | None = None
    keywords: dict[str, Any] = field(default_factory=dict)
    home: Path = field(default_factory=Path.cwd)  # Where a user's module may lie.
    agent: Agent | None = None  # In place of a source. It plays in this process.
    group: str | None = None  # The method of which the user calls it a seed.
    task_mode: str | None = None  # Set if a policy with shared actions is to move to any task.

    @classmethod
    def named(cls, name: str, /, **keywords: Any) -> "Entrant":
        source, keywords = source_and_keywords(name, keywords)
        name, policy = keywords.pop(LABEL, None) or name, None
        if path := policy_path(source):
            source, policy = str(path.resolve()), read_info(path)
        elif path := sb3_path(source):
            source = f"{SB3_PREFIX}{path.resolve()}"
        return cls(name, source, policy, keywords)

    def with_budget(self, budget: int | None) -> "Entrant":
        """For an agent that searches, unless it has a budget of its own."""
        if budget is None or self.source not in SEARCHERS:
            return self
        return dataclasses.replace(self, keywords={"budget": budget} | self.keywords)

    def load(self, rules: Rules, seed: int) -> Agent:
        agent = self.agent
        if agent is None:
            if not is_built_in(self.source) and str(self.home) not in sys.path:
                sys.path.append(str(self.home))
            agent = make_agent(self.source, rules, seed, self.keywords)
        if self.task_mode and isinstance(agent, UsersPolicy) and agent.actions == "shared":
            return agent.moved_to(rules, self.task_mode)
        if (made_for := _made_for(agent)) and made_for != rules:
            raise ValueError(
                f"the agent {self.name} was made for {made_for.name}, not {rules.name}"
            )
        return agent.moved_to(rules) if isinstance(agent, UsersPolicy) else agent

    def fingerprint(self) -> str | None:
        """All that its play depends on, but for this package. None for a user's own code."""
        if self.agent is not None or _CODE_KEYWORDS & self.keywords.keys():
            return None
        if is_built_in(self.source):
            return repr((self.source, self.keywords))
        if not (path := policy_path(self.source) or sb3_path(self.source)):
            return None
        with path.open("rb") as file:
            return repr((hashlib.file_digest(file, "sha256").hexdigest(), self.keywords))


def own_game(entrants: Sequence[Entrant]) -> Rules:
    """The first game that one of them was made for, or else Trigon."""
    policies = [each.policy for each in entrants if each.policy]
    games = [_made_for(each.agent) for each in entrants]
    games += [get_rules(info.game) for info in sorted(policies, key=lambda info: bool(info.mixes))]
    for each in [] if any(games) else entrants:
        if isinstance(each.agent, UsersPolicy) and each.agent.knows_several_games:
            raise ValueError(
                f"the agent {each.name} was made for several games: name one as the game, or "
                "give the agent to score"
            )
    return next(filter(None, games), Rules())


def _made_for(agent: object) -> Rules | None:
    made_for = getattr(agent, "made_for", None)
    return made_for if isinstance(made_for, Rules) else None


def task_entrants(given: Any, task: str, any_game: bool = False) -> list[Entrant]:
    """From a name, an agent, a bare `policy(observations, masks)`, or a list of those.

    With `any_game`, a policy with shared actions moves to the task, whatever it was made for.
    """
    keywords = TASK_KEYWORDS[one_of("task", task, TASK_KEYWORDS)]
    mode = keywords["mode"]
    if isinstance(given, list | tuple) and not hasattr(given, "act"):
        if not given:
            raise ValueError(f"the list of agents for {task} is empty")
        return [entrant for each in given for entrant in task_entrants(each, task, any_game)]
    if callable(given) and not hasattr(given, "act") and not hasattr(given, "predict"):
        shown: dict[str, Any] = {key: keywords[key] for key in ("mode", "observation", "actions")}
        policy = UsersPolicy(policy=given, rules=EVERY_MOVE, rows=_BARE_POLICY_ROWS, **shown)
        return [Entrant(getattr(given, "__name__", type(given).__name__), agent=policy)]

    def on_task(entrant: Entrant) -> Entrant:
        has_no_mode = entrant.source == "random" or entrant.source.startswith(SB3_PREFIX)
        usual = {"mode": mode} if has_no_mode and "env" not in entrant.keywords else {}
        return dataclasses.replace(
            entrant, keywords=usual | entrant.keywords, task_mode=mode if any_game else None
        )

    return list(map(on_task, entrants_of([given])))


def entrants_of(agents: Agents) -> list[Entrant]:
    """From what `evaluate` takes. A folder of seeds gives each of its runs."""
    if isinstance(agents, Mapping):
        return [each for name, given in agents.items() for each in _called(name, given)]
    alone = isinstance(agents, str) or hasattr(agents, "act") or not isinstance(agents, Iterable)
    listed: Any = [agents] if alone else agents
    entrants: list[Entrant] = []
    for given in listed:
        if isinstance(given, str | os.PathLike):
            entrants += _named(os.fspath(given))
            continue
        name, taken = type(given).__name__.lstrip("_"), {each.name for each in entrants}
        entrants += _called(f"{name} {len(entrants) + 1}" if name in taken else name, given)
    return entrants


def reference_among(entrants: Sequence[Entrant], reference: AgentOrName) -> Entrant:
    """The entrant of that name, or else a further one."""
    name = os.fspath(reference) if isinstance(reference, str | os.PathLike) else None
    for entrant in entrants:
        if entrant.name == name or (entrant.agent is not None and entrant.agent is reference):
            return entrant
    if name is None:
        return _called("reference", reference)[0]
    meant = [each for each in entrants if each.group == name] or _named(name)
    if len(meant) > 1:
        raise ValueError(f"the reference {name} has several seeds: name one, as {meant[0].name}")
    return meant[0]


def seed_groups(entrants: Iterable[Entrant]) -> dict[str, list[str]]:
    """The runs of each method that has several: as listed, by their config, or by their names."""
    listed: dict[str, list[str]] = defaultdict(list)
    by_config: dict[str, dict[int, str]] = defaultdict(dict)
    others = []
    for entrant in entrants:
        if entrant.group is not None:
            listed[entrant.group].append(entrant.name)
        elif entrant.policy:
            by_config[entrant.policy.config].setdefault(entrant.policy.seed, entrant.name)
        else:
            others.append(entrant.name)
    groups = groups_by_name(others) | listed
    for by_seed in by_config.values():
        runs = list(by_seed.values())
        pattern, *rest = set(map(without_seed, runs))
        groups[", ".join(runs) if rest or pattern in groups else pattern] = runs
    return {name: runs for name, runs in groups.items() if len(runs) > 1}


def _named(name: str) -> list[Entrant]:
    if label := split_name(name)[1].get(LABEL):
        return _called(label, name)
    return list(map(Entrant.named, run_folders(name)))


def _called(name: str, given: Any) -> list[Entrant]:
    if not isinstance(name, str) or not name:
        raise TypeError(f"the name of an agent must be text, not {brief(name)}")
    if isinstance(given, list | tuple) and not hasattr(given, "act"):
        if not given:
            raise ValueError(f"the list of agents for {name} is empty")
        seeds = [
            run for seed, each in enumerate(given) for run in _called(f"{name}/seed-{seed}", each)
        ]
        return [dataclasses.replace(seed, group=name) for seed in seeds]
    if not isinstance(given, str | os.PathLike):
        return [Entrant(name, agent=checked_agent(name, given))]
    sources = run_folders(os.fspath(given))
    runs = list(map(Entrant.named, sources))
    if len(runs) == 1:
        return [dataclasses.replace(runs[0], name=name)]
    folders = [Path(split_name(source)[0]).name for source in sources]
    return [
        dataclasses.replace(run, name=f"{name}/{folder}", group=name)
        for run, folder in zip(runs, folders, strict=True)
    ]
