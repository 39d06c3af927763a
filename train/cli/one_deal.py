"""The options by which `play` and `replay` choose one deal."""

from dataclasses import dataclass
from typing import Any

import click

from trigon_env.formats.layouts import LAST_DEAL, deal_layout
from trigon_env.formats.pysol import pysol_layout
from trigon_env.formats.records import GameRecord
from trigon_env.rules import get_rules
from trigon_env.solver.verdicts import DEFAULT_BUDGET
from trigon_train.cli import options as shared
from trigon_train.cli.deal_file import chosen_game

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

    def dealt(self, default_deal: int, default_game: str = "trigon") -> GameRecord:
        """The chosen game, with no move made unless FILE is the record of one under way."""
        if len(given := self._given("deal", "pysol", "file")) > 1:
            raise ValueError(f"give one of --deal, --pysol and FILE, not {' and '.join(given)}")
        rules = get_rules(default_game if self.game is None else self.game)
        if self.file is not None:
            asked = None if self.game is None else rules
            return chosen_game(self.file, self.layout or 1, asked, rules)
        if self.layout is not None:
            raise ValueError("--layout chooses from a deal file, and none is given")
        if self.pysol is not None:
            return GameRecord(rules, pysol_layout(self.pysol), pysol=self.pysol)
        deal = default_deal if self.deal is None else self.deal
        return GameRecord(rules, deal_layout(deal), deal=deal)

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
