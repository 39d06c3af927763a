"""What a folder holds of a run, and whether the run can go on from there."""

from collections.abc import Iterator
from typing import Any

from trigon_agents.results.evaluations import Evaluation
from trigon_train.training.checkpoint import Checkpoint, latest_checkpoint
from trigon_train.training.products import faults_in
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings
from trigon_train.training.stored_settings import fingerprint


def require_same_settings(folder: RunFolder, settings: Settings) -> None:
    """But for the device: a run may go on on another."""
    stored, given = (
        each.model_dump(exclude={"device"}) for each in (folder.record().settings, settings)
    )
    if differences := list(_differences(stored, given)):
        raise ValueError(f"cannot resume {folder.path}: {'; '.join(differences)}")


def stored_evaluation(folder: RunFolder) -> Evaluation | None:
    try:
        return folder.evaluation()
    except ValueError as error:
        raise ValueError(f"{error}. Without that file, --resume evaluates again") from None


def is_intact(folder: RunFolder) -> bool:
    """Of a finished run. One that was copied without its checkpoints needs only its policy."""
    faults = faults_in(folder)
    if folder.checkpoint_files():
        return not faults and folder.record_file.exists()
    for path, fault in faults.items():
        if path == folder.policy_file or (path == folder.curve_file and path.exists()):
            raise ValueError(
                f"{fault}, and there is no {folder.checkpoint_file.name} to restore it from. "
                f"Without {folder.evaluation_file.name}, --resume trains again from the start"
            )
    return True


def own_checkpoint(folder: RunFolder, settings: Settings) -> Checkpoint | None:
    """The latest, which must have been made with these settings."""
    if not (checkpoint := latest_checkpoint(folder)):
        return None
    saved = checkpoint.progress
    if (saved.config, saved.seed) == (fingerprint(settings), settings.seed):
        return checkpoint
    fault = f"{folder.checkpoint_file} was made with other settings"
    if folder.record_file.exists():
        raise ValueError(f"{fault} than those in {folder.record_file.name}")
    raise ValueError(
        f"{folder.record_file} is missing, and {fault}: give the run's config, "
        f"and --seed {saved.seed}"
    )


def steps_done(folder: RunFolder, checkpoint: Checkpoint | None) -> int:
    """At the last validation. Without a checkpoint, only a sound policy and curve count."""
    if checkpoint:
        return checkpoint.progress.curve[-1].steps
    return folder.curve()[-1].steps if faults_in(folder).keys() <= {folder.chart_file} else 0


def _differences(stored: Any, given: Any, place: str = "") -> Iterator[str]:
    if place.startswith(("network.keywords", "game")) or not isinstance(stored, dict | list):
        if stored != given:
            yield f"{place} was {stored!r} and is now {given!r}"
    elif isinstance(stored, list):
        yield from _differences(len(stored), len(given), f"the number of {place}")
        for number, pair in enumerate(zip(stored, given, strict=False), 1):
            yield from _differences(*pair, f"{place}[{number}]")
    else:
        for key in stored if stored.keys() == given.keys() else ["method"]:
            yield from _differences(stored[key], given[key], f"{place}.{key}".lstrip("."))
