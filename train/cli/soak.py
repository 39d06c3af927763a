"""`trigon study soak`."""

from dataclasses import astuple

import click
from tabulate import tabulate

from trigon_train.cli import options
from trigon_train.studies.soak import DEFAULT_STEPS, BrokenInvariantError, soak


@click.command("soak")
@click.option(
    "--steps", type=options.COUNT, default=DEFAULT_STEPS, show_default=True, help="Steps in all."
)
@click.option("--seed", type=options.SEED, default=0, help="Seeds the deals and the moves.")
def command(steps: int, seed: int) -> None:
    """Play the seven games and some mixes at random, checking the invariants at every step."""
    try:
        tallies = soak(steps, seed, progress=True)
    except BrokenInvariantError as error:
        raise click.ClickException(f"{error} (--steps {steps} --seed {seed})") from None
    headers = ["game", "mode", "steps", "won", "stuck", "cut off"]
    click.echo(tabulate(map(astuple, tallies), headers, intfmt=","))
    click.echo(f"\nEvery invariant held for {sum(tally.steps for tally in tallies):,} steps.")
