"""`trigon eval`."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from itertools import repeat
from pathlib import Path

import click
import numpy as np

from trigon_agents.evaluation.comparison import DEFAULT_DEALS, Comparison
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.outcomes import Outcomes
from trigon_agents.evaluation.results import Played
from trigon_agents.evaluation.summary import as_text
from trigon_agents.loading import run_folders
from trigon_agents.parallel.workers import Workers
from trigon_env.rules import get_rules
from trigon_env.solver.verdicts import VERDICTS
from trigon_train.cli import options
from trigon_train.cli.csv_file import WriteRows, as_text_cell, csv_rows


@click.command("eval")
@click.argument("agents", metavar="AGENT...", nargs=-1, required=True)
@options.game
@click.option("--deals", type=options.COUNT, help=f"How many.  [default: {DEFAULT_DEALS:,}]")
@options.first
@click.option("--file", metavar="FILE", help="Play the layouts in a deal file instead.")
@options.pysol
@options.seed
@click.option("--budget", type=options.COUNT, help="Rollouts for each choice of search.")
@click.option("--solver-budget", type=options.COUNT, help="Positions a deal, for the ceiling.")
@options.csv
@options.as_json
@options.workers
@options.cluster
def command(
    agents: tuple[str, ...],
    game: str | None,
    deals: int | None,
    first: int | None,
    file: str | None,
    pysol: int | None,
    seed: int,
    budget: int | None,
    solver_budget: int | None,
    csv: Path | None,
    as_json: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Play agents on the same deals, and compare them.

    AGENT is random, greedy, heuristic, search, pretrained, pretrained-full, a run folder, or
    module:factory. Without --game, a run plays the game that it was trained on.
    """
    if budget is not None and "search" not in agents:
        raise click.UsageError("--budget is for the agent search; see also --solver-budget")
    entrants = [
        Entrant.named(name, budget=budget) if name == "search" else Entrant.named(name)
        for agent in agents
        for name in run_folders(agent)
    ]
    trained_on = next((each.policy.game for each in entrants if each.policy), "trigon")
    comparison = Comparison(
        entrants,
        get_rules(trained_on if game is None else game),
        options.chosen_deals(deals, first, file, DEFAULT_DEALS, pysol),
        seed,
        solver_budget,
    )
    # What a user's agent prints must not spoil the JSON.
    with redirect_stdout(sys.stderr), csv_rows(csv, _CSV_HEADER) as write:
        on_piece = partial(_write_piece, write) if write else None
        evaluation = comparison.run(Workers(workers, cluster), on_piece=on_piece)
    click.echo(json.dumps(evaluation) if as_json else as_text(evaluation))


_CSV_HEADER = ("deal", "agent", *Outcomes._fields, "verdict")


def _write_piece(write: WriteRows, played: Played) -> None:
    numbers, verdicts = played.deals.numbers().tolist(), np.take(VERDICTS, played.verdicts).tolist()
    for name, outcomes in played.outcomes.items():
        columns = [values.astype(int).tolist() for values in outcomes]
        write(zip(numbers, repeat(as_text_cell(name)), *columns, verdicts))
