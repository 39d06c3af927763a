"""`trigon study`."""

from pathlib import Path

import click

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.workers import Workers
from trigon_env.files.atomic import atomic_file
from trigon_train.cli import benchmark, expert_studies, options, soak, useful_mask
from trigon_train.studies.bound import bounds_table, endgames_table
from trigon_train.studies.lineup import LARGEST_LINEUP, MOST_CHOICES
from trigon_train.studies.literature import literature_table, measure_literature
from trigon_train.studies.rules import measure_rules, rules_table

_DEALS = click.IntRange(1, 10**7)  # Each deal's result stays in memory.


@click.group(
    "study",
    commands=[benchmark.command, *expert_studies.COMMANDS, soak.command, useful_mask.command],
)
def command() -> None:
    """Make the published figures again."""


@command.command()
@click.option("--deals", type=_DEALS, default=50_000, show_default=True)
@options.budget
@options.fresh
@options.workers
@options.cluster
def literature(
    deals: int, budget: int, fresh: bool, workers: int | None, cluster: str | None
) -> None:
    """Klondike with a draw of one and of three, with and without returns, as published."""
    chosen = Deals(0, deals)
    with Journal.of("literature", chosen, budget, fresh=fresh) as journal:
        verdicts = measure_literature(chosen, budget, Workers(workers, cluster), journal)
    click.echo(literature_table(verdicts, budget))


@command.command()
@click.option("--deals", type=_DEALS, default=5_000, show_default=True)
@options.budget
@options.chart("rules.png")
@options.workers
@options.cluster
def rules(deals: int, budget: int, chart: Path, workers: int | None, cluster: str | None) -> None:
    """The seven games, and Klondike with one rule changed at a time, on the same deals."""
    from trigon_train.studies.rules_chart import rules_chart

    with atomic_file(chart) as file:  # Opened first, so that a wrong path costs no work.
        measured = measure_rules(deals, budget, Workers(workers, cluster))
        click.echo(rules_table(measured))
        rules_chart(measured).savefig(file, format="png", dpi=110)


@command.command()
@click.option("--deals", type=options.COUNT, default=500_000, show_default=True)
@click.option("--agent", default="pretrained", show_default=True, help="The lower bound.")
@click.option(
    "--lineup",
    "sizes",
    type=click.IntRange(1, LARGEST_LINEUP),
    multiple=True,
    default=(256, 64, 32),
    show_default=True,
    help="The size of the line-up: give it once for each blind choice.",
)
@click.option(
    "--endgames",
    type=click.IntRange(2, 10_000),
    default=12,
    show_default=True,
    help="How many exact values to check the method on.",
)
@options.workers
@options.cluster
def bound(
    deals: int,
    agent: str,
    sizes: tuple[int, ...],
    endgames: int,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Bound the best possible win rate of Trigon with the cards hidden."""
    if len(sizes) > MOST_CHOICES:
        raise ValueError(
            f"a game of Trigon has at most {MOST_CHOICES} choices to give --lineup for"
        )
    click.echo(bounds_table(agent, Deals(0, deals), sizes, Workers(workers, cluster)))
    click.echo("\n" + endgames_table(endgames, sizes))
