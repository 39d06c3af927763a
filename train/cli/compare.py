"""`trigon compare`."""

import click

from trigon_agents.evaluation.results import REFERENCE
from trigon_env.rules import get_rules
from trigon_train.cli import options
from trigon_train.results.pairing import paired
from trigon_train.results.printing import FORMATS
from trigon_train.results.tables import (
    chosen_reference,
    pairs_table,
    published_table,
    ranking_table,
)
from trigon_train.results.wins import published


@click.command("compare")
@click.argument("sources", metavar="[RESULTS]...", nargs=-1)
@click.option(
    "--format", "style", type=click.Choice(list(FORMATS)), default="markdown", show_default=True
)
@click.option(
    "--reference",
    metavar="AGENT",
    help=f"The agent that each of the others is tested against.  [default: {REFERENCE}]",
)
@click.option("--pairs", is_flag=True, help="Test every pair of agents, in place of the ranking.")
@click.option("--game", metavar="GAME", help="The game, where no file names it.")
@click.option("--deals", type=options.COUNT, help="Use only this many of the deals.")
@click.option("--first", type=click.IntRange(0), help="Use only the deals from this one up.")
def command(
    sources: tuple[str, ...],
    style: str,
    reference: str | None,
    pairs: bool,
    game: str | None,
    deals: int | None,
    first: int | None,
) -> None:
    """Pair the results of separate evaluations, in a table for a paper.

    RESULTS is a file from trigon eval --csv or --save, or a built-in agent such as expert, whose
    published results are then used. With none, it prints all the published results.
    """
    rules = None if game is None else get_rules(game)
    if sources:
        everyone = paired(sources, rules, first, deals, reference)
        reference = chosen_reference(everyone, reference)
        table = pairs_table(everyone) if pairs else ranking_table(everyone, reference)
    elif deals is not None or first is not None or pairs:
        raise click.UsageError("--deals, --first and --pairs need RESULTS")
    else:
        results = {each: agents for each, agents in published().items() if rules in (None, each)}
        reference = reference or REFERENCE
        if not any(reference in agents for agents in results.values()):
            raise ValueError(f"no results of {reference} are published for {game or 'any game'}")
        table = published_table(results, reference)
    click.echo(FORMATS[style]([table]))
