"""Everything that a run needs to go on."""

import json
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from trigon_agents.expert.luck import PLACES
from trigon_agents.policies.policy_file import METADATA_KEY
from trigon_agents.policies.tensors import Weights, checksum, copied_to_cpu, part_of, prefixed
from trigon_env.files.atomic import atomic_file
from trigon_train.training.run_folder import CurvePoint, RunFolder, set_aside

FORMAT_VERSION = 2

_PARTS = ("network", "best", "method")
# Version 1 stored the games in play as they lay in memory: each field's type and offset.
_GAME_FIELDS_V1: dict[str, tuple[Any, int]] = {
    "observation": (("u1", 226), 0),
    "deck": (("i1", 52), 226),
    "moves_made": ("<i4", 292),
    "deal": ("<i8", 352),
    "steps": ("<i8", 360),
    "stream": ("<i8", 368),
    "deals_drawn": ("<i8", 376),
    "phase": ("i1", 408),
    "paid": ("i1", 409),
}
_GAME_SIZE_V1 = 416
_DAMAGE = (SafetensorError, ValidationError, json.JSONDecodeError, RecursionError, RuntimeError)


class Progress(BaseModel):
    config: str  # The fingerprint of the settings.
    seed: int
    stage: int = 0
    rounds: int = 0  # Done in this stage.
    steps: int = 0
    saves: int = 0
    curve: list[CurvePoint] = []
    baselines: dict[str, float] = {}


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    network: Weights
    best: Weights  # The network as it was at its best validation.
    method: Weights

    def save(self, folder: RunFolder) -> None:
        tensors: dict[str, torch.Tensor] = {}
        for part in _PARTS:
            tensors |= prefixed(part, copied_to_cpu(getattr(self, part)))
        text = self.progress.model_dump_json()
        described = {"format": FORMAT_VERSION, "progress": text, "sum": _sum(text, tensors)}
        with atomic_file(folder.checkpoint_file) as file:
            file.write(safetensors.torch.save(tensors, {METADATA_KEY: json.dumps(described)}))
            file.flush()
            if folder.checkpoint_file.is_file():
                folder.checkpoint_file.replace(folder.earlier_checkpoint_file)


def latest_checkpoint(folder: RunFolder) -> Checkpoint | None:
    """The last checkpoint, or the one before it if the last is damaged."""
    last = folder.checkpoint_file
    faults = []
    for path in folder.checkpoint_files():
        try:
            checkpoint = _read(path)
        except (*_DAMAGE, KeyError, TypeError) as error:
            faults.append(f"the checkpoint {path} is damaged ({error})")
            continue
        if faults:
            print(f"{faults[0]}; going on from the one before it", file=sys.stderr)
            set_aside(last)
        path.replace(last)  # The run may finish without saving another.
        # Version 1 saved one before the first validation, when there was nothing to go on from.
        return checkpoint if checkpoint.progress.curve else None
    if faults:
        raise ValueError(
            f"{', and '.join(faults)}. The run's policy is untouched; to train again from the "
            "start, choose another folder"
        )
    return None


def _sum(progress: str, tensors: Weights) -> int:
    return zlib.crc32(progress.encode(), checksum(tensors))


def _read(path: Path) -> Checkpoint:
    content = path.read_bytes()  # First, since safetensors does not say why it cannot open a file.
    with safe_open(path, "pt") as file:
        described = json.loads((file.metadata() or {})[METADATA_KEY])
    if described["format"] > FORMAT_VERSION:
        raise ValueError(f"{path} is from a newer trigon-env: upgrade to resume it")
    tensors = safetensors.torch.load(content)
    progress = Progress.model_validate_json(described["progress"])
    if _sum(described["progress"], tensors) != described["sum"]:
        raise RuntimeError("it does not match its checksum")
    if described["format"] < 2:
        tensors = _from_version_1(tensors)
    if "network/table" in tensors:  # The value method at first kept neither of these.
        table = tensors["network/table"]
        tensors.setdefault("method/luck", table.new_zeros(PLACES, table.shape[1]))
        tensors.setdefault("method/remainders", torch.zeros_like(table))
    return Checkpoint(progress, *(part_of(tensors, part) for part in _PARTS))


def _from_version_1(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    games = tensors.pop("games/bytes").numpy().reshape(-1, _GAME_SIZE_V1)
    for name, (kind, offset) in _GAME_FIELDS_V1.items():
        field = np.dtype(kind)
        values = np.frombuffer(games[:, offset : offset + field.itemsize].tobytes(), field)
        tensors[f"games/{name}"] = torch.from_numpy(values.copy())
    return {
        name if name.startswith(_PARTS) else f"method/{name}": each
        for name, each in tensors.items()
    }
