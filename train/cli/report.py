"""`trigon report`."""

from pathlib import Path

import click

from trigon_agents.evaluation.deals import Deals
from trigon_agents.parallel.workers import Workers
from trigon_env.files.atomic import atomic_file
from trigon_train.cli import options


@click.command("report")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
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
    help="An agent to compare with, beside heuristic. May be repeated.",
)
@click.option(
    "--deals", type=options.COUNT, help="How many.  [default: as in the runs' own evaluation]"
)
@options.first
@click.option(
    "--losses",
    type=click.IntRange(0, 100),
    default=5,
    show_default=True,
    help="Lost games to show for each run.",
)
@options.seed
@options.workers
@options.cluster
def command(
    runs: tuple[str, ...],
    out: Path,
    against: tuple[str, ...],
    deals: int | None,
    first: int | None,
    losses: int,
    seed: int,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Write one HTML page on training runs.

    It has their learning curves, a comparison on the same deals, and games that a run lost and
    another agent won. RUN is a run folder, or a folder of several seeds.
    """
    from trigon_train.report.page import page_html
    from trigon_train.report.runs import runs_by_game
    from trigon_train.report.sections import section_on

    pool, by_game = Workers(workers, cluster), runs_by_game(runs, against)
    with atomic_file(out) as file:  # Opened first, so that a wrong path costs no evaluation.
        sections = []
        for of_one_game in by_game:
            count = deals or min(run.record.settings.evaluation.deals for run in of_one_game)
            chosen = Deals(first or 0, count)
            sections.append(section_on(of_one_game, against, chosen, losses, seed, pool))
        file.write(page_html(sections).encode())
    click.echo(f"Wrote {click.format_filename(out)}.")
