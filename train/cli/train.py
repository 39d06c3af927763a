"""`trigon train`."""

import sys
from pathlib import Path

import click

from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.results import Evaluation
from trigon_agents.evaluation.summary import as_text
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.deals import Deals
from trigon_env.checks import counted, seed_number
from trigon_train.cli import options
from trigon_train.training.config_file import chosen_settings, parse_change
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings


@click.command("train")
@click.argument("config", required=False)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The run folder.")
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
        click.echo(_result(settings, run.finish(resume, pool, show_progress=True), ["trained"]))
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
    entrants = [run.entrant(str(out / run.path.name)) for run in runs]
    deals = Deals(0, settings.evaluation.deals)
    evaluation = Comparison(entrants, settings.rules, deals).run(pool)
    click.echo(_result(settings, evaluation, [entrant.name for entrant in entrants]))


def _result(settings: Settings, evaluation: Evaluation, trained: list[str]) -> str:
    """What the runs were, their table, and a plain word on each that ends below the reference."""
    about, reference = settings.description(), evaluation["reference"]
    if len(games := settings.validation_games) > 1:
        about.append(f"The table is of the first of the {len(games)} mixes that its curve is on.")
    shortfalls = []
    for agent in evaluation["agents"]:
        difference = agent["difference"]
        if agent["name"] in trained and difference and difference["value"] < 0:
            who = "This run" if len(trained) == 1 else agent["name"]
            doubt = "" if difference["significant"] else ", though so small a gap may be luck"
            shortfalls.append(
                f"{who} ends below the {reference['name']}: {counted(agent['wins'], 'win')} "
                f"against {reference['wins']:,}{doubt}."
            )
    parts = ["\n".join(about), as_text(evaluation), "\n".join(shortfalls)]
    return "\n\n".join(filter(None, parts))


def _with_seed(settings: Settings, seed: int) -> Settings:
    return settings.model_copy(update={"seed": seed_number(seed)})
