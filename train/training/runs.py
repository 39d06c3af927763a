"""A whole run: choosing its settings, training in its folder, and the final table."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trigon_agents.evaluation.workers import Workers
from trigon_agents.loading import load
from trigon_agents.policies.agent import build_network
from trigon_agents.policies.network import one_thread
from trigon_agents.protocol import Agent
from trigon_agents.results.evaluations import Evaluation
from trigon_env.checks import brief, true_or_false
from trigon_train.training import products, resuming
from trigon_train.training.config_file import chosen_settings, default_folder
from trigon_train.training.final_table import evaluate_run
from trigon_train.training.methods.supervised import load_teacher
from trigon_train.training.methods.value import starting_weights
from trigon_train.training.run_folder import CurvePoint, RunFolder
from trigon_train.training.settings import Settings
from trigon_train.training.trainer import Trainer, chosen_device

# Threads share the working folder, and the generators of torch and NumPy.
_ONE_AT_A_TIME = threading.RLock()


def train(
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> "TrainedRun":
    """Train a policy in the folder `out`, by default `runs/CONFIG`, then test it.

    `config` is a TOML file, a task's id or the name of a shipped config, by default `trigon`.
    `settings` changes it by dotted keys, as in `{"seed": 3, "stages.0.steps": 100_000}`.
    """
    if not isinstance(config, str | os.PathLike | None):
        raise TypeError(f"config must be a name or a path, not {brief(config)}")
    if not isinstance(out, str | os.PathLike | None) or out == "":
        raise TypeError(f"out must be the path of the run's folder, not {brief(out)}")
    if not isinstance(settings, Mapping | None):
        raise TypeError(f"settings must be a mapping of keys to values, not {brief(settings)}")
    resume, progress = true_or_false("resume", resume), true_or_false("progress", progress)

    config = None if config is None else os.fspath(config)
    folder = RunFolder(default_folder(config) if out is None else Path(out))
    if folder.runs_by_seed():
        raise ValueError(f"{folder.path} holds runs of several seeds: choose another folder")
    name, chosen = chosen_settings(config, settings or {}, folder if resume else None)
    evaluation = Run(name, chosen, folder, sys.argv).finish(resume, Workers(workers), progress)
    return TrainedRun(folder.path, chosen, evaluation, folder.curve())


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
        module = self.settings.network.module
        keywords = {"network": module} if module else {}
        return load(RunFolder(self.path).policy_file, self.settings.rules, seed, **keywords)

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Run:
    """One seed's run, which may be new, stopped or finished."""

    config: str
    settings: Settings
    folder: RunFolder
    command: list[str]
    home: Path = field(default_factory=Path.cwd)  # Where a teacher's folder or module may lie.

    def finish(self, resume: bool, workers: Workers, show_progress: bool) -> Evaluation:
        """Do whatever is left of the run, and restore what is missing or damaged."""
        folder, settings = self.folder, self.settings
        self.check(resume)
        evaluation = resuming.stored_evaluation(folder)
        if evaluation and resuming.is_intact(folder):
            return evaluation

        with folder.locked():
            self.check(resume)  # Another process may have come and gone meanwhile.
            checkpoint = resuming.own_checkpoint(folder, settings)
            if not folder.record_file.exists():
                folder.write_record(self.config, settings, self.command)
            if checkpoint:
                products.restore(settings, folder, checkpoint)

            evaluation = resuming.stored_evaluation(folder)
            if resuming.steps_done(folder, checkpoint) != settings.steps:
                if show_progress:
                    print(*settings.description(), sep="\n", file=sys.stderr)
                with _own_generators(settings), one_thread():
                    Trainer(settings, folder, checkpoint).train(show_progress)
                evaluation = None  # Any stored one is of an earlier policy.
            products.write_chart(settings, folder)

            if evaluation is None:
                evaluation = evaluate_run(settings, folder.path, workers, show_progress)
                folder.write_evaluation(evaluation)
        return evaluation

    def check(self, resume: bool) -> None:
        """Raise if the run cannot start or go on. Nothing is written."""
        folder = self.folder
        if folder.path.exists() and not folder.path.is_dir():
            raise ValueError(f"{folder.path} is a file, and a run needs a folder")
        if folder.holds_a_run():
            if not resume:
                raise ValueError(
                    f"{folder.path} already holds a run: add --resume (resume=True in Python), "
                    "or choose another folder"
                )
            # Without a record, `own_checkpoint` compares the settings with the checkpoint's.
            if folder.record_file.exists() or not folder.checkpoint_files():
                resuming.require_same_settings(folder, self.settings)
        if not folder.evaluation_file.exists():
            self._try_what_training_needs()

    def write_record(self) -> None:
        """Ahead of training, so that `--resume` knows of a seed that never began."""
        with self.folder.locked():
            if not self.folder.holds_a_run():
                self.folder.write_record(self.config, self.settings, self.command)

    def _try_what_training_needs(self) -> None:
        """So that a mistake in a late stage costs no training."""
        settings = self.settings
        if settings.start_from and not self.folder.checkpoint_files():
            starting_weights(settings)
        with _own_generators(settings):
            if settings.network.module:
                build_network(settings.rules, settings.network, settings.network.module)
            for stage in settings.stages:
                if stage.method == "imitation":
                    load_teacher(stage.teacher, settings.rules, stage.mode or settings.mode, 0)


def finish_in_worker(run: Run) -> Evaluation:
    """One seed of several. It resumes, because a worker that dies hands its run to another."""
    with _ONE_AT_A_TIME, chdir(run.home if run.home.is_dir() else "."):
        return run.finish(resume=True, workers=Workers(1), show_progress=False)


@contextmanager
def _own_generators(settings: Settings) -> Iterator[None]:
    """Training seeds the global generators, which the caller gets back as they were."""
    gpus = [torch.cuda.current_device()] if chosen_device(settings.device).type == "cuda" else []
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=gpus):
        state = np.random.get_state()
        try:
            yield
        finally:
            np.random.set_state(state)
