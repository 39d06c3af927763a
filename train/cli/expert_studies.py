"""`trigon study calibration` and `trigon study times`."""

from pathlib import Path

import click

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.workers import Workers
from trigon_env.files.atomic import atomic_file
from trigon_env.rules import get_rules
from trigon_train.cli import options
from trigon_train.results.wins import all_published

_game = click.option("--game", metavar="GAME", default="klondike_draw3", show_default=True)


@click.command()
@_game
@click.option("--deals", type=click.IntRange(1, 10**7), default=600, show_default=True)
@click.option("--budget", type=click.IntRange(0), help="In place of expert's own.")
@options.workers
@options.cluster
def calibration(
    game: str, deals: int, budget: int | None, workers: int | None, cluster: str | None
) -> None:
    """Set expert's estimates of its chance to win beside its results."""
    from trigon_train.studies.calibration import calibration_table, estimates_and_wins

    judged = estimates_and_wins(get_rules(game), Deals(0, deals), budget, Workers(workers, cluster))
    click.echo(calibration_table(*judged))


@click.command()
@_game
@options.chart("times.png")
def times(game: str, chart: Path) -> None:
    """Chart the published agents' win rates against their time a game."""
    from trigon_train.studies.time_chart import time_chart

    rules = get_rules(game)
    if not (results := [wins for wins in all_published() if wins.rules == rules]):
        raise ValueError(f"there are no published results for {rules.name}")
    with atomic_file(chart) as file:
        time_chart(results).savefig(file, format="png", dpi=110)


COMMANDS = (calibration, times)
