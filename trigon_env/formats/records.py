"""A game as its rules, its start and its moves, and as a versioned JSON file."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self, cast

from trigon_env.checks import brief, one_of, whole_number
from trigon_env.engine.state import Array
from trigon_env.files.atomic import write_atomically
from trigon_env.files.text_files import first_mark, read_text, source_name, values_in
from trigon_env.formats.board_lines import boards_in
from trigon_env.formats.boards import WrittenBoard
from trigon_env.formats.layouts import Layout, deal_layout, deck_of, layout_of
from trigon_env.formats.plain_moves import PlainGame, opening_position
from trigon_env.formats.pysol import pysol_layout, pysol_number
from trigon_env.rules import Rules, get_rules

FORMAT = "trigon-record"
FORMAT_VERSION = 3
MAX_MOVES = 100_000
MAX_FILE_BYTES = 8 * 2**20

_NUMBERINGS = {"deal": deal_layout, "pysol": pysol_layout}


@dataclass(frozen=True)
class GameRecord:
    """A game, finished or not. `deal` and `pysol` give the layout's number, where it has one.

    A game that was taken up under way has a `board`, with every card named, and no `layout`.
    """

    rules: Rules
    layout: Layout | None
    moves: Sequence[str] = ()  # Plain moves: every draw, and those that the environment made.
    deal: int | None = None
    pysol: int | str | None = None
    board: str | None = None

    def __post_init__(self) -> None:
        """Check that the game can be played, and write its cards and moves in the standard way."""
        if not isinstance(self.moves, list | tuple):
            raise TypeError(f"moves must be a list, not {brief(self.moves)}")
        if len(self.moves) > MAX_MOVES:
            raise ValueError(f"{len(self.moves):,} moves are over the limit of {MAX_MOVES:,}")
        object.__setattr__(self, "rules", get_rules(self.rules))
        if self.board is None:
            object.__setattr__(self, "layout", layout_of(self._deck()))
        elif (self.layout, self.deal, self.pysol) != (None, None, None):
            raise ValueError("a record that starts from a board has no layout, deal or pysol")
        else:
            object.__setattr__(self, "board", _one_board(self.board).in_full(self.rules).text())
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
        return cls(**_arguments(_migrated(fields)))

    def first_position(self) -> Array:
        """For the engine: a batch of one, hidden cards included."""
        if self.board is None:
            return opening_position(self.rules, self._deck())
        return _one_board(self.board).position(self.rules)

    def positions(self) -> Iterator[tuple[Array, str | None]]:
        """The observation at the start and after each move, with the move that led to it."""
        game = PlainGame(self.rules, self.first_position(), is_dealt=self.board is None)
        yield game.observation(), None
        for number, move in enumerate(self.moves, 1):
            try:
                name = game.make(move)
            except (TypeError, ValueError) as error:
                raise type(error)(f"move {number}: {error}") from None
            yield game.observation(), name

    def save(self, path: str | Path) -> None:
        fields = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            # Rule by rule, so that a record does not depend on what a game's name stands for.
            "rules": dataclasses.asdict(self.rules),
            "deal": self.deal,
            "pysol": self.pysol,
            "layout": self.layout,
            "board": self.board and self.board.splitlines(),
            "moves": self.moves,
        }
        lines = [
            f'  "{key}": {json.dumps(value)}' for key, value in fields.items() if value is not None
        ]
        write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read and check a record. A fault in it is a ValueError that names the file and cause."""
        text = read_text(path, MAX_FILE_BYTES)
        if first_mark(text) not in "{[":
            raise ValueError(
                f"{source_name(path)} is no game record, which is JSON; a board goes where a deal "
                "file does, as in `trigon play FILE` and `trigon replay solver FILE`"
            )
        values = list(islice(values_in(text, source_name(path)), 2))
        if len(values) != 1:
            count = "more" if values else "none"
            raise ValueError(f"{source_name(path)} must hold one game record, and holds {count}")
        try:
            return cls.from_fields(values[0][1])
        except (TypeError, ValueError) as error:
            raise ValueError(f"{source_name(path)}: {error}") from None

    def _deck(self) -> Array:
        return deck_of(cast(Layout, self.layout))  # It refuses None.


def _one_board(text: object) -> WrittenBoard:
    if not isinstance(text, str):
        raise TypeError(f"a board must be text, not {brief(text)}")
    boards = list(islice(boards_in(text, "its board"), 2))
    if len(boards) != 1:
        raise ValueError(f"a record starts from one board, not from {brief(text)}")
    return boards[0]


def _migrated(fields: Any) -> dict[str, Any]:
    """A record of any version, as the newest would hold it."""
    if not isinstance(fields, Mapping) or fields.get("format") != FORMAT:
        raise ValueError(f'not a game record, which has "format": "{FORMAT}"')
    version = whole_number("the record's version", fields.get("version"), 1, 2**31)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the record has version {version}, and this trigon-env reads up to "
            f"{FORMAT_VERSION}: upgrade it"
        )
    if version == 1 and isinstance(fields.get("rules"), Mapping):
        return {**fields, "rules": {"returns": False, **fields["rules"]}}
    return dict(fields)  # Version 3 only added `board`.


def _arguments(fields: dict[str, Any]) -> dict[str, Any]:
    arguments = {key: value for key, value in fields.items() if key not in ("format", "version")}
    for key in arguments:
        one_of("key", key, [field.name for field in dataclasses.fields(GameRecord)])
    for key, numbered_layout in _NUMBERINGS.items():
        if key in arguments and "layout" not in arguments:
            arguments["layout"] = numbered_layout(arguments[key])
    if (lines := arguments.get("board")) is not None:
        arguments.setdefault("layout", None)
        if isinstance(lines, list):
            arguments["board"] = "\n".join(map(str, lines))
    for key in ("rules", "layout", "moves"):
        if key not in arguments:
            raise ValueError(f"the record has no {key!r}")
    if isinstance(arguments["rules"], Mapping):
        for rule in arguments["rules"]:
            one_of("rule", rule, vars(Rules()))
        arguments["rules"] = Rules(**arguments["rules"])
    return arguments
