"""`trigon play`."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import click

from trigon_agents.evaluation.entrants import Entrant
from trigon_env.files.text_files import STANDARD_INPUT, text_lines
from trigon_train.cli import one_deal, options
from trigon_train.play.whole_games import title_of

_RANDOM_DEALS = 1_000_000  # Short enough to type again.
_LONGEST_LINE = 10_000


@click.command()
@one_deal.options
@click.option("--resume", metavar="RECORD", help="Go on with a saved game.")
@click.option("--agent", default="expert", show_default=True, help="Gives the hints.")
@one_deal.solver_budget
@options.seed
def command(resume: str | None, agent: str, solver_budget: int, seed: int, **deal: Any) -> None:
    """Play in the terminal, with undo, hints and the solver's verdict.

    The deal is --deal, --pysol, a layout or board in FILE, or else a random one.
    """
    from trigon_train.play.terminal_game import Table

    choice = one_deal.DealChoice(**deal)
    if STANDARD_INPUT in (choice.file, resume):
        raise ValueError("play reads its moves from standard input: give the deal in a file")
    adviser, task_mode = Entrant.named(agent), None
    if resume is None:
        chosen = choice.game_for(adviser)
        game, task_mode = choice.dealt(chosen, random.randrange(_RANDOM_DEALS)), chosen.mode
    else:
        game = choice.recorded(resume)
    table = Table(game, adviser.load(game.rules, seed, task_mode), adviser.name, solver_budget)
    click.echo(f"{title_of(game)}. Type a move such as draw, 7H>F, 7H>8H or KH>_, or help.")
    click.echo(table.show())
    for line in _typed_lines() if sys.stdin.isatty() else _piped_lines():
        if answer := table.answer(line):
            click.echo(answer)
        if table.left:
            break


def _typed_lines() -> Iterator[str]:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (gives input() its history and editing keys)
    while True:
        try:
            yield input("> ")
        except UnicodeDecodeError:
            click.echo("That line is not text in this terminal's encoding.")
        except EOFError:
            click.echo()
            return


def _piped_lines() -> Iterator[str]:
    for line in text_lines(sys.stdin.buffer, _LONGEST_LINE):
        click.echo(f"> {line}")
        yield line
