"""A game as its rules, its deal and its moves, and as a versioned JSON file."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from trigon_env.checks import brief, one_of, whole_number
from trigon_env.engine.state import Array
from trigon_env.envs.single import TrigonEnv
from trigon_env.files.atomic import write_atomically
from trigon_env.files.json_files import json_values
from trigon_env.files.text_files import source_name
from trigon_env.formats.layouts import Layout, deal_layout, deck_of, layout_of
from trigon_env.formats.pysol import pysol_layout, pysol_number
from trigon_env.rules import Rules, get_rules

FORMAT = "trigon-record"
FORMAT_VERSION = 2  # Version 1 had no returns, known visibility or numbers such as "ms40000".
MAX_MOVES = 100_000
MAX_FILE_BYTES = 8 * 2**20

_NUMBERINGS = {"deal": deal_layout, "pysol": pysol_layout}


@dataclass(frozen=True)
class GameRecord:
    """A game, finished or not. `deal` and `pysol` give the layout's number, where it has one."""

    rules: Rules
    layout: Layout
    moves: Sequence[str] = ()  # Plain moves: every draw, and those that the environment made.
    deal: int | None = None
    pysol: int | str | None = None

    def __post_init__(self) -> None:
        """Check that the game can be played, and write its cards and moves in the standard way."""
        if not isinstance(self.moves, list | tuple):
            raise TypeError(f"moves must be a list, not {brief(self.moves)}")
        if len(self.moves) > MAX_MOVES:
            raise ValueError(f"{len(self.moves):,} moves are over the limit of {MAX_MOVES:,}")
        object.__setattr__(self, "rules", get_rules(self.rules))
        object.__setattr__(self, "layout", layout_of(deck_of(self.layout)))
        for key, numbered_layout in _NUMBERINGS.items():
            if (number := getattr(self, key)) is not None:
                if numbered_layout(number) != self.layout:
                    raise ValueError(f"the layout is not that of {key} {number}")
                object.__setattr__(
                    self, key, pysol_number(number) if key == "pysol" else int(number)
                )
        object.__setattr__(self, "moves", tuple(move for _, move in self.positions() if move))

    @classmethod
    def from_env(cls, env: Any) -> Self:
        """The game so far in an environment, wrapped or not, in any mode."""
        game = env.unwrapped
        return cls(game.rules, game.layout(), game.moves())

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        """The record that a file's JSON value describes."""
        return cls(**_arguments(fields))

    def positions(self) -> Iterator[tuple[Array, str | None]]:
        """The observation as dealt and after each move, with the move that led to it."""
        env = TrigonEnv(self.rules, illegal="raise")
        yield env.reset(options={"layout": self.layout})[0], None
        over = False
        for number, move in enumerate(self.moves, 1):
            try:
                action = env.parse_action(move)
                if over:
                    raise ValueError(f"{env.action_name(action)} comes after the end of the game")
                observation, _, over, _, _ = env.step(action)
            except (TypeError, ValueError) as error:
                raise type(error)(f"move {number}: {error}") from None
            yield observation, env.action_name(action)

    def save(self, path: str | Path) -> None:
        """Write the oldest version that holds the game, so that older programs can read it."""
        # Rule by rule, so that a record does not depend on what a game's name stands for.
        rules, version = dataclasses.asdict(self.rules), FORMAT_VERSION
        new_rule = self.rules.returns or self.rules.visibility == "known"
        if not new_rule and not isinstance(self.pysol, str):
            del rules["returns"]
            version = 1
        fields = {
            "format": FORMAT,
            "version": version,
            "rules": rules,
            "deal": self.deal,
            "pysol": self.pysol,
            "layout": self.layout,
            "moves": self.moves,
        }
        lines = [
            f'  "{key}": {json.dumps(value)}' for key, value in fields.items() if value is not None
        ]
        write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read and check a record. A fault in it is a ValueError that names the file and cause."""
        values = list(islice(json_values(path, MAX_FILE_BYTES), 2))
        if len(values) != 1:
            count = "more" if values else "none"
            raise ValueError(f"{source_name(path)} must hold one game record, and holds {count}")
        try:
            return cls.from_fields(values[0][1])
        except (TypeError, ValueError) as error:
            raise ValueError(f"{source_name(path)}: {error}") from None


def _arguments(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping) or fields.get("format") != FORMAT:
        raise ValueError(f'not a game record, which has "format": "{FORMAT}"')
    version = whole_number("the record's version", fields.get("version"), 1, 2**31)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the record has version {version}, and this trigon-env reads up to "
            f"{FORMAT_VERSION}: upgrade it"
        )
    arguments = {key: value for key, value in fields.items() if key not in ("format", "version")}
    for key in arguments:
        one_of("key", key, [field.name for field in dataclasses.fields(GameRecord)])
    for key, numbered_layout in _NUMBERINGS.items():
        if key in arguments and "layout" not in arguments:
            arguments["layout"] = numbered_layout(arguments[key])
    for key in ("rules", "layout", "moves"):
        if key not in arguments:
            raise ValueError(f"the record has no {key!r}")
    if isinstance(arguments["rules"], Mapping):
        for rule in arguments["rules"]:
            one_of("rule", rule, vars(Rules()))
        arguments["rules"] = Rules(**arguments["rules"])
    return arguments
