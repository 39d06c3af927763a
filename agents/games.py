"""What agents are evaluated on: one set of rules, or a task."""

from dataclasses import dataclass

from trigon_env.envs.options import games_from
from trigon_env.envs.tasks import TASK_KEYWORDS
from trigon_env.rules import Rules, get_rules, task_named


@dataclass(frozen=True)
class Game:
    name: str  # A task's id, or the name of the rules.

    @classmethod
    def of(cls, game: "str | Rules | Game") -> "Game":
        return game if isinstance(game, Game) else cls(task_named(game) or get_rules(game).name)

    @property
    def task(self) -> str | None:
        return self.name if self.name in TASK_KEYWORDS else None

    @property
    def mode(self) -> str | None:
        """Only a task has one."""
        return TASK_KEYWORDS[self.name]["mode"] if self.task else None

    @property
    def rules(self) -> Rules:
        """Raises ValueError for a task of several mixes."""
        return get_rules(self.name)

    @property
    def is_mixed(self) -> bool:
        return len(self.mixes()) > 1

    def mixes(self, split: str = "test") -> tuple[Rules, ...]:
        games = games_from(self.name, split)
        return games if isinstance(games, tuple) else (games,)
