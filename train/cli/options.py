"""Options that several commands share."""

import click

from trigon_env.games import GAMES
from trigon_env.layouts import LAST_DEAL

game = click.option(
    "--game",
    metavar="GAME",
    help=f"One of {', '.join(GAMES)}; or one with changed rules, as in "
    "klondike,draw=2,passes=3.  [default: trigon]",
)
first = click.option(
    "--first", type=click.IntRange(0, LAST_DEAL), help="The first deal number.  [default: 0]"
)
seed = click.option(
    "--seed", type=click.IntRange(0, 2**64 - 1), default=0, help="Seeds the agents' own chance."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
workers = click.option(
    "--workers", type=click.IntRange(1, 1024), help="Local processes.  [default: one a core]"
)
cluster = click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler.")
