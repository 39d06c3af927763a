"""`trigon eval`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

import click

from trigon_agents.evaluation.comparison import DEFAULT_DEALS, Comparison
from trigon_agents.evaluation.entrants import entrants_of, reference_among
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.results import Played, WinsRecorder, layouts_mark
from trigon_agents.evaluation.summary import as_text
from trigon_agents.evaluation.workers import Workers
from trigon_agents.loading import SEARCHERS
from trigon_env.files.atomic import atomic_file
from trigon_train.cli import options
from trigon_train.results.csv_file import csv_rows
from trigon_train.results.deal_rows import HEADER, rows_of


@click.command("eval")
@click.argument("agents", metavar="AGENT...", nargs=-1, required=True)
@options.game
@click.option("--deals", type=options.COUNT, help=f"How many.  [default: {DEFAULT_DEALS:,}]")
@options.first
@click.option("--file", metavar="FILE", help="Play the layouts in a deal file instead.")
@options.pysol
@options.seed
@click.option("--budget", type=options.COUNT, help="The budget of search and of expert.")
@options.reference
@options.ceiling_budget
@options.csv
@click.option(
    "--save",
    type=options.OUTPUT,
    help="Save only which deals each agent won, as compact JSON for trigon compare.",
)
@options.fresh
@options.as_json
@options.workers
@options.cluster
def command(
    agents: tuple[str, ...],
    game: str | None,
    deals: int | None,
    first: int | None,
    file: str | None,
    pysol: int | str | None,
    seed: int,
    budget: int | None,
    reference: str,
    solver_budget: int | None,
    csv: Path | None,
    save: Path | None,
    fresh: bool,
    as_json: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Play agents on the same deals, and compare them.

    AGENT is random, greedy, heuristic, search, expert, pretrained, pretrained-full, a run folder,
    sb3:model.zip or module:factory. Keywords may follow, as in expert,budget=50; as=NAME names it
    in the tables. Without --game, a run plays the game that it was trained on.

    After an interruption, the same command goes on from what was finished.
    """
    entrants = [entrant.with_budget(budget) for entrant in entrants_of(agents)]
    against = reference_among(entrants, reference).with_budget(budget)
    everyone = [*entrants, against]
    if budget is not None and not any(each.source in SEARCHERS for each in everyone):
        raise click.UsageError(
            "--budget is for the agent search and for expert; see also --solver-budget"
        )
    trained_on = next((each.policy.game for each in everyone if each.policy), "trigon")
    rules, chosen = options.chosen_game_and_deals(
        game, trained_on, deals, first, file, DEFAULT_DEALS, pysol
    )
    comparison = Comparison(entrants, rules, chosen, seed, solver_budget, against)
    agents_meant = [(each.source, each.keywords) for each in everyone]
    with (
        Journal.of("eval", rules, chosen, seed, agents_meant, Path.cwd(), fresh=fresh) as journal,
        redirect_stdout(sys.stderr),  # What a user's agent prints must not spoil the JSON.
        _saving(comparison, csv, save) as on_piece,
    ):
        evaluation = comparison.run(Workers(workers, cluster), on_piece=on_piece, journal=journal)
    click.echo(json.dumps(evaluation) if as_json else as_text(evaluation))


@contextmanager
def _saving(
    comparison: Comparison, csv: Path | None, save: Path | None
) -> Iterator[Callable[[Played], None]]:
    """The files are opened first, so that a wrong path costs no evaluation."""
    if csv and save and csv.resolve() == save.resolve():
        raise click.UsageError("--csv and --save need a file each")
    recorder = WinsRecorder(comparison.rules, comparison.deals, comparison.seed)
    layouts = layouts_mark(comparison.deals)
    with csv_rows(csv, HEADER) as write, atomic_file(save) if save else nullcontext() as file:

        def on_piece(played: Played) -> None:
            if write:
                write(rows_of(played, comparison.rules, layouts))
            if file:
                recorder.add(played)

        yield on_piece
        if file:
            file.write(recorder.as_json().encode())
