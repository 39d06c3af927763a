"""`trigon report`."""

from pathlib import Path

import click

from trigon_agents.evaluation.comparison import DEFAULT_DEALS
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.deals import Deals
from trigon_env.files.atomic import atomic_file
from trigon_train.cli import options


@click.command("report")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--out",
    type=options.OUTPUT,
    default="report.html",
    show_default=True,
    help="The page to write.",
)
@click.option(
    "--against",
    metavar="AGENT",
    multiple=True,
    default=("random", "greedy"),
    show_default=True,
    help="An agent to compare with, beside the reference. May be repeated.",
)
@options.reference
@options.game
@click.option(
    "--deals",
    type=options.COUNT,
    help=f"How many.  [default: as in the runs' own evaluation, or else {DEFAULT_DEALS:,}]",
)
@options.first
@click.option(
    "--losses",
    type=click.IntRange(0, 100),
    default=5,
    show_default=True,
    help="Lost games to show for each RUN; 0 leaves the viewer out.",
)
@options.ceiling_budget
@options.seed
@options.workers
@options.cluster
def command(
    runs: tuple[str, ...],
    out: Path,
    against: tuple[str, ...],
    reference: str,
    game: str | None,
    deals: int | None,
    first: int | None,
    losses: int,
    solver_budget: int | None,
    seed: int,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Write one HTML page on training runs and other agents.

    It has their learning curves, a ranking with tests on the same deals, and games that a run
    lost and another agent won. RUN is a run folder, a folder with runs in it, or any agent of
    trigon eval. Without --game, a run plays the game or task that it was trained on.
    """
    from trigon_train.report.page import contests, page_html, section_on

    pool, by_game = Workers(workers, cluster), contests(runs, against, reference, game)
    with atomic_file(out) as file:  # Opened first, so that a wrong path costs no evaluation.
        sections = []
        for contest in by_game:
            own = (run.record.settings.evaluation.deals for run in contest.runs)
            chosen = Deals(first or 0, deals or min(own, default=DEFAULT_DEALS))
            sections.append(section_on(contest, chosen, losses, seed, solver_budget, pool))
        file.write(page_html(sections).encode())
    click.echo(f"Wrote {click.format_filename(out)}.")
