"""A whole run: claiming its folder, training, and the final evaluation."""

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

from trigon_agents.evaluation.results import Evaluation
from trigon_agents.evaluation.workers import Workers
from trigon_agents.loading import load
from trigon_agents.policies.agent import build_network
from trigon_agents.policies.network import one_thread
from trigon_agents.protocol import Agent
from trigon_env.checks import brief, true_or_false
from trigon_train.training.checkpoint import (
    Checkpoint,
    faults_in,
    latest_checkpoint,
    restore_products,
    write_chart,
)
from trigon_train.training.config_file import chosen_settings
from trigon_train.training.final_table import evaluate_run
from trigon_train.training.methods.supervised import load_teacher
from trigon_train.training.methods.value import starting_weights
from trigon_train.training.run_folder import CurvePoint, RunFolder
from trigon_train.training.settings import Settings
from trigon_train.training.trainer import Trainer, chosen_device

# Threads share the working folder, and the generators of torch and NumPy.
_ONE_AT_A_TIME = threading.RLock()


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


@dataclass(frozen=True)
class Run:
    config: str
    settings: Settings
    path: Path
    command: list[str]
    home: Path = field(default_factory=Path.cwd)  # Where a teacher's folder or module may lie.

    def check(self, resume: bool) -> None:
        """Raise if the run cannot start or go on. Nothing is written."""
        folder, settings = RunFolder(self.path), self.settings
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and a run needs a folder")
        if folder.holds_a_run():
            if not resume:
                raise ValueError(
                    f"{self.path} already holds a run: add --resume (resume=True in Python), "
                    "or choose another folder"
                )
            if folder.record_file.exists() or not folder.checkpoint_files():
                require_same_settings(folder, settings)
        if folder.evaluation_file.exists():
            return
        if settings.start_from and not folder.checkpoint_files():
            starting_weights(settings)
        with _own_generators(chosen_device(settings.device)):
            if settings.network.module:
                build_network(settings.rules, settings.network, settings.network.module)
            for stage in settings.stages:
                if stage.method == "imitation":
                    load_teacher(stage.teacher, settings.rules, stage.mode or settings.mode, 0)

    def claim(self) -> None:
        """Write the record now, so that `--resume` knows of a run that never began."""
        folder = RunFolder(self.path)
        with folder.locked():
            if not folder.holds_a_run():
                folder.write_record(self.config, self.settings, self.command)

    def finish(self, resume: bool, workers: Workers, show_progress: bool) -> Evaluation:
        """Do whatever is left of the run, and restore what is missing or damaged."""
        folder = RunFolder(self.path)
        self.check(resume)
        if (evaluation := self._stored_evaluation()) and not self._needs_mending():
            return evaluation
        with folder.locked():
            self.check(resume)  # Another process may have come and gone meanwhile.
            checkpoint = self._checkpoint()
            if not folder.record_file.exists():
                folder.write_record(self.config, self.settings, self.command)
            if checkpoint:
                restore_products(self.settings, folder, checkpoint)
            if trains := not self._is_trained(checkpoint):
                if show_progress:
                    print(*self.settings.description(), sep="\n", file=sys.stderr)
                with _own_generators(chosen_device(self.settings.device)), one_thread():
                    Trainer(self.settings, folder, checkpoint).train(show_progress)
            write_chart(self.settings, folder)
            if trains or not (evaluation := self._stored_evaluation()):
                evaluation = evaluate_run(self.settings, self.path, workers, show_progress)
                folder.write_evaluation(evaluation)
        assert evaluation
        return evaluation

    def _stored_evaluation(self) -> Evaluation | None:
        try:
            return RunFolder(self.path).evaluation()
        except ValueError as error:
            raise ValueError(f"{error}. Without that file, --resume evaluates again") from None

    def _needs_mending(self) -> bool:
        """Of a finished run. One that was copied without its checkpoints needs only its policy."""
        folder = RunFolder(self.path)
        faults = faults_in(folder)
        if folder.checkpoint_files():
            return bool(faults) or not folder.record_file.exists()
        for path, fault in faults.items():
            if path == folder.policy_file or (path == folder.curve_file and path.exists()):
                raise ValueError(
                    f"{fault}, and there is no {folder.checkpoint_file.name} to restore it from. "
                    f"Without {folder.evaluation_file.name}, --resume trains again from the start"
                )
        return False

    def _checkpoint(self) -> Checkpoint | None:
        folder, settings = RunFolder(self.path), self.settings
        if not (checkpoint := latest_checkpoint(folder)):
            return None
        saved = checkpoint.progress
        if (saved.config, saved.seed) == (settings.fingerprint, settings.seed):
            return checkpoint
        fault = f"{folder.checkpoint_file} was made with other settings"
        if folder.record_file.exists():
            raise ValueError(f"{fault} than those in {folder.record_file.name}")
        raise ValueError(
            f"{folder.record_file} is missing, and {fault}: give the run's config, "
            f"and --seed {saved.seed}"
        )

    def _is_trained(self, checkpoint: Checkpoint | None) -> bool:
        """Whether the policy is that of the last validation, or of a better one."""
        folder = RunFolder(self.path)
        if checkpoint:
            curve = checkpoint.progress.curve
        elif faults_in(folder).keys() <= {folder.chart_file}:
            curve = folder.curve()
        else:
            return False
        return bool(curve) and curve[-1].steps == self.settings.steps


def require_same_settings(folder: RunFolder, settings: Settings) -> None:
    """A run may go on on another device. Both games have today's name for their rules."""
    saved, given = (
        each.model_dump(exclude={"device"}) for each in (folder.record().settings, settings)
    )
    if differences := list(_differences(saved, given)):
        raise ValueError(f"cannot resume {folder.path}: {'; '.join(differences)}")


def finish_as_one_of_many(run: Run) -> Evaluation:
    """Resumes, because a worker that dies hands its run to another."""
    with _ONE_AT_A_TIME, chdir(run.home if run.home.is_dir() else "."):
        return run.finish(resume=True, workers=Workers(1), show_progress=False)


@contextmanager
def _own_generators(device: torch.device) -> Iterator[None]:
    """Training seeds the global generators, which the caller gets back as they were."""
    gpus = [torch.cuda.current_device()] if device.type == "cuda" else []
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=gpus):
        state = np.random.get_state()
        try:
            yield
        finally:
            np.random.set_state(state)


def _differences(saved: Any, given: Any, place: str = "") -> Iterator[str]:
    if place.startswith(("network.keywords", "game")) or not isinstance(saved, dict | list):
        if saved != given:
            yield f"{place} was {saved!r} and is now {given!r}"
    elif isinstance(saved, list):
        yield from _differences(len(saved), len(given), f"the number of {place}")
        for number, pair in enumerate(zip(saved, given, strict=False), 1):
            yield from _differences(*pair, f"{place}[{number}]")
    else:
        for key in saved if saved.keys() == given.keys() else ["method"]:
            yield from _differences(saved[key], given[key], f"{place}.{key}".lstrip("."))
