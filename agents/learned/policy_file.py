"""What a policy file says about itself. The file is safetensors, so opening one runs no code."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

FORMAT_VERSION = 1
METADATA_KEY = "trigon-env"


class NetworkSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    kind: Literal["suits", "moves"] = "suits"
    width: int = Field(default=64, ge=1, le=2048)
    # In decisions mode, leave out the moves that could only go in circles.
    useful_moves_only: bool = False


class PolicyInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT_VERSION
    game: str
    mode: Literal["full", "decisions"]
    network: NetworkSettings
    config: str  # A hash of the training settings, without the seed.
    seed: int
    checksum: int = 0  # Of the weights.


def read_info(path: Path) -> PolicyInfo:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            described = json.loads((file.metadata() or {})[METADATA_KEY])
        if described["format"] > FORMAT_VERSION:
            raise ValueError(f"{path} is from a newer trigon-env: upgrade to open it")
        return PolicyInfo.model_validate(described)
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError, ValidationError) as error:
        raise ValueError(f"{path} is damaged, or is not a trigon-env policy ({error})") from None
