"""`trigon study`."""

from contextlib import nullcontext
from dataclasses import astuple
from pathlib import Path

import click
from tabulate import tabulate

from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.results.deals import Deals
from trigon_agents.results.files import published, published_on_games
from trigon_agents.results.scale import SHIPPED_DEALS
from trigon_env.checks import counted
from trigon_env.envs.options import SPLITS
from trigon_env.envs.tasks import TASKS
from trigon_env.files.atomic import atomic_file
from trigon_env.rules import GAMES, get_rules
from trigon_train.cli import options
from trigon_train.studies.masks import SOLVER_BUDGET, losses_table, mask_losses
from trigon_train.studies.soak import DEFAULT_STEPS, BrokenInvariantError, soak

_DEALS = click.IntRange(1, 10**7)  # Each deal's result stays in memory.
_PARTS = (
    "batches",
    "tasks",
    "scan",
    "others",
    "threads",
    "start",
    "train",
    "ppo",
    "evaluate",
    "deals",
)

_game = click.option("--game", metavar="GAME", default="klondike_draw3", show_default=True)
_expert_budget = click.option(
    "--budget", type=click.IntRange(0), default=0, show_default=True, help="That of expert."
)


@click.group("study")
def command() -> None:
    """Make the published figures again."""


@command.command()
@click.option("--deals", type=_DEALS, default=50_000, show_default=True)
@options.budget
@options.fresh
@options.workers
@options.cluster
def literature(
    deals: int, budget: int, fresh: bool, workers: int | None, cluster: str | None
) -> None:
    """Klondike with a draw of one and of three, with and without returns, as published."""
    from trigon_train.studies.rules import literature_table, measure_literature

    chosen = Deals(0, deals)
    with Journal.of("literature", chosen, budget, fresh=fresh) as journal:
        verdicts = measure_literature(chosen, budget, Workers(workers, cluster), journal)
    click.echo(literature_table(verdicts, budget))


@command.command()
@click.option("--deals", type=_DEALS, default=5_000, show_default=True)
@options.budget
@options.chart("rules.png")
@options.workers
@options.cluster
def rules(deals: int, budget: int, chart: Path, workers: int | None, cluster: str | None) -> None:
    """The seven games, and Klondike with one rule changed at a time, on the same deals."""
    from trigon_train.studies.rules import measure_rules, rules_chart, rules_table

    with atomic_file(chart) as file:  # Opened first, so that a wrong path costs no work.
        measured = measure_rules(deals, budget, Workers(workers, cluster))
        click.echo(rules_table(measured))
        rules_chart(measured).savefig(file, format="png", dpi=110)


@command.command()
@click.option("--deals", type=_DEALS, default=SHIPPED_DEALS, show_default=True)
@click.option("--save", type=options.OUTPUT, help="Write each deal's figures, as scales.npz.")
@options.workers
@options.cluster
def tasks(deals: int, save: Path | None, workers: int | None, cluster: str | None) -> None:
    """What random play wins of each task, and what is winnable: the scores 0 and 1."""
    from trigon_train.studies.scores import measure_scales, save_scales, scales_table

    with atomic_file(save) if save else nullcontext() as file:
        scales = measure_scales(deals, Workers(workers, cluster))
        click.echo(scales_table(scales))
        if file:
            save_scales(file, scales)


@command.command()
@click.option("--trials", type=click.IntRange(1, 10**6), default=1000, show_default=True)
@click.option("--deals", type=click.IntRange(100, SHIPPED_DEALS), default=2000, show_default=True)
@click.option("--seed", type=options.SEED, default=0, help="Seeds the simulation.")
def coverage(trials: int, deals: int, seed: int) -> None:
    """How often a score's interval holds the truth, and a test raises a false alarm."""
    from trigon_train.studies.scores import coverage_table

    click.echo(coverage_table(trials, deals, seed))


@command.command()
@options.chart("ladder.png")
def ladder(chart: Path) -> None:
    """Chart the published scores, with their intervals."""
    from trigon_agents.results.charts import ladder_chart

    with atomic_file(chart) as file:
        ladder_chart([*published().values()]).savefig(file, format="png", dpi=110)


@command.command()
@click.option("--deals", type=click.IntRange(2, 10**7), default=5000, show_default=True)
@click.option(
    "--reshuffles",
    type=click.IntRange(1, 10**5),
    default=16_384,
    show_default=True,
    help="For each close choice.",
)
@click.option("--agent", default="pretrained", show_default=True, help="The lower bound.")
@click.option(
    "--endgames",
    type=click.IntRange(2, 10_000),
    default=12,
    show_default=True,
    help="How many exact values to check the method on.",
)
@options.workers
@options.cluster
def bound(
    deals: int, reshuffles: int, agent: str, endgames: int, workers: int | None, cluster: str | None
) -> None:
    """Bound the best possible win rate of Trigon with the cards hidden."""
    from trigon_train.studies.bound import (
        GAMES_A_REGRET,
        bounds_table,
        endgames_table,
        regrets_of_deals,
    )

    pool, played = Workers(workers, cluster), Deals(0, deals * GAMES_A_REGRET)
    lower = Comparison([Entrant.named(agent)], Game("trigon"), played, solver_budget=0).run(pool)
    click.echo(bounds_table(lower, regrets_of_deals(Deals(0, deals), reshuffles, pool)))
    click.echo("\n" + endgames_table(endgames, reshuffles))


@command.command()
@click.option(
    "--game", "games", multiple=True, help="A name or a mix; may be repeated. Default: the seven."
)
@click.option(
    "--mode", type=click.Choice(["useful", "onward"]), default="useful", show_default=True
)
@click.option("--deals", type=click.IntRange(1, 10**9), default=2000, show_default=True)
@click.option(
    "--budget",
    type=options.COUNT,
    default=SOLVER_BUDGET,
    show_default=True,
    help="Positions for each verdict of the solver.",
)
def useful(games: tuple[str, ...], mode: str, deals: int, budget: int) -> None:
    """The share of winnable deals that the mask of useful or onward mode gives up."""
    mixes = list(map(get_rules, games or GAMES))
    losses = [mask_losses(mix, range(deals), budget, mode=mode, progress=True) for mix in mixes]
    click.echo(losses_table(losses))


@command.command()
@click.option(
    "--game", "games", multiple=True, help="A game or a task; may be repeated. Default: the tasks."
)
@click.option("--count", type=click.IntRange(2, 10**6), default=1000, show_default=True)
@click.option("--split", type=click.Choice(list(SPLITS)), default="validation", show_default=True)
@click.option("--seed", type=options.SEED, default=0, help="Chooses the puzzles.")
def puzzles(games: tuple[str, ...], count: int, split: str, seed: int) -> None:
    """How many puzzles a CPU minute makes, and what cheap tricks earn on them."""
    from trigon_train.studies.puzzles import puzzles_table

    click.echo(puzzles_table(games or TASKS, count, split, seed))


@command.command("soak")
@click.option(
    "--steps", type=options.COUNT, default=DEFAULT_STEPS, show_default=True, help="Steps in all."
)
@click.option("--seed", type=options.SEED, default=0, help="Seeds the deals and the moves.")
def soak_command(steps: int, seed: int) -> None:
    """Play the seven games and some mixes at random, checking the invariants at every step."""
    try:
        tallies = soak(steps, seed, progress=True)
    except BrokenInvariantError as error:
        raise click.ClickException(f"{error} (--steps {steps} --seed {seed})") from None
    headers = ["game", "mode", "steps", "won", "stuck", "cut off"]
    click.echo(tabulate(map(astuple, tallies), headers, intfmt=","))
    steps = sum(tally.steps for tally in tallies)
    click.echo(f"\nEvery invariant held for {counted(steps, 'step')}.")


@command.command()
@click.argument("parts", metavar="[PART]...", nargs=-1, type=click.Choice(_PARTS))
@click.option(
    "--rounds",
    type=click.IntRange(1),
    help="Tries of a step rate; `start` gets a quarter as many.  [default: 10; with --quick, 1]",
)
@click.option("--quick", is_flag=True, help="A hundredth of the work, to see that it runs.")
def benchmark(parts: tuple[str, ...], rounds: int | None, quick: bool) -> None:
    """Measure speed beside OpenSpiel, start-up time, and memory. Use an idle machine.

    \b
    PART is one of these; without any, all of them run.
      batches   steps a second for 1,024 games or positions
      tasks     the same for each task, in float32 and uint8
      scan      each task in JAX's scan, over make_vec
      others    one game, the solver, CartPole and pgx's 2048
      threads   two threads and two processes, over one thread
      start     import and first step
      train     `trigon train` on an empty compile cache
      ppo       the environment's share of PPO's time
      evaluate  `evaluate` beside a loop written by hand
      deals     time and memory for millions of deals
    """
    from trigon_train.studies.benchmark import Benchmark

    if parts and {"train", "deals"}.issuperset(parts):
        options.refuse("rounds", because="the parts train and deals run once")
    benchmark = Benchmark(quick, rounds or (1 if quick else 10))
    for part in dict.fromkeys(parts or _PARTS):
        headers, *rows = getattr(benchmark, part)()
        click.echo(tabulate(rows, headers, "github", disable_numparse=True) + "\n")


@command.command()
@_game
@click.option("--deals", type=click.IntRange(1, 10**7), default=600, show_default=True)
@click.option("--budget", type=click.IntRange(0), help="In place of expert's own.")
@click.option("--values", is_flag=True, help="Judge the value of a random action, and play it.")
@options.workers
@options.cluster
def calibration(
    game: str,
    deals: int,
    budget: int | None,
    values: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Set expert's estimates of its chance to win beside its results."""
    from trigon_train.studies.expert import calibration_table, estimates_and_wins

    rules, pool = get_rules(game), Workers(workers, cluster)
    judged = estimates_and_wins(rules, Deals(0, deals), budget, pool, of_actions=values)
    click.echo(calibration_table(*judged))


@command.command()
@click.option("--mixes", "count", type=click.IntRange(1, 1000), default=60, show_default=True)
@click.option("--deals", type=_DEALS, default=10**6, show_default=True, help="The most for a mix.")
@click.option("--seed", type=options.SEED, default=0, help="Chooses the mixes.")
@_expert_budget
@options.workers
@options.cluster
def mixes(
    count: int, deals: int, seed: int, budget: int, workers: int | None, cluster: str | None
) -> None:
    """Set expert beside heuristic on random mixes of rules, and on Trigon with limited passes.

    A mix is played until heuristic has won 400 deals, which can show a loss of a tenth of them.
    """
    from trigon_train.studies.mixes import mixes_table, play_matches, sample_of_mixes

    sample = sample_of_mixes(count, seed)
    click.echo(
        mixes_table(play_matches(sample, Deals(0, deals), budget, Workers(workers, cluster)))
    )


@command.command()
@click.option("--deals", type=click.IntRange(2, 10**7), default=10_000, show_default=True)
@_expert_budget
@options.workers
@options.cluster
def vegas(deals: int, budget: int, workers: int | None, cluster: str | None) -> None:
    """Wins and dollars in Vegas, where a deal costs $52 and each banked card pays $5."""
    from trigon_train.studies.expert import vegas_table

    click.echo(vegas_table(Deals(0, deals), budget, Workers(workers, cluster)))


@command.command()
@_game
@options.chart("times.png")
def times(game: str, chart: Path) -> None:
    """Chart the published agents' win rates against their time a game."""
    from trigon_train.studies.expert import time_chart

    rules = get_rules(game)
    if not (
        results := [each for each in published_on_games() if each.records[0].game.rules == rules]
    ):
        raise ValueError(f"there are no published results for {rules.name}")
    with atomic_file(chart) as file:
        time_chart(results).savefig(file, format="png", dpi=110)
