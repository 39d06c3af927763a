"""`trigon train`."""

import sys
from pathlib import Path
from typing import Any

import click

from trigon_agents.evaluation.workers import Workers
from trigon_env.checks import counted, seed_number
from trigon_train.cli import options
from trigon_train.cli.outputs import RUN_FOLDER
from trigon_train.training.config_file import chosen_settings, default_folder, parse_change
from trigon_train.training.final_table import TRAINED, evaluate_seeds, final_text
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings


@click.command("train")
@click.argument("config", required=False)
@click.option("--out", type=RUN_FOLDER, help="The run folder.  [default: runs/CONFIG]")
@click.option("--seed", type=options.SEED, help="In place of the config's, which is 0.")
@click.option(
    "--seeds",
    type=click.IntRange(1, 10_000),
    help="Train this many seeds side by side, from --seed up, each in OUT/seed-N.",
)
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one of the config's settings, as in stages.0.steps=100000. May be repeated.",
)
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint, if there is one.")
@options.workers
@options.cluster
def command(
    config: str | None,
    out: Path | None,
    seed: int | None,
    seeds: int | None,
    changes: tuple[str, ...],
    resume: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Train a policy, then compare it with the baselines.

    CONFIG is a TOML file, the id of a task such as Patience/Vegas-v0, or the name of a shipped
    config. Without it, a resumed run keeps its settings, and a new one is the config trigon: PPO
    from nothing, on every move. Workers or a cluster share the seeds and the final table.
    """
    pool, out = Workers(workers, cluster), out or default_folder(config)
    given, begun = _changes(changes, seed), RunFolder(out).runs_by_seed()
    if begun and not resume:
        raise ValueError(f"{out} already holds runs: add --resume, or choose another folder")
    if seeds is not None and RunFolder(out).holds_a_run():
        raise ValueError(f"{out} already holds a single run: choose another folder for --seeds")
    if begun and seeds is None and "seed" in given:
        raise ValueError(f"{out} holds runs of several seeds: leave out --seed, or add --seeds")
    earlier = begun[min(begun)] if begun else RunFolder(out)
    name, settings = chosen_settings(config, given, earlier if resume else None)

    # Slow, since they load torch.
    from trigon_train.training.resuming import require_same_settings
    from trigon_train.training.runs import Run, finish_in_worker

    command = ["trigon", *sys.argv[1:]]
    if seeds is None and not begun:
        run = Run(name, settings, RunFolder(out), command)
        click.echo(final_text(settings, run.finish(resume, pool, show_progress=True), [TRAINED]))
        hint = f" To score it on its task: trigon score {out}" if settings.task else ""
        click.echo(f"\nThe run is in {out}.{hint}")
        return

    if begun:  # A seed that is added later must be a run of the same config.
        require_same_settings(earlier, _with_seed(settings, min(begun)))
    numbers = sorted(begun) if seeds is None else range(settings.seed, settings.seed + seeds)
    folders = {number: RunFolder(out.absolute() / f"seed-{number}") for number in numbers}
    runs = [Run(name, _with_seed(settings, n), folder, command) for n, folder in folders.items()]
    for run in runs:
        run.check(resume)
    for run in runs:
        run.write_record()
    click.echo("\n".join(settings.description()), err=True)
    click.echo(
        f"Training {counted(len(runs), 'seed')}; tensorboard --logdir {out} shows them.", err=True
    )
    for run, _ in zip(runs, pool.map(finish_in_worker, runs, long=True), strict=True):
        click.echo(f"Seed {run.settings.seed} is done.", err=True)
    by_name = {str(out / folder.path.name): folder.path for folder in folders.values()}
    click.echo(final_text(settings, evaluate_seeds(settings, by_name, pool), list(by_name)))


def _changes(written: tuple[str, ...], seed: int | None) -> dict[str, Any]:
    changes: dict[str, Any] = {} if seed is None else {"seed": seed}
    for key, value in map(parse_change, written):
        if key in changes and changes[key] != value:
            raise ValueError(f"the setting {key} is given twice, with different values")
        changes[key] = value
    return changes


def _with_seed(settings: Settings, seed: int) -> Settings:
    return settings.model_copy(update={"seed": seed_number(seed)})
