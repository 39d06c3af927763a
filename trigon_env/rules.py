"""The rules as data, the seven named games, and the games that ids stand for."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from trigon_env.checks import brief, one_of, true_or_false, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import FIRST_BUILD, POSITION, STOCK, UNLIMITED, Array

# For each way to build: the first suit change that fits, and how many do.
_BUILDS = {"suit": (0, 1), "colour": (1, 2), "other_suit": (1, 3), "any": (0, 4)}
_WORDS = {"true": True, "false": False, "unlimited": None, "color": "colour"}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A mix of rules; the defaults are Trigon. `passes=None` is unlimited."""

    build: Literal["suit", "colour", "other_suit", "any"] = "suit"
    spaces: Literal["king", "any"] = "king"
    draw: int = 1
    passes: int | None = None
    visibility: Literal["hidden", "open", "known"] = "hidden"
    fill_from_right: bool = False
    returns: bool = False

    def __post_init__(self) -> None:
        one_of("build", self.build, _BUILDS)
        one_of("rule for spaces", self.spaces, ("king", "any"))
        one_of("visibility", self.visibility, ("hidden", "open", "known"))
        plain = {
            "draw": whole_number("draw", self.draw, 1, STOCK),
            "passes": None if self.passes is None else whole_number("passes", self.passes, 1, 100),
            "fill_from_right": true_or_false("fill_from_right", self.fill_from_right),
            "returns": true_or_false("returns", self.returns),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        if self.fill_from_right and self.visibility == "open":
            raise ValueError(
                "fill_from_right needs visibility 'hidden' or 'known': it moves a column's face-up "
                "cards to turn the card beneath, and open columns have none to turn"
            )
        if self.returns and self.build == "suit":
            raise ValueError(
                "returns needs a build other than 'suit': a card that came back could carry only "
                "cards that are banked already"
            )

    @property
    def trigon_like(self) -> bool:
        """Trigon, but for the two rules that are known to leave the Kings as the only choice."""
        return dataclasses.replace(self, visibility="hidden", fill_from_right=False) == Rules()

    @property
    def action_count(self) -> int:
        return 1 + CARDS * (1 + _BUILDS[self.build][1] + (self.spaces == "any"))

    @property
    def name(self) -> str:
        """The nearest named game and the changes to it, as `get_rules` reads them."""
        return self.name_among(GAMES)

    def name_among(self, games: Iterable[str]) -> str:
        """The name from the nearest of these games, which a new named game does not change."""

        def changes(game: str) -> list[str]:
            return [
                f"{rule}={'unlimited' if value is None else str(value).lower()}"
                for rule, value in vars(self).items()
                if value != getattr(GAMES[game], rule)
            ]

        nearest = min(games, key=lambda game: len(changes(game)))
        return ",".join([nearest, *changes(nearest)])


GAMES = MappingProxyType(
    {
        "trigon": Rules(),
        "trigon_left": Rules(fill_from_right=True),
        "klondike": Rules(build="colour"),
        "klondike_draw3": Rules(build="colour", draw=3),
        "saratoga": Rules(build="colour", draw=3, visibility="open"),
        "thumb_and_pouch": Rules(build="other_suit", spaces="any", passes=1),
        "chinaman": Rules(build="other_suit", draw=3, passes=2),
    }
)

MIXES = "mixes"  # As `game`: the held-out mixes in the split "test", else the training ones.
TASK_GAMES = MappingProxyType(
    {
        "Patience/Trigon-v0": "trigon",
        "Patience/Klondike-v0": "klondike",
        "Patience/KlondikeDraw3-v0": "klondike_draw3",
        "Patience/Saratoga-v0": "saratoga",
        "Patience/ThumbAndPouch-v0": "thumb_and_pouch",
        "Patience/Chinaman-v0": "chinaman",
        "Patience/Vegas-v0": "klondike_draw3,passes=3,returns=true",
        "Patience/Mixes-v0": MIXES,
    }
)

# Every game's moves are among those of this one, so its actions are the shared ones.
EVERY_MOVE = Rules(build="any", spaces="any")


def environment_id(game: str) -> str:
    """`klondike_draw3` is registered as `KlondikeDraw3-v0`."""
    return "".join(word.capitalize() for word in game.split("_")) + "-v0"


def task_named(game: object) -> str | None:
    """The id of the task that `game` names, with or without Gymnasium's prefix `trigon_env:`."""
    if not isinstance(game, str) or "/" not in game.partition(",")[0]:
        return None
    return one_of("task", game.strip().removeprefix("trigon_env:"), TASK_GAMES)


def get_rules(game: str | Rules) -> Rules:
    """The rules of a task's id, a game's name, or a name with changes: `klondike,draw=2`."""
    if isinstance(game, Rules):
        return game
    if not isinstance(game, str):
        raise TypeError(f"game must be a name or a Rules, not {brief(game)}")
    spelt = TASK_GAMES[task] if (task := task_named(game)) else game
    if spelt == MIXES:
        raise ValueError(
            f"{game} is several games, and this takes one: name a mix, as in klondike,draw=2"
        )
    name, *changes = (part.strip() for part in spelt.lower().split(","))
    base = GAMES[one_of("game", name, GAMES)]
    values: dict[str, Any] = {}
    for change in changes:
        rule, equals, text = (part.strip() for part in change.partition("="))
        if not equals:
            raise ValueError(f"write a change of rule as rule=value, not {brief(change)}")
        if one_of("rule", rule, vars(base)) in values:
            raise ValueError(f"the rule {rule} is given twice")
        values[rule] = int(text) if text.isdecimal() and len(text) < 9 else _WORDS.get(text, text)
    try:
        return dataclasses.replace(base, **values)
    except TypeError as error:
        raise ValueError(str(error)) from None


def blank_positions(rules: Rules, count: int = 1) -> Array:
    """Position records that hold these rules and no cards yet."""
    positions = np.zeros(count, POSITION)
    positions["rules"] = _packed(rules)
    return positions


@cache
def _packed(rules: Rules) -> Array:
    first_suit_change, parents = _BUILDS[rules.build]
    blocks = rules.action_count // CARDS
    fields = {
        "first_suit_change": first_suit_change,
        "parents": parents,
        "blocks": blocks,
        "space_block": blocks - 1 if rules.spaces == "any" else FIRST_BUILD,
        "any_card_in_space": rules.spaces == "any",
        "draw": rules.draw,
        "passes": rules.passes or UNLIMITED,
        "face_up": rules.visibility == "open",
        "all_known": rules.visibility != "hidden",
        "fill_from_right": rules.fill_from_right,
        "returns": rules.returns,
        "twins_take_alike": rules.build != "other_suit",
        "stock_is_reserve": rules.draw == 1 and rules.passes is None,
        "trigon_like": rules.trigon_like,
        "draw_ends": sum(1 << place for place in range(rules.draw - 1, STOCK, rules.draw)),
    }
    record = POSITION["rules"]
    return np.array(tuple(fields[name] for name in record.names or ()), record)
