"""`trigon compare`."""

from itertools import combinations

import click

from trigon_agents.games import Game
from trigon_agents.results import comparisons
from trigon_agents.results.evaluations import REFERENCE
from trigon_agents.results.files import published_on_games, published_on_tasks
from trigon_agents.results.pairing import paired
from trigon_agents.results.record import Result
from trigon_agents.results.score_tables import differences_table
from trigon_agents.results.tables import FORMATS, Table
from trigon_env.envs.options import SPLITS
from trigon_env.envs.tasks import TASKS
from trigon_train.cli import options


@click.command("compare")
@click.argument("sources", metavar="[RESULTS]...", nargs=-1)
@options.table_format
@click.option(
    "--reference",
    metavar="AGENT",
    help=f"The agent that each of the others is tested against.  [default: {REFERENCE}]",
)
@click.option("--pairs", is_flag=True, help="Test every pair of agents, in place of the ranking.")
@click.option(
    "--game", metavar="GAME", help="Only this game or task; or that of a file that names none."
)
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

    RESULTS is a file from trigon eval --csv or --save, or from trigon score --save; or an agent
    such as expert, whose published results are then used. Files that you give one name, as in
    a.json,as=mine b.json,as=mine, are the seeds of one method. With no RESULTS, it prints all the
    published results.
    """
    chosen = None if game is None else Game.of(game)
    if chosen and chosen.task and not sources:
        sources = tuple(result.name for result in published_on_tasks())
    if not sources:
        options.refuse("deals", "first", "pairs", because="it needs RESULTS")
        click.echo(FORMATS[style]([_published_table(chosen, reference or REFERENCE)]))
        return
    if pairs:
        options.refuse("reference", because="--pairs tests every pair")
    everyone = paired(sources, chosen, first, deals, reference)
    reference = comparisons.chosen_reference(everyone, reference)
    tables = {
        each: comparisons.pairs_table(everyone, each)
        if pairs
        else comparisons.ranking_table(everyone, each, reference)
        for each in everyone[0].by_game()
    }
    overall = _overall_tables(everyone, None if pairs else reference)
    shown = [comparisons.as_one(tables)] if style == "csv" else [*overall, *tables.values()]
    click.echo(FORMATS[style](shown))


def _published_table(game: Game | None, reference: str) -> Table:
    results = [each for each in published_on_games() if game in (None, each.records[0].game)]
    if reference not in {result.name.partition(",")[0] for result in results}:
        name = game.name if game else "any game"
        raise ValueError(f"no results of {reference} are published for {name}")
    return comparisons.published_table(results, reference)


def _overall_tables(everyone: list[Result], reference: str | None) -> list[Table]:
    """For results that have a score: each against the reference, or with none, every pair."""
    record = everyone[0].records[0]
    is_scored = record.deals.start in (SPLITS["test"].start, SPLITS["validation"].start)
    if len(everyone[0].by_game()) < len(TASKS) or not is_scored:
        return []
    pairs = [
        (other, one) if one.name == reference else (one, other)
        for one, other in combinations(everyone, 2)
        if reference in (None, one.name, other.name)
    ]
    return [table for table in [differences_table(pairs)] if table.rows]
