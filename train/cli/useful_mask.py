"""`trigon study useful`."""

import click

from trigon_env.rules import GAMES, get_rules
from trigon_train.cli import options
from trigon_train.studies.useful_mask import SOLVER_BUDGET, losses_table, mask_losses


@click.command("useful")
@click.option(
    "--game", "games", multiple=True, help="A name or a mix; may be repeated. Default: the seven."
)
@click.option("--deals", type=click.IntRange(1, 10**9), default=2000, show_default=True)
@click.option(
    "--budget",
    type=options.COUNT,
    default=SOLVER_BUDGET,
    show_default=True,
    help="Positions for each verdict of the solver.",
)
def command(games: tuple[str, ...], deals: int, budget: int) -> None:
    """The share of winnable deals that the mask of useful mode gives up."""
    mixes = list(map(get_rules, games or GAMES))
    click.echo(
        losses_table([mask_losses(mix, range(deals), budget, progress=True) for mix in mixes])
    )
