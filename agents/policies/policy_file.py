"""What a policy file says about itself. The file is safetensors, so opening one runs no code."""

import json
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator
from safetensors import SafetensorError, safe_open

from trigon_agents.stored import NewerFormatError, first_fault
from trigon_agents.users_code import IMPORT_PATH
from trigon_env.checks import brief
from trigon_env.jit.lanes import LANES
from trigon_env.rules import get_rules

FORMAT_VERSION = 4
METADATA_KEY = "trigon-env"

Mode = Literal["full", "onward", "decisions", "useful"]
Table: TypeAlias = dict[str, Any]

# What each key of a network was in the files that were stored without it, or else its first
# default; and the present name of each key that has had another, by its first. No entry changes.
FIRST_NETWORK: Table = {
    **{"kind": "suits", "width": 64, "useful_moves_only": False, "samples": False},
    **{"sees_advice": False, "module": None, "keywords": {}},
}
RENAMED_IN_NETWORK: dict[str, str] = {}


class NetworkSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    kind: Literal["cards", "suits", "moves", "moves_ahead", "value"] = "suits"
    width: int = Field(default=64, ge=1, le=2048)
    useful_moves_only: bool = False  # Chooses only among the moves on the shortlist.
    samples: bool = False  # Plays by its probabilities, not always its best action.
    sees_advice: bool = False  # The heuristic's move is one of the inputs.
    module: str | None = None  # The user's own, as `module:factory`, in place of `kind`.
    keywords: dict[str, JsonValue] = {}  # For that factory.

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        if self.kind == "moves_ahead" and self.sees_advice:
            raise ValueError("sees_advice is not for the kind moves_ahead")
        if self.kind == "cards" and (self.sees_advice or self.useful_moves_only):
            raise ValueError("sees_advice and useful_moves_only are not for the kind cards")
        if self.kind == "value":
            if self.width % LANES:
                raise ValueError(f"the width of a value network must be a multiple of {LANES}")
            for key in ("useful_moves_only", "samples", "sees_advice"):
                if getattr(self, key):
                    raise ValueError(f"{key} is not for a value network")
        return self

    @model_validator(mode="after")
    def _own_or_built_in(self) -> Self:
        if self.module is None:
            if self.keywords:
                raise ValueError("keywords are for your own module: name it, or leave them out")
            return self
        if not IMPORT_PATH.fullmatch(self.module):
            raise ValueError(f"write module as module:factory, not {brief(self.module)}")
        for key in ("kind", "width", "sees_advice"):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} is for the built-in networks; a module takes keywords")
        return self


class PolicyInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT_VERSION
    game: str
    mixes: list[str] = []  # Of a network that was trained on a list, and is told the rules.
    task: str | None = None  # The id of the task that it was trained on.
    mode: Mode
    network: NetworkSettings
    config: str  # A hash of the training settings, without the seed.
    seed: int
    steps: int | None = None  # Of its run so far.
    # All that helped it but observations, masks and rewards. None if the file does not say.
    aids: list[str] | None = None
    checksum: int = 0  # Of the weights.


def read_info(path: Path) -> PolicyInfo:
    path.open("rb").close()  # safetensors calls any file that it cannot open missing.
    try:
        with safe_open(path, "numpy") as file:
            described = json.loads((file.metadata() or {})[METADATA_KEY])
        if described["format"] <= FORMAT_VERSION:
            info = PolicyInfo.model_validate(_migrated(described))
            for game in (info.game, *info.mixes):
                get_rules(game)
            return info
    except ValidationError as error:
        raise _damaged(path, first_fault(error)) from None
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise _damaged(path, error) from None
    raise NewerFormatError(path)


def upgraded(stored: Table, first_values: Table, renamed: dict[str, str]) -> Table:
    """A stored table of settings with every key of today, by today's names."""
    return {renamed.get(key, key): value for key, value in [*first_values.items(), *stored.items()]}


def _migrated(described: Table) -> Table:
    """Version 2 added users' modules, 3 lists of games and tasks, and 4 the steps and the aids."""
    if not isinstance(network := described["network"], dict):
        raise TypeError("its network is no table")
    network = upgraded(network, FIRST_NETWORK, RENAMED_IN_NETWORK)
    return described | {"format": FORMAT_VERSION, "network": network}


def _damaged(path: Path, cause: object) -> ValueError:
    return ValueError(f"{path} is damaged, or is not a trigon-env policy ({cause})")
