"""The benchmark's tasks. A published id never changes what it deals, shows or pays."""

from itertools import product
from types import MappingProxyType
from typing import Literal

from trigon_env.rules import Rules

MIXES = "mixes"  # As `game`: the training mixes in the split "train", else the held-out ones.

_SAME_SPACES = {"actions": "shared", "observation": "planes_and_rules"}
# PPO learns best from the win alone, except where an untrained player hardly ever wins.
TASK_KEYWORDS = MappingProxyType(
    {
        f"Patience/{name}-v0": {"game": game, "mode": mode, "reward": reward, **_SAME_SPACES}
        for name, game, mode, reward in [
            ("Trigon", "trigon", "onward", "win"),
            ("Klondike", "klondike", "useful", "win"),
            ("KlondikeDraw3", "klondike_draw3", "useful", "win"),
            ("Saratoga", "saratoga", "useful", "win"),
            ("ThumbAndPouch", "thumb_and_pouch", "useful", "win"),
            ("Chinaman", "chinaman", "useful", "foundation"),
            ("Vegas", "klondike_draw3,passes=3,returns=true", "useful", "foundation"),
            ("Mixes", MIXES, "useful", "win"),
        ]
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
_ALL_MIXES = [
    Rules(build=build, spaces=spaces, draw=draw, passes=passes)
    for build, spaces, draw, passes in product(_BUILDS, _SPACES, (1, 2, 3), (1, 2, 3, None))
]
TRAINING_MIXES = tuple(rules for rules in _ALL_MIXES if not _is_held_out(rules))
HELD_OUT_MIXES = tuple(filter(_is_held_out, _ALL_MIXES))
