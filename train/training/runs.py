"""A whole run: claiming its folder, training, and the final evaluation."""

import dataclasses
import threading
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trigon_agents.evaluation.comparison import BASELINES, Comparison
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.results import Evaluation
from trigon_agents.learned.network import one_thread
from trigon_agents.parallel.workers import Workers
from trigon_train.methods.imitation import load_teacher
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings
from trigon_train.training.trainer import Trainer

# A Dask worker's threads share the working folder, and the generators of torch and NumPy.
_ONE_AT_A_TIME = threading.Lock()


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
                    f"{self.path} already holds a run: add --resume, or choose another folder"
                )
            require_same_settings(folder, settings)
        if not folder.evaluation_file.exists():
            for stage in settings.stages:
                if stage.method == "imitation":
                    load_teacher(stage.teacher, settings.rules, stage.mode or settings.mode, 0)

    def claim(self) -> None:
        """Write the record now, so that `--resume` knows of a run that never began."""
        folder = RunFolder(self.path)
        with folder.locked():
            if not folder.record_file.exists():
                folder.write_record(self.config, self.settings, self.command)

    def finish(self, resume: bool, workers: Workers, show_progress: bool) -> Evaluation:
        """Do whatever is left of the run."""
        folder = RunFolder(self.path)
        self.check(resume)
        if evaluation := folder.evaluation():
            return evaluation
        with folder.locked():
            self.check(resume)  # Another process may have come and gone meanwhile.
            if not folder.record_file.exists():
                folder.write_record(self.config, self.settings, self.command)
            with one_thread():
                Trainer(self.settings, folder).train(show_progress)
            policy = dataclasses.replace(Entrant.named(str(folder.policy_file)), name="trained")
            comparison = Comparison(
                [policy, *map(Entrant.named, BASELINES)],
                self.settings.rules,
                Deals(0, self.settings.evaluation.deals),
            )
            evaluation = comparison.run(workers, progress=show_progress)
            folder.write_evaluation(evaluation)
        return evaluation


def require_same_settings(folder: RunFolder, settings: Settings) -> None:
    saved = folder.record().settings.model_dump()
    if differences := list(_differences(saved, settings.model_dump())):
        raise ValueError(f"cannot resume {folder.path}: {'; '.join(differences)}")


def finish_as_one_of_many(run: Run) -> Evaluation:
    """Resumes, because a worker that dies hands its run to another."""
    with _ONE_AT_A_TIME, chdir(run.home if run.home.is_dir() else "."):
        return run.finish(resume=True, workers=Workers(1), show_progress=False)


def _differences(saved: Any, given: Any, place: str = "") -> Iterator[str]:
    if isinstance(saved, dict) and saved.keys() == given.keys():
        for key in saved:
            yield from _differences(saved[key], given[key], f"{place}.{key}".lstrip("."))
    elif isinstance(saved, dict):
        yield from _differences(saved["method"], given["method"], f"{place}.method")
    elif isinstance(saved, list):
        yield from _differences(len(saved), len(given), f"the number of {place}")
        for number, pair in enumerate(zip(saved, given, strict=False), 1):
            yield from _differences(*pair, f"{place}[{number}]")
    elif saved != given:
        yield f"{place} was {saved!r} and is now {given!r}"
