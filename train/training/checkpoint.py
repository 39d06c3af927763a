"""Everything that a run needs to go on, as safetensors with a checksum."""

import json
import sys
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from trigon_agents.learned.agent import Weights, checksum
from trigon_agents.learned.policy_file import METADATA_KEY
from trigon_env.files.atomic import atomic_file
from trigon_train.methods import Method
from trigon_train.training.run_folder import CurvePoint, RunFolder
from trigon_train.training.training_games import EPISODE_LAYOUT

FORMAT_VERSION = 1


class Progress(BaseModel):
    config: str  # The fingerprint of the settings.
    seed: int
    stage: int = 0
    rounds: int = 0  # Done in this stage.
    steps: int = 0
    saves: int = 0
    curve: list[CurvePoint] = []
    episode_layout: int = EPISODE_LAYOUT


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    tensors: Weights

    @classmethod
    def of(
        cls, progress: Progress, network: torch.nn.Module, best: Weights, method: Method
    ) -> "Checkpoint":
        parts: dict[str, Weights] = {
            "network": network.state_dict(),
            "best": best,
            "model": method.model.state_dict(),
            "games": {"bytes": torch.from_numpy(method.games.as_bytes())},
        }
        for index, moments in method.optimiser.state_dict()["state"].items():
            parts[f"optimiser-{index}"] = moments
        tensors = {
            f"{part}/{name}": tensor.clone()
            for part, weights in parts.items()
            for name, tensor in weights.items()
        }
        return cls(progress, tensors)

    def part(self, name: str) -> dict[str, torch.Tensor]:
        start = f"{name}/"
        return {
            key.removeprefix(start): tensor
            for key, tensor in self.tensors.items()
            if key.startswith(start)
        }

    def restore(self, method: Method) -> None:
        method.model.load_state_dict(self.part("model"))
        state = method.optimiser.state_dict()
        for index in state["param_groups"][0]["params"]:
            if moments := self.part(f"optimiser-{index}"):
                state["state"][index] = moments
        method.optimiser.load_state_dict(state)
        # Under another layout the games in play are dropped, and the fresh deals stand.
        if self.progress.episode_layout == EPISODE_LAYOUT:
            method.games.as_bytes()[:] = self.part("games")["bytes"].numpy()

    def save(self, folder: RunFolder) -> None:
        progress = self.progress.model_copy(update={"episode_layout": EPISODE_LAYOUT})
        text = progress.model_dump_json()
        described = {"format": FORMAT_VERSION, "progress": text, "sum": _sum(text, self.tensors)}
        metadata = {METADATA_KEY: json.dumps(described)}
        with atomic_file(folder.checkpoint_file) as file:
            file.write(safetensors.torch.save(dict(self.tensors), metadata))
            file.flush()
            if folder.checkpoint_file.is_file():
                folder.checkpoint_file.replace(folder.earlier_checkpoint_file)


def latest_checkpoint(folder: RunFolder) -> Checkpoint | None:
    """The last checkpoint, or the one before it if the last is damaged."""
    last, earlier = folder.checkpoint_file, folder.earlier_checkpoint_file
    faults = []
    for path in filter(Path.exists, (last, earlier)):
        try:
            checkpoint = _read(path)
        except (SafetensorError, KeyError, TypeError, _Mismatch, json.JSONDecodeError) as error:
            faults.append(f"the checkpoint {path} is damaged ({error})")
            continue
        if faults:
            print(f"{faults[0]}; going on from the one before it", file=sys.stderr)
            last.replace(last.with_suffix(".damaged"))
        path.replace(last)  # The run may finish without saving another.
        return checkpoint
    if faults:
        raise ValueError(
            f"{', and '.join(faults)}. The run's policy is untouched; to train again from the "
            "start, choose another folder"
        )
    return None


class _Mismatch(Exception):
    pass


def _sum(progress: str, tensors: Mapping[str, torch.Tensor]) -> int:
    return zlib.crc32(progress.encode(), checksum(tensors))


def _read(path: Path) -> Checkpoint:
    with safe_open(path, "pt") as file:
        described = json.loads((file.metadata() or {})[METADATA_KEY])
    if described["format"] > FORMAT_VERSION:
        raise ValueError(f"{path} is from a newer trigon-env: upgrade to resume it")
    tensors = safetensors.torch.load(path.read_bytes())
    if _sum(described["progress"], tensors) != described["sum"]:
        raise _Mismatch("it does not match its checksum")
    return Checkpoint(Progress.model_validate_json(described["progress"]), tensors)
