"""The keywords that the single and the vector environment share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from trigon_env.checks import one_of, true_or_false, whole_number
from trigon_env.engine.state import Array
from trigon_env.envs.episode import EPISODE
from trigon_env.envs.tasks import HELD_OUT_MIXES, TASK_KEYWORDS, TRAINING_MIXES
from trigon_env.observations.compact import observation_space
from trigon_env.observations.planes import checked_dtype, planes_space
from trigon_env.render import RENDER_MODES
from trigon_env.rules import (
    EVERY_MOVE,
    MIXES,
    TASK_GAMES,
    Rules,
    blank_positions,
    get_rules,
    task_named,
)

Games: TypeAlias = str | Rules | Sequence[str | Rules]

MODES = ("full", "decisions", "useful", "onward")
OBSERVATIONS = ("compact", "planes", "planes_and_rules")
SPLITS = {
    "train": range(2**62, 2**63),
    "validation": range(2**40, 2**41),
    "test": range(2**40),
}
STEP_LIMIT = 1000
MASKED_LIMIT = 50


class DefaultLimit(int):
    """An id's step limit, as against the same number from a user."""


DEFAULT_STEP_LIMIT = DefaultLimit(STEP_LIMIT)


@dataclass(frozen=True)
class Options:
    game: Rules | tuple[Rules, ...]
    mode: str = "full"
    observation: str = "compact"
    reward: str = "foundation"
    split: str = "train"
    winnable_only: bool = False
    illegal: str = "ignore"
    render_mode: str | None = None
    actions: str = "own"
    dtype: str | None = None
    max_masked_steps: int | None = None

    def __post_init__(self) -> None:
        one_of("mode", self.mode, MODES)
        one_of("observation", self.observation, OBSERVATIONS)
        if self.dtype is not None:
            object.__setattr__(self, "dtype", checked_dtype(self.dtype, self.observation))
        if self.max_masked_steps is not None:
            checked_limit("max_masked_steps", self.max_masked_steps, 2**31 - 1)
        one_of("reward", self.reward, ("foundation", "win"))
        one_of("split", self.split, SPLITS)
        one_of("value for illegal", self.illegal, ("ignore", "raise"))
        if self.render_mode is not None:
            one_of("render_mode", self.render_mode, RENDER_MODES)
        if one_of("value for actions", self.actions, ("own", "shared")) == "own" and self.has_list:
            raise ValueError(
                "a list of games needs actions='shared', so that a number is the same move in each"
            )
        if true_or_false("winnable_only", self.winnable_only):
            if len(self.mixes) > 1:
                raise ValueError("winnable_only needs one game, not a list of them")
            if not self.rules.trigon_like:
                raise ValueError(
                    f"winnable_only needs a Trigon-like game, which is solved at once; "
                    f"{self.rules.name} is not one, so list its winnable deals with deals=[...]"
                )

    @property
    def has_list(self) -> bool:
        return isinstance(self.game, tuple)

    @property
    def ends_by_itself(self) -> bool:
        """Whether every game ends, as long as its actions are legal."""
        return self.mode in ("useful", "onward")

    @cached_property
    def mixes(self) -> tuple[Rules, ...]:
        return self.game if isinstance(self.game, tuple) else (self.game,)

    @property
    def rules(self) -> Rules:
        if len(self.mixes) > 1:
            raise AttributeError(
                f"these games have {len(self.mixes)} sets of rules, not one: see their `mixes`"
            )
        return self.mixes[0]

    @cached_property
    def numbering(self) -> Rules:
        """The game whose own actions are those in use."""
        return EVERY_MOVE if self.actions == "shared" else self.rules

    @cached_property
    def action_count(self) -> int:
        return self.numbering.action_count

    @cached_property
    def blank_positions(self) -> Array:
        """One for each mix."""
        return np.concatenate([blank_positions(rules) for rules in self.mixes])

    def observation_space(self) -> spaces.Box:
        if self.observation == "compact":
            return observation_space(self.mixes, counts_idle_passes=self.mode == "onward")
        return planes_space(self.observation == "planes_and_rules", self.dtype)

    def blank_episodes(self, count: int) -> Array:
        blank = np.zeros(1, EPISODE)
        blank["position"] = self.blank_positions[0]
        blank["mode"] = MODES.index(self.mode)
        blank["pays_for_win"] = self.reward == "win"
        usual_limit = MASKED_LIMIT if self.ends_by_itself else 0
        if self.illegal == "ignore":
            blank["masked_limit"] = max(self.max_masked_steps or usual_limit, 0)
        return blank.repeat(count)


def checked_limit(name: str, limit: Any, highest: int) -> int | None:
    """None for no limit, which Gymnasium writes as -1."""
    if limit is None or (isinstance(limit, int | np.integer) and limit == -1):
        return None
    return whole_number(name, limit, 1, highest)


def options_for(game: Games, **keywords: Any) -> Options:
    """A keyword that is None has the task's value if `game` is a task's id, else its default."""
    given = {name: value for name, value in keywords.items() if value is not None}
    implied: dict[str, Any] = {}
    for task in tasks_among(game):
        for name, value in (TASK_KEYWORDS[task] | {"max_masked_steps": MASKED_LIMIT}).items():
            if name not in ("game", *given) and implied.setdefault(name, value) != value:
                raise ValueError(f"the tasks in the list differ in {name}: give that keyword")
    return Options(games_from(game, given.get("split", "train")), **implied, **given)


def tasks_among(game: Games) -> list[str]:
    return [*filter(None, map(task_named, game if isinstance(game, list | tuple) else [game]))]


def games_from(game: Games, split: str) -> Rules | tuple[Rules, ...]:
    if isinstance(game, str) and TASK_GAMES.get(task_named(game) or "", game) == MIXES:
        return HELD_OUT_MIXES if split == "test" else TRAINING_MIXES
    if not isinstance(game, list | tuple):
        return rules_from(game)
    if not game:
        raise ValueError("a list of games needs at least one")
    return tuple(map(rules_from, game))


def rules_from(game: Any) -> Rules:
    """Gymnasium writes a `Rules` into a spec's JSON as a mapping of its fields."""
    return Rules(**game) if isinstance(game, Mapping) else get_rules(game)


def default_metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": 4}


def streams_for(seed: int | None, count: int) -> Array:
    """One random stream a game. Neighbouring seeds share none, unlike `seed + i`."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64).view(np.int64)
