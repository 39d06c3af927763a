"""The options by which `play` and `replay` choose one deal."""

from dataclasses import dataclass
from typing import Any

import click

from trigon_agents.evaluation.entrants import Entrant, own_game
from trigon_agents.games import Game
from trigon_env.formats.layouts import LAST_DEAL
from trigon_env.formats.pysol import pysol_layout
from trigon_env.formats.records import GameRecord
from trigon_env.solver.verdicts import DEFAULT_BUDGET
from trigon_train.cli import options as shared
from trigon_train.cli.deal_file import chosen_game
from trigon_train.play.whole_games import numbered_deal

layout = click.option(
    "--layout",
    type=click.IntRange(1),
    help="Which layout or board of FILE, where it holds several.  [default: 1]",
)


def options(command: Any) -> Any:
    """Adds the fields of DealChoice: the options, and FILE as the last argument."""
    for option in (
        layout,
        shared.pysol,
        click.option("--deal", type=click.IntRange(0, LAST_DEAL), help="The deal number."),
        shared.game,
        click.argument("file", required=False),
    ):
        command = option(command)
    return command


solver_budget = click.option(
    "--solver-budget",
    type=shared.COUNT,
    default=DEFAULT_BUDGET,
    show_default=True,
    help="Positions that the solver may look at.",
)


@dataclass(frozen=True)
class DealChoice:
    game: str | None
    deal: int | None
    pysol: int | str | None
    file: str | None
    layout: int | None

    def game_for(self, *agents: Entrant) -> Game:
        """That of --game, or else the one that the agents were made for, or else Trigon."""
        return own_game(agents) if self.game is None else Game.of(self.game)

    def dealt(self, game: Game, default_deal: int) -> GameRecord:
        """The chosen game, with no move made unless FILE is the record of one under way."""
        if len(given := self._given("deal", "pysol", "file")) > 1:
            raise ValueError(f"give one of --deal, --pysol and FILE, not {' and '.join(given)}")
        if self.layout is not None and self.file is None:
            raise ValueError("--layout chooses from a deal file, and none is given")
        if game.is_mixed and (self.file, self.pysol) != (None, None):
            raise ValueError(f"in {game.name} a deal's number sets its rules: give them by --game")
        if self.file is not None:
            asked = None if self.game is None else game.rules
            return chosen_game(self.file, self.layout or 1, asked, game.rules)
        if self.pysol is not None:
            return GameRecord(game.rules, pysol_layout(self.pysol), pysol=self.pysol)
        return numbered_deal(game, default_deal if self.deal is None else self.deal)

    def recorded(self, path: str) -> GameRecord:
        """The game in a record, which leaves nothing to choose."""
        if given := self._given(*vars(self)):
            raise ValueError(
                f"a record has its own rules and deal: leave out {' and '.join(given)}"
            )
        return GameRecord.load(path)

    def _given(self, *names: str) -> list[str]:
        given = [name for name in names if getattr(self, name) is not None]
        return ["FILE" if name == "file" else f"--{name}" for name in given]
