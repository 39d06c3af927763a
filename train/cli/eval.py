"""`trigon eval`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from trigon_agents.evaluation.comparison import DEFAULT_DEALS, Comparison, judge_of
from trigon_agents.evaluation.entrants import entrants_of, own_game, reference_among
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.names import SEARCHERS
from trigon_agents.results.deal_rows import HEADER, rows_of
from trigon_agents.results.summary import as_text
from trigon_agents.results.tables import csv_rows
from trigon_env.envs.options import SPLITS
from trigon_train.cli import options


@click.command("eval")
@click.argument("agents", metavar="AGENT...", nargs=-1, required=True)
@options.game
@click.option("--deals", type=options.COUNT, help=f"How many.  [default: {DEFAULT_DEALS:,}]")
@options.first
@click.option("--split", type=click.Choice(list(SPLITS)), help="Of the deals.  [default: test]")
@click.option("--file", metavar="FILE", help="Play the layouts in a deal file instead.")
@options.pysol
@options.seed
@click.option("--budget", type=options.COUNT, help="The budget of search and of expert.")
@options.reference
@options.ceiling_budget
@click.option(
    "--judge", metavar="AGENT", help="With expert, add the chance that each agent gave up a game."
)
@options.csv
@click.option(
    "--save",
    type=options.OUTPUT,
    help="Save only which deals each agent won, as compact JSON for trigon compare.",
)
@click.option(
    "--transcript",
    type=options.OUTPUT,
    help="Save each prompt and reply of the agents from from_text, as JSON Lines.",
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
    split: str | None,
    file: str | None,
    pysol: int | str | None,
    seed: int,
    budget: int | None,
    reference: str,
    solver_budget: int | None,
    judge: str | None,
    csv: Path | None,
    save: Path | None,
    transcript: Path | None,
    fresh: bool,
    as_json: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Play agents on the same deals, and compare them.

    AGENT is random, greedy, heuristic, search, expert, pretrained, pretrained-full,
    pretrained-onward, a run folder, sb3:model.zip or module:factory. Keywords may follow, as in
    expert,budget=50; as=NAME names it in the tables. --game may be a task's id. Without it, a
    run plays the game or task that it was trained on.

    After an interruption, the same command goes on from what was finished. Only the games of your
    own code are played again.
    """
    entrants = [entrant.with_budget(budget) for entrant in entrants_of(agents)]
    against = reference_among(entrants, reference).with_budget(budget)
    everyone = [*entrants, against]
    if budget is not None and not any(each.source in SEARCHERS for each in everyone):
        raise click.UsageError(
            "--budget is for the agent search and for expert; see also --solver-budget"
        )
    usual = own_game(everyone) if game is None else Game.of(game)
    rules, chosen = options.chosen_game_and_deals(
        game and usual.mixes()[0], usual.mixes()[0], deals, first, file, DEFAULT_DEALS, pysol, split
    )
    played = usual if rules == usual.mixes()[0] else Game.of(rules)  # A file may name its own.
    judging = judge_of(judge)
    comparison = Comparison(entrants, played, chosen, seed, solver_budget, against, judging)
    settings, layouts = (played, chosen, seed, agents, judge, Path.cwd()), chosen.mark()
    with (
        Journal.of("eval", *settings, fresh=fresh) as journal,
        redirect_stdout(sys.stderr),  # What a user's agent prints must not spoil the JSON.
        csv_rows(csv, HEADER) as write,
    ):
        evaluation = comparison.run(
            Workers(workers, cluster),
            on_piece=(lambda piece: write(rows_of(piece, played, layouts))) if write else None,
            journal=journal,
            save=save,
            transcript=transcript,
        )
    click.echo(json.dumps(evaluation) if as_json else as_text(evaluation))
