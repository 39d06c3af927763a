"""The benchmark's tasks. A published id never changes what it deals, shows or pays."""

from itertools import product
from types import MappingProxyType
from typing import Literal

from trigon_env.rules import TASK_GAMES, Rules

# PPO learns best from the win alone, except where an untrained player hardly ever wins.
_PAID_BY_THE_CARD = ("Patience/Chinaman-v0", "Patience/Vegas-v0")
TASK_KEYWORDS = MappingProxyType(
    {
        task: {
            "game": game,
            "mode": "onward" if task == "Patience/Trigon-v0" else "useful",
            "reward": "foundation" if task in _PAID_BY_THE_CARD else "win",
            "actions": "shared",
            "observation": "planes_and_rules",
        }
        for task, game in TASK_GAMES.items()
    }
)
TASKS = tuple(TASK_KEYWORDS)


def _is_held_out(rules: Rules) -> bool:
    return (rules.draw, rules.passes) == (2, 2) or (rules.build, rules.spaces, rules.draw) in [
        ("other_suit", "any", 3),
        ("colour", "any", 2),
    ]


_BUILDS: tuple[Literal["colour", "other_suit"], ...] = ("colour", "other_suit")
_SPACES: tuple[Literal["king", "any"], ...] = ("king", "any")
ALL_MIXES = tuple(
    Rules(build=build, spaces=spaces, draw=draw, passes=passes)
    for build, spaces, draw, passes in product(_BUILDS, _SPACES, (1, 2, 3), (1, 2, 3, None))
)
TRAINING_MIXES = tuple(rules for rules in ALL_MIXES if not _is_held_out(rules))
HELD_OUT_MIXES = tuple(filter(_is_held_out, ALL_MIXES))
