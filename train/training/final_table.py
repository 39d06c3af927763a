"""A run's last step: its policy against the baselines, on test deals."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from trigon_agents.evaluation.comparison import BASELINES, Comparison
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import Evaluation
from trigon_agents.results.summary import as_text
from trigon_env.checks import counted
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings

TRAINED = "trained"  # What the table of a single run calls its policy.


def evaluate_run(
    settings: Settings, path: Path, workers: Workers, show_progress: bool
) -> Evaluation:
    if (settings.network.module or "").startswith("__main__:"):
        workers = Workers(1)  # No other process can import the running script.
    baselines = [Entrant.named("random", mode=settings.mode), *map(Entrant.named, BASELINES[1:])]
    comparison = _comparison(settings, [_entrant(settings, path, TRAINED), *baselines])
    return comparison.run(workers, progress=show_progress)


def evaluate_seeds(settings: Settings, runs: Mapping[str, Path], workers: Workers) -> Evaluation:
    """`runs` has each seed's folder, by the name that the table gives it."""
    entrants = [_entrant(settings, path, name) for name, path in runs.items()]
    return _comparison(settings, entrants).run(workers)


def final_text(settings: Settings, evaluation: Evaluation, trained: list[str]) -> str:
    """What the runs were, their table, and a plain word on each that ends below the reference."""
    about, reference = settings.description(), evaluation["reference"]
    if len(games := settings.test_games) > 1 and not Game(evaluation["game"]).task:
        about.append(f"The table is of {evaluation['game']} alone, of its {len(games)} games.")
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


def _comparison(settings: Settings, entrants: list[Entrant]) -> Comparison:
    game = Game.of(settings.task or settings.rules)
    return Comparison(entrants, game, Deals(0, settings.evaluation.deals))


def _entrant(settings: Settings, path: Path, name: str) -> Entrant:
    """The config names the run's module, so its policy may be opened."""
    module = settings.network.module
    policy_file = str(RunFolder(path).policy_file)
    entrant = Entrant.named(policy_file, **({"network": module} if module else {}))
    return dataclasses.replace(entrant, name=name)
