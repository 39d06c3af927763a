"""The studies of `expert`."""

from pathlib import Path

import click

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.workers import Workers
from trigon_env.files.atomic import atomic_file
from trigon_env.rules import get_rules
from trigon_train.cli import options
from trigon_train.results.wins import all_published

_game = click.option("--game", metavar="GAME", default="klondike_draw3", show_default=True)
_budget = click.option(
    "--budget", type=click.IntRange(0), default=0, show_default=True, help="That of expert."
)


@click.command()
@_game
@click.option("--deals", type=click.IntRange(1, 10**7), default=600, show_default=True)
@click.option("--budget", type=click.IntRange(0), help="In place of expert's own.")
@click.option("--values", is_flag=True, help="Judge the value of a random action, and play it.")
@options.workers
@options.cluster
def calibration(
    game: str,
    deals: int,
    budget: int | None,
    values: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Set expert's estimates of its chance to win beside its results."""
    from trigon_train.studies.calibration import calibration_table, estimates_and_wins

    rules, crew = get_rules(game), Workers(workers, cluster)
    judged = estimates_and_wins(rules, Deals(0, deals), budget, crew, of_actions=values)
    click.echo(calibration_table(*judged))


@click.command()
@click.option("--mixes", "count", type=click.IntRange(1, 1000), default=60, show_default=True)
@click.option("--deals", type=click.IntRange(1, 10**6), default=500, show_default=True)
@click.option("--seed", type=options.SEED, default=0, help="Chooses the mixes.")
@_budget
@options.workers
@options.cluster
def mixes(
    count: int, deals: int, seed: int, budget: int, workers: int | None, cluster: str | None
) -> None:
    """Set expert beside heuristic on a random sample of all mixes of rules."""
    from trigon_train.studies.mixes import mixes_table, play_matches, sample_of_mixes

    sample = sample_of_mixes(count, seed)
    click.echo(
        mixes_table(play_matches(sample, Deals(0, deals), budget, Workers(workers, cluster)))
    )


@click.command()
@click.option("--deals", type=click.IntRange(2, 10**7), default=10_000, show_default=True)
@_budget
@options.workers
@options.cluster
def vegas(deals: int, budget: int, workers: int | None, cluster: str | None) -> None:
    """Wins and dollars in Vegas, where a deal costs $52 and each banked card pays $5."""
    from trigon_train.studies.mixes import VEGAS, play_matches, vegas_table

    click.echo(vegas_table(play_matches(VEGAS, Deals(0, deals), budget, Workers(workers, cluster))))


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


COMMANDS = (calibration, mixes, times, vegas)
