"""`trigon study benchmark`."""

from contextlib import nullcontext

import click
from tabulate import tabulate

from trigon_train.studies.versions import RELEASE_COMMIT, release_from_git

_PARTS = ("batches", "others", "threads", "start", "train", "ppo", "evaluate", "deals")


@click.command("benchmark")
@click.argument("parts", metavar="[PART]...", nargs=-1, type=click.Choice(_PARTS))
@click.option(
    "--release",
    is_flag=True,
    help=f"Also run version 0.1 (commit {RELEASE_COMMIT}), which needs a git clone.",
)
@click.option("--quick", is_flag=True, help="A hundredth of the work, to see that it runs.")
def command(parts: tuple[str, ...], release: bool, quick: bool) -> None:
    """Measure speed beside OpenSpiel, start-up time, and memory. Use an idle machine.

    \b
    PART is one of these; without any, all of them run.
      batches   steps a second for 1,024 games or positions
      others    the same for one game, the solver and CartPole
      threads   8,192 games on one thread and on two
      start     import and first step
      train     `trigon train` on an empty compile cache
      ppo       the environment's share of PPO's time
      evaluate  `evaluate` beside a loop written by hand
      deals     time and memory for millions of deals
    """
    from trigon_train.studies.benchmark import Benchmark

    with release_from_git() if release else nullcontext() as version:
        benchmark = Benchmark(version, quick)
        for part in dict.fromkeys(parts or _PARTS):
            headers, *rows = getattr(benchmark, part)()
            click.echo(tabulate(rows, headers, "github", disable_numparse=True) + "\n")
