"""`trigon train`."""

import sys
from pathlib import Path

import click

from trigon_agents.evaluation.workers import Workers
from trigon_env.checks import counted, seed_number
from trigon_train.cli import options
from trigon_train.cli.outputs import RUN_FOLDER
from trigon_train.training.config_file import chosen_settings, parse_change
from trigon_train.training.final_table import TRAINED, evaluate_seeds, final_text
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings


@click.command("train")
@click.argument("config", required=False)
@click.option("--out", required=True, type=RUN_FOLDER, help="The run folder.")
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
    out: Path,
    seed: int | None,
    seeds: int | None,
    changes: tuple[str, ...],
    resume: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Train a policy, then compare it with the baselines.

    CONFIG is a TOML file, the id of a task such as Patience/Vegas-v0, or the name of a shipped
    config: trigon is PPO from nothing on every move. Without it, a resumed run keeps its settings,
    and a new one uses the config named default, which the heuristic teaches.
    """
    pool = Workers(workers, cluster)
    begun = RunFolder(out).runs_by_seed()
    if begun and not resume:
        raise ValueError(f"{out} already holds runs: add --resume, or choose another folder")
    if seeds is not None and RunFolder(out).holds_a_run():
        raise ValueError(f"{out} already holds a single run: choose another folder for --seeds")
    earlier = begun[min(begun)] if begun else RunFolder(out)
    given = dict(map(parse_change, changes)) | ({} if seed is None else {"seed": seed})
    name, settings = chosen_settings(config, given, earlier if resume else None)
    if begun and "seed" in given and seeds is None and settings.seed != min(begun):
        raise ValueError(f"{out} holds runs of several seeds: leave out --seed, or add --seeds")

    # Slow, since it loads torch.
    from trigon_train.training.runs import Run, finish_as_one_of_many, require_same_settings

    command = ["trigon", *sys.argv[1:]]
    if seeds is None and not begun:
        run = Run(name, settings, out, command)
        click.echo(final_text(settings, run.finish(resume, pool, show_progress=True), [TRAINED]))
        hint = f" To score it on its task: trigon score {out}" if settings.task else ""
        click.echo(f"\nThe run is in {out}.{hint}")
        return

    if begun:  # A seed that is added later must be a run of the same config.
        require_same_settings(earlier, _with_seed(settings, min(begun)))
    numbers = sorted(begun) if seeds is None else range(settings.seed, settings.seed + seeds)
    runs = [
        Run(name, _with_seed(settings, number), out.absolute() / f"seed-{number}", command)
        for number in numbers
    ]
    for run in runs:
        run.check(resume)
    for run in runs:
        run.claim()
    click.echo("\n".join(settings.description()), err=True)
    click.echo(
        f"Training {counted(len(runs), 'seed')}; tensorboard --logdir {out} shows them.", err=True
    )
    for run, _ in zip(runs, pool.map(finish_as_one_of_many, runs, long=True), strict=True):
        click.echo(f"Seed {run.settings.seed} is done.", err=True)
    by_name = {str(out / run.path.name): run.path for run in runs}
    click.echo(final_text(settings, evaluate_seeds(settings, by_name, pool), list(by_name)))


def _with_seed(settings: Settings, seed: int) -> Settings:
    return settings.model_copy(update={"seed": seed_number(seed)})
