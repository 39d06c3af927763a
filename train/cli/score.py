"""`trigon score`."""

import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

import click

from trigon_agents.evaluation.workers import Workers
from trigon_agents.loading import POLICY_FILE
from trigon_agents.scores.results import (
    FROZEN_DEALS,
    Split,
    as_json,
    joined,
    published,
    read_scores,
)
from trigon_agents.scores.scoring import (
    SPLITS,
    Entry,
    beside_published,
    entries_of,
    name_of,
    play_entries,
)
from trigon_env.envs.tasks import TASKS
from trigon_env.files.atomic import atomic_file
from trigon_train.cli import options
from trigon_train.results.printing import FORMATS
from trigon_train.results.tables import score_tables


@click.command("score")
@click.argument("sources", metavar="[AGENT]...", nargs=-1)
@click.option(
    "--task",
    "tasks",
    type=click.Choice(TASKS),
    metavar="ID",
    multiple=True,
    help="Play only this task, such as Patience/Vegas-v0. May be repeated.",
)
@click.option("--deals", type=click.IntRange(1, 10**7), default=FROZEN_DEALS, show_default=True)
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@options.seed
@click.option(
    "--format", "style", type=click.Choice(list(FORMATS)), default="markdown", show_default=True
)
@click.option(
    "--json", "in_json", is_flag=True, help="Print the result as JSON; several, by their names."
)
@click.option("--save", type=options.OUTPUT, help="Save what --json prints.")
@click.option("--chart", type=options.OUTPUT, help="Draw the learning curves in this PNG file.")
@options.workers
@options.cluster
def command(
    sources: tuple[str, ...],
    tasks: tuple[str, ...],
    deals: int,
    split: Split,
    seed: int,
    style: str,
    in_json: bool,
    save: Path | None,
    chart: Path | None,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Score agents on the eight tasks, beside the published results.

    AGENT is any agent of trigon eval, or a .json file that --save or score(save=...) wrote. A run
    that was trained on one game plays only that task. Those with the same name, as in
    runs/a,as=mine runs/b,as=mine, are joined as the tasks and seeds of one method. With no AGENT,
    it prints the published table.
    """
    pool, chosen = Workers(workers, cluster), list(dict.fromkeys(tasks or TASKS))
    files = [source for source in dict.fromkeys(sources) if source.lower().endswith(".json")]
    parts = [part for file in files for part in read_scores(file)]
    agents = {source: entries_of(source, chosen) for source in sources if source not in files}
    with (  # Opened first, so that a wrong path costs no games.
        atomic_file(save) if save else nullcontext() as saved,
        atomic_file(chart) if chart else nullcontext() as picture,
        redirect_stdout(sys.stderr),  # What a user's agent prints must not spoil the table.
    ):
        for source, entries in agents.items():
            entries = list(map(_with_curve_of_run, entries))
            parts.append(play_entries(name_of(source), entries, deals, split, seed, pool, True))
        own = list((joined(parts) if sources else published()).values())
        shown = beside_published(own)
        if saved:
            saved.write(as_json(own).encode())
        if picture:
            from trigon_agents.scores.chart import curves_chart  # Matplotlib is slow to import.

            curves_chart(shown).savefig(picture, format="png", dpi=110)
    click.echo(as_json(own).strip() if in_json else FORMATS[style](score_tables(shown, style)))


def _with_curve_of_run(entry: Entry) -> Entry:
    """A run of several games has one curve for them all, which is no task's."""
    policy, file = entry.entrant.policy, Path(entry.entrant.source)
    if policy is None or file.name != POLICY_FILE:
        return entry
    if policy.mixes and policy.task != entry.task:
        return entry
    from trigon_train.training.run_folder import RunFolder

    curve = RunFolder(file.parent).curve()
    return entry._replace(curve=[[point.steps, point.win_rate] for point in curve])
