"""The files of one training run. docs/training.md describes their formats."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from trigon_agents.names import POLICY_FILE
from trigon_agents.results import evaluations
from trigon_agents.results.evaluations import Evaluation
from trigon_agents.stored import NewerFormatError, first_fault
from trigon_env.files.atomic import PARTIAL_SUFFIX, write_atomically
from trigon_env.files.text_files import read_text
from trigon_train.training.settings import Fraction, Settings
from trigon_train.training.stored_settings import present_settings

RECORD_VERSION, CURVE_VERSION = 4, 1
MAX_BYTES = 10_000_000

Content = TypeVar("Content")

_LARGEST = 2**64
_PACKAGES = ("trigon-env", "gymnasium", "numba", "numpy", "sb3-contrib", "torch")


class RunRecord(BaseModel):
    format: int = RECORD_VERSION
    config: str
    settings: Settings
    versions: dict[str, str]
    command: list[str]

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def is_current(self) -> bool:
        """Whether this release wrote it."""
        release = self.versions.get("trigon-env")
        return (self.format, release) == (RECORD_VERSION, version("trigon-env"))


class CurvePoint(BaseModel):
    """The policy's result on the validation deals."""

    steps: int = Field(ge=0, le=_LARGEST)
    wins: int = Field(ge=0)
    deals: int = Field(ge=1, le=_LARGEST)

    @property
    def win_rate(self) -> float:
        return self.wins / self.deals

    @model_validator(mode="after")
    def _wins_are_among_the_deals(self) -> Self:
        if self.wins > self.deals:
            raise ValueError("there are more wins than deals")
        return self


class _Curve(BaseModel):
    format: int = CURVE_VERSION
    points: list[CurvePoint] = Field(min_length=1)
    baselines: dict[str, Fraction] = {}


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.record_file = self.path / "run.json"
        self.curve_file = self.path / "curve.json"
        self.evaluation_file = self.path / "evaluation.json"
        self.policy_file = self.path / POLICY_FILE
        self.checkpoint_file = self.path / "checkpoint.safetensors"
        self.earlier_checkpoint_file = self.path / "checkpoint-earlier.safetensors"
        self.chart_file = self.path / "learning-curve.png"
        self.logs = self.path / "tensorboard"

    def holds_a_run(self) -> bool:
        files = (self.record_file, self.policy_file, self.curve_file, self.evaluation_file)
        return any(file.exists() for file in files) or bool(self.checkpoint_files())

    def runs_by_seed(self) -> dict[int, "RunFolder"]:
        """Those in a folder of several seeds."""
        runs = {
            each.name.removeprefix("seed-"): RunFolder(each) for each in self.path.glob("seed-*")
        }
        return {
            int(seed): run for seed, run in runs.items() if seed.isdecimal() and run.holds_a_run()
        }

    def checkpoint_files(self) -> list[Path]:
        """Those that exist, the last one first."""
        return list(filter(Path.exists, (self.checkpoint_file, self.earlier_checkpoint_file)))

    def record(self) -> RunRecord:
        if not self.record_file.exists():
            raise ValueError(f"{self.path} is not a run folder: it has no {self.record_file.name}")
        return _read(self.record_file, RECORD_VERSION, _migrated_record)

    def curve(self) -> list[CurvePoint]:
        return curve.points if (curve := self._stored_curve()) else []

    def baselines(self) -> dict[str, float]:
        """Other players' win rates on the curve's deals, by label, if the run has them."""
        return curve.baselines if (curve := self._stored_curve()) else {}

    def evaluation(self) -> Evaluation | None:
        """The final result, which only a finished run has."""
        if not self.evaluation_file.exists():
            return None
        return _read(self.evaluation_file, evaluations.FORMAT_VERSION, evaluations.read_evaluation)

    def write_record(self, config: str, settings: Settings, command: list[str]) -> None:
        versions = {"python": python_version()} | {name: version(name) for name in _PACKAGES}
        record = RunRecord(config=config, settings=settings, versions=versions, command=command)
        _write(self.record_file, record.model_dump())

    def write_curve(self, points: list[CurvePoint], baselines: dict[str, float]) -> None:
        _write(self.curve_file, _Curve(points=points, baselines=baselines).model_dump())

    def write_evaluation(self, evaluation: Evaluation) -> None:
        _write(self.evaluation_file, evaluation)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when its process ends, however it ends."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise ValueError(f"another process is training in {self.path}") from None
        try:
            for folder in (self.path, self.logs):
                for half_written in folder.glob(f".*{PARTIAL_SUFFIX}"):
                    half_written.unlink()
            yield
        finally:
            lock.release()

    def _stored_curve(self) -> _Curve | None:
        if not self.curve_file.exists():
            return None
        return _read(self.curve_file, CURVE_VERSION, _Curve.model_validate)


def set_aside(damaged: Path) -> None:
    damaged.replace(damaged.with_suffix(".damaged"))


def _migrated_record(fields: dict[str, Any]) -> RunRecord:
    settings = present_settings(fields.get("settings"))
    record = RunRecord.model_validate(fields | {"settings": settings})
    if record.format < 4 and record.settings.task == "Patience/Mixes-v0":
        validation = record.settings.validation.model_copy(update={"on_held_out_mixes": True})
        record.settings = record.settings.model_copy(update={"validation": validation})
    return record


def _write(path: Path, fields: Any) -> None:
    write_atomically(path, json.dumps(fields, indent=2) + "\n")


def _read(path: Path, newest: int, checked: Callable[[Any], Content]) -> Content:
    text = read_text(path, MAX_BYTES)
    try:
        fields = json.loads(text)
        number = fields.get("format") if isinstance(fields, dict) else None
        if type(number) is not int or number < 1:
            raise ValueError("it has no format number")
        if number <= newest:
            return checked(fields)
    except ValidationError as error:
        raise ValueError(f"{path} is damaged: {first_fault(error)}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    raise NewerFormatError(path)
