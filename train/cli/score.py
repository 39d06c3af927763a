"""`trigon score`."""

import os
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import click

from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.scoring import (
    Entry,
    Scorer,
    entries_of,
    label_of,
    without_visitors,
    writing,
)
from trigon_agents.evaluation.workers import Workers
from trigon_agents.names import BUILT_IN, POLICY_FILE, split_name
from trigon_agents.results.files import as_json, joined, published_on_tasks, read_named
from trigon_agents.results.record import TRACKS, Result, Track
from trigon_agents.results.scale import SHIPPED_DEALS
from trigon_agents.results.score_tables import score_tables
from trigon_agents.results.scores import MAX_DEALS, SCORED_SPLITS, Split, score_of, split_and_deals
from trigon_agents.results.tables import FORMATS
from trigon_env.envs.tasks import TASKS
from trigon_env.files.text_files import STANDARD_INPUT
from trigon_train.cli import options


@click.command("score")
@click.argument("sources", metavar="[AGENT]...", nargs=-1)
@click.option(
    "--task",
    "tasks",
    type=click.Choice(TASKS),
    metavar="ID",
    multiple=True,
    help="Only this task, such as Patience/Vegas-v0. May be repeated.",
)
@click.option(
    "--deals",
    type=click.IntRange(1, MAX_DEALS),
    help=f"Only the first so many.  [default: {SHIPPED_DEALS:,}, or all that a file has]",
)
@click.option("--split", type=click.Choice(SCORED_SPLITS), help="[default: test]")
@click.option(
    "--track",
    type=click.Choice(TRACKS),
    help="That of the agents.  [default: open; sample for runs that show it]",
)
@click.option("--steps", type=click.IntRange(0), help="The most that they trained for on a task.")
@click.option("--uses", metavar="TEXT", help="A line on what else they used.")
@options.seed
@options.table_format
@click.option(
    "--json", "in_json", is_flag=True, help="Print the result as JSON; several, by their names."
)
@click.option("--save", type=options.OUTPUT, help="Save what --json prints.")
@click.option("--chart", type=options.OUTPUT, help="Draw the learning curves in this PNG file.")
@options.fresh
@options.workers
@options.cluster
def command(
    sources: tuple[str, ...],
    tasks: tuple[str, ...],
    deals: int | None,
    split: Split | None,
    track: Track | None,
    steps: int | None,
    uses: str | None,
    seed: int,
    style: str,
    in_json: bool,
    save: Path | None,
    chart: Path | None,
    fresh: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Score agents on the eight tasks, beside the published results.

    AGENT is any agent of trigon eval, or a file that --save or score(save=...) wrote. A run that
    was trained on one game plays only that task. Those that you give one name, as in
    runs/a,as=mine b.json,as=mine, are joined as the tasks and seeds of one method. With no AGENT,
    it prints the published table.

    After an interruption, the same command goes on from what was finished.
    """
    files = [source for source in sources if _holds_results(source)]
    agents = [source for source in sources if source not in files]
    if files or not agents:
        options.refuse("track", "steps", "uses", because="saved results state their own")
    if not agents:
        options.refuse("seed", "fresh", "workers", "cluster", because="there is no agent to play")
    if in_json:
        options.refuse("style", because="--json prints no table")
    shipped = published_on_tasks()
    stored = [_part_of(each, tasks, deals, split) for each in read_named(files)]
    methods = _methods(agents, list(dict.fromkeys(tasks or TASKS)))
    with (
        Journal.of("score", sources, tasks, deals, split, seed, Path.cwd(), fresh=fresh) as journal,
        writing(save, chart) as own,
        redirect_stdout(sys.stderr),  # What a user's agent prints must not spoil the table.
    ):
        pool = Workers(workers, cluster)
        scorer = Scorer(deals or SHIPPED_DEALS, split or "test", seed, pool, journal, True)
        # Files that do not fit together cost no games.
        for result in joined(stored):
            split_and_deals(result)
        played = [
            scorer.play(
                Result(name, [], named, steps=steps, uses=uses, source=name), entries, track
            )
            for (name, named), entries in methods.items()
        ]
        own += map(scorer.scaled, joined([*stored, *played]))
        if not sources:
            shipped = [
                _part_of(each, tasks, deals and min(deals, split_and_deals(each)[1]), split)
                for each in shipped
            ]
            own += shipped
    if in_json:
        click.echo(as_json([*map(score_of, own)]).strip())
    else:
        click.echo(FORMATS[style](score_tables(own if sources else [], shipped, style)))


def _holds_results(source: str) -> bool:
    """Any file does, but for the two kinds of agent that are one."""
    path = split_name(source)[0]
    if path == STANDARD_INPUT or path.lower().endswith((".json", ".csv")):
        return True
    if path in BUILT_IN or not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return False
    with Path(path).open("rb") as file:
        return file.read(2) == b'{"'


def _part_of(
    result: Result, tasks: tuple[str, ...], deals: int | None, split: str | None
) -> Result:
    if (own_split := split_and_deals(result)[0]) != (split or own_split):
        raise ValueError(f"{result.source} has {own_split} deals, not {split} deals")
    records = [record for record in result.records if record.game.name in (tasks or TASKS)]
    if not records:
        raise ValueError(f"{result.source} has {result.name} on none of the tasks asked for")
    first, result = records[0].deals.start, replace(result, records=records)
    return result.on(range(first, first + deals)) if deals else result


def _methods(agents: list[str], tasks: list[str]) -> dict[tuple[str, bool], list[Entry]]:
    """By name, and by whether the user gave it. An agent counts once, however it is spelt."""
    methods: dict[tuple[str, bool], dict[str, Entry]] = {}
    for agent in agents:
        entries = methods.setdefault(label_of(agent), {})
        for entry in entries_of(agent, tasks):
            entries[repr((entry.game, entry.entrant.source, entry.entrant.keywords))] = entry
    return {
        name: [*map(_with_curve_of_run, without_visitors([*entries.values()]))]
        for name, entries in methods.items()
    }


def _with_curve_of_run(entry: Entry) -> Entry:
    """A run of several games has one curve for them all, which is no task's."""
    policy, file = entry.entrant.policy, Path(entry.entrant.source)
    if policy is None or file.name != POLICY_FILE:
        return entry
    if policy.mixes and policy.task != entry.game.task:
        return entry
    from trigon_train.training.run_folder import RunFolder

    curve = RunFolder(file.parent).curve()
    return entry._replace(curve=[[point.steps, point.win_rate] for point in curve])
