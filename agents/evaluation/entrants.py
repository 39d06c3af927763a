"""An agent in a form that any worker can load."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trigon_agents.learned.policy_file import PolicyInfo, read_info
from trigon_agents.loading import load, policy_path
from trigon_agents.protocol import Agent
from trigon_env.rules import Rules


@dataclass(frozen=True)
class Entrant:
    name: str
    source: str  # The name, or the absolute path of a policy.
    policy: PolicyInfo | None
    keywords: dict[str, Any]
    home: Path = field(default_factory=Path.cwd)  # Where a user's module may lie.

    @classmethod
    def named(cls, name: str, **keywords: Any) -> "Entrant":
        path = policy_path(name)
        if path is None:
            return cls(name, name, None, keywords)
        return cls(name, str(path.resolve()), read_info(path), keywords)

    def load(self, rules: Rules, seed: int) -> Agent:
        if ":" in self.source and str(self.home) not in sys.path:
            sys.path.append(str(self.home))
        return load(self.source, rules, seed, **self.keywords)
