"""`trigon replay`."""

import math
import re
import sys
import time
from pathlib import Path
from typing import Any

import click

from trigon_agents.evaluation.entrants import Entrant
from trigon_env.checks import counted
from trigon_env.files.text_files import STANDARD_INPUT
from trigon_env.formats.records import GameRecord
from trigon_env.render.board import Board, ansi_text
from trigon_train.cli import one_deal, options
from trigon_train.play.whole_games import agents_game, boards_of, solvers_game, title_of


@click.command()
@click.argument("source")
@one_deal.options
@click.option("--gif", type=options.OUTPUT, help="Write the game as a GIF.")
@click.option("--save", type=options.OUTPUT, help="Write the game as a record.")
@click.option(
    "--fps", type=click.FloatRange(0.1, 50), default=4, show_default=True, help="Moves a second."
)
@click.option("--skip-draws", is_flag=True, help="Show no frame for a draw.")
@one_deal.solver_budget
@options.seed
def command(
    source: str,
    gif: Path | None,
    save: Path | None,
    fps: float,
    skip_draws: bool,
    solver_budget: int,
    seed: int,
    **deal: Any,
) -> None:
    """Show an agent's game, the solver's solution or a record.

    SOURCE is an agent, the word `solver`, or a record's file. The deal is --deal, --pysol, a
    layout or board in FILE, or else deal 0. If FILE holds a game under way, the agent or the
    solver goes on with it. With --gif or --save, the game goes to those files and not to the
    terminal.
    """
    if math.isnan(fps):
        raise ValueError("--fps must be a number from 0.1 to 50")
    if save and not gif:
        options.refuse("fps", "skip_draws", because="a record has every move, and no frames")
    game = _game_from(source, one_deal.DealChoice(**deal), solver_budget, seed)
    boards = boards_of(game)
    if skip_draws:
        boards = [board for board in boards[:-1] if board.last_move != "draw"] + boards[-1:]
    if save:
        game.save(save)
    if gif:
        from trigon_env.render.picture import write_gif

        write_gif(gif, boards, fps)
    if not (gif or save):
        _show(boards, fps)
    click.echo(f"{title_of(game)}: {boards[-1].score} after {counted(len(game.moves), 'move')}.")
    for path in filter(None, (save, gif)):
        click.echo(f"Wrote {path}.")


def _game_from(source: str, choice: one_deal.DealChoice, budget: int, seed: int) -> GameRecord:
    if source == "solver":
        options.refuse("seed", because="the solver uses no chance")
        return solvers_game(choice.dealt(choice.game_for(), default_deal=0), budget)
    options.refuse("solver_budget", because="it is for the SOURCE solver")
    if _is_record(source):
        options.refuse("seed", because="a record's moves are already made")
        return choice.recorded(source)
    player = Entrant.named(source)
    game = choice.game_for(player)
    dealt = choice.dealt(game, default_deal=0)
    return agents_game(player.load(dealt.rules, seed, game.mode), player.name, dealt)


def _is_record(source: str) -> bool:
    """Any file but a model; a missing `.json` counts too, to be reported as a missing file."""
    path = Path(source)
    if source == STANDARD_INPUT or (path.exists() and not path.is_dir()):
        return path.suffix not in (".safetensors", ".zip")
    has_keywords = re.search(r",\w+=", source) is not None
    return path.suffix == ".json" and not path.is_dir() and not has_keywords


def _show(boards: list[Board], frames_per_second: float) -> None:
    """A terminal gets an animation; a pipe gets every board at once, unless a rate is asked for."""
    paced = sys.stdout.isatty() or options.was_given("fps")
    for board in boards:
        click.clear()
        click.echo(ansi_text(board, colour=True))
        if paced and board is not boards[-1]:
            time.sleep(1 / frames_per_second)
