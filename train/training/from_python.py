"""`trigon train` as a function."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trigon_agents.evaluation.results import Evaluation
from trigon_agents.evaluation.workers import Workers
from trigon_agents.protocol import Agent
from trigon_env.checks import brief, true_or_false
from trigon_train.training.choosing import chosen_settings
from trigon_train.training.run_folder import CurvePoint, RunFolder
from trigon_train.training.runs import Run
from trigon_train.training.settings import Settings


@dataclass(frozen=True)
class TrainedRun:
    """A finished run. It stands for its folder wherever a path does."""

    path: Path
    settings: Settings = field(repr=False)
    evaluation: Evaluation = field(repr=False)  # What evaluation.json holds: test deals.
    curve: list[CurvePoint] = field(repr=False)

    @property
    def validation_win_rate(self) -> float:
        """Of the policy that the run kept. Choose between runs by this, never by test deals."""
        return max(point.win_rate for point in self.curve)

    def agent(self, seed: int = 0) -> Agent:
        run = Run("", self.settings, self.path, [])
        return run.entrant(str(self.path)).load(self.settings.rules, seed)

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> TrainedRun:
    """Train a policy in the folder `out`, then compare it with the baselines.

    `config` is a TOML file or the name of a shipped config, and `settings` changes it by dotted
    keys, as in `{"seed": 3, "stages.0.steps": 100_000}`.
    """
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise TypeError(f"out must be the path of the run's folder, not {brief(out)}")
    if not isinstance(config, str | os.PathLike | None):
        raise TypeError(f"config must be a name or a path, not {brief(config)}")
    if not isinstance(settings, Mapping | None):
        raise TypeError(f"settings must be a mapping of keys to values, not {brief(settings)}")
    folder, resume, pool = RunFolder(Path(out)), true_or_false("resume", resume), Workers(workers)
    if folder.runs_by_seed():
        raise ValueError(f"{folder.path} holds runs of several seeds: choose another folder")
    given = None if config is None else os.fspath(config)
    name, chosen = chosen_settings(given, settings or {}, folder if resume else None)
    evaluation = Run(name, chosen, folder.path, sys.argv).finish(resume, pool, progress)
    return TrainedRun(folder.path, chosen, evaluation, folder.curve())
