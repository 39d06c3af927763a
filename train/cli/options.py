"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import REFERENCE
from trigon_agents.results.tables import FORMATS
from trigon_env.formats.layouts import LAST_DEAL, deck_of
from trigon_env.formats.pysol import pysol_layout, pysol_number
from trigon_env.rules import GAMES, Rules, get_rules
from trigon_env.solver.verdicts import DEFAULT_BUDGET
from trigon_train.cli.deal_file import decks_and_rules
from trigon_train.cli.outputs import OUTPUT as OUTPUT

COUNT = click.IntRange(1, 10**15)
SEED = click.IntRange(0, 2**64 - 1)

game = click.option(
    "--game",
    metavar="GAME",
    help=f"One of {', '.join(GAMES)}; or one with changed rules, as in "
    "klondike,draw=2,passes=3.  [default: trigon]",
)
first = click.option(
    "--first", type=click.IntRange(0, LAST_DEAL), help="The first deal number.  [default: 0]"
)
pysol = click.option(
    "--pysol",
    type=pysol_number,
    metavar="N",
    help="PySolFC's game N, as in 12345, '#12,345' or ms12345.",
)
seed = click.option("--seed", type=SEED, default=0, help="Seeds the agents' own chance.")
budget = click.option(
    "--budget",
    type=COUNT,
    default=DEFAULT_BUDGET,
    show_default=True,
    help="Positions a deal.",
)
reference = click.option(
    "--reference",
    metavar="AGENT",
    default=REFERENCE,
    show_default=True,
    help="The agent that each of the others is tested against.",
)
ceiling_budget = click.option(
    "--solver-budget",
    type=click.IntRange(0, COUNT.max),
    help="Positions a deal, for the ceiling; 0 leaves the solver out.",
)
fresh = click.option(
    "--fresh", is_flag=True, help="Start again, without what an interrupted run finished."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
workers = click.option(
    "--workers", type=click.IntRange(1, 1024), help="Local processes.  [default: one a core]"
)
cluster = click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler.")
table_format = click.option(
    "--format", "style", type=click.Choice(list(FORMATS)), default="markdown", show_default=True
)
csv = click.option("--csv", type=OUTPUT, help="Save the result of each deal.")


def refuse(*names: str, because: str) -> None:
    """Ends the command if the user gave one of these parameters, which would have no effect."""
    context = click.get_current_context()
    for parameter in context.command.params:
        if parameter.name in names and was_given(parameter.name):
            raise click.UsageError(f"leave out {parameter.opts[0]}: {because}")


def was_given(name: str) -> bool:
    source = click.get_current_context().get_parameter_source(name)
    return source is click.core.ParameterSource.COMMANDLINE


def chart(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--chart", type=OUTPUT, default=default, show_default=True, help="The PNG file to write."
    )


def chosen_game_and_deals(
    game: str | Rules | None,
    usual_game: str | Rules,
    count: int | None,
    first: int | None,
    file: str | None,
    default: int | None,
    pysol: int | str | None,
    split: str | None = None,
) -> tuple[Rules, Deals]:
    """The rules are those of --game, or else those that the file names, or else the usual ones."""
    numbered = (count, first, split) != (None, None, None)
    if numbered + (file is not None) + (pysol is not None) > 1:
        raise click.UsageError("give numbered deals, a file of deals or a PySolFC game: only one")
    rules = get_rules(usual_game if game is None else game)
    if file is not None:
        decks, rules = decks_and_rules(file, None if game is None else rules, rules)
        return rules, Deals.of_decks(decks)
    if pysol is not None:
        return rules, Deals.of_decks(deck_of(pysol_layout(pysol))[None])
    if (count := count or default) is None:
        raise click.UsageError("give --deals N, --pysol N or a FILE of layouts")
    return rules, Deals.chosen(count, first or 0, split)
