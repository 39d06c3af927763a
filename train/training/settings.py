"""What a training config may say. docs/training.md describes each setting."""

import hashlib
import json
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from trigon_agents.policies.policy_file import Mode, NetworkSettings
from trigon_env.rules import Rules, get_rules

Fraction = Annotated[float, Field(ge=0, le=1)]
Deals = Annotated[int, Field(ge=1, le=10**7)]

_LARGEST_ROUND = 1 << 20
# Stored fingerprints name a mix by the nearest of these, so no game may ever join them.
_FINGERPRINT_GAMES = (
    *("trigon", "trigon_left", "klondike", "klondike_draw3"),
    *("saratoga", "thumb_and_pouch", "chinaman"),
)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class _Stage(_Table):
    steps: int = Field(ge=1, le=10**12)
    mode: Mode | None = None  # The run's, unless a curriculum sets it.
    winnable_only: bool = False
    envs: int = Field(default=1024, ge=1, le=65_536)
    steps_per_env: int = Field(default=8, ge=2, le=4096)
    batch_size: int = Field(default=1024, ge=2, le=65_536)
    epochs: int = Field(default=1, ge=1, le=100)
    learning_rate: float = Field(default=1e-3, gt=0, le=1)  # Falls in a line to 0 over the stage.

    @property
    def steps_per_round(self) -> int:
        return self.envs * self.steps_per_env

    @property
    def rounds(self) -> int:
        return -(-self.steps // self.steps_per_round)

    @model_validator(mode="after")
    def _round_fits_in_memory(self) -> Self:
        if self.steps_per_round > _LARGEST_ROUND:
            raise ValueError(f"envs times steps_per_env must be at most {_LARGEST_ROUND:,}")
        return self


class PpoStage(_Stage):
    method: Literal["ppo"]
    reward: Literal["foundation", "win"] = "win"
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.95
    clip_range: float = Field(default=0.2, gt=0, le=1)
    entropy: Fraction = 0.01
    solver_shaping: bool = False
    critic_sees_all: bool = False

    @model_validator(mode="after")
    def _no_batch_of_one(self) -> Self:
        if self.steps_per_round % self.batch_size and self.batch_size < self.steps_per_round:
            raise ValueError("batch_size must divide envs times steps_per_env")
        return self


class _SupervisedStage(_Stage):
    weight_decay: Fraction = 0.01


class ImitationStage(_SupervisedStage):
    method: Literal["imitation"]
    teacher: str
    draw_weight: float = Field(default=1.0, gt=0, le=1)


class PlayoutsStage(_SupervisedStage):
    method: Literal["playouts"]
    reshuffles: int = Field(default=4, ge=1, le=1024)
    entropy: Fraction = 0.01
    caution: Fraction = 0.0


class ValueStage(_Stage):
    method: Literal["value"]
    envs: int = Field(default=512, ge=1, le=65_536)
    steps_per_env: int = Field(default=32, ge=2, le=4096)
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    td_lambda: Fraction = 0.6
    exploration: Fraction = 0.0
    played_on: float = Field(default=1.0, gt=0, le=1)
    weight_decay: Fraction = 0.0
    part_size: int = Field(default=512, ge=4, le=65_536)


Stage = Annotated[
    PpoStage | ImitationStage | PlayoutsStage | ValueStage, Field(discriminator="method")
]


class Validation(_Table):
    deals: Deals = 100_000
    times: int = Field(default=20, ge=1, le=10_000)


class FinalEvaluation(_Table):
    deals: Deals = 100_000


class Settings(_Table):
    game: str | Annotated[list[str], Field(min_length=1)] = "trigon"
    mode: Mode = "decisions"
    seed: int = Field(default=0, ge=0, le=2**64 - 1)
    device: Literal["cpu", "cuda", "auto"] = "cpu"
    network: NetworkSettings = NetworkSettings()
    start_from: str | None = Field(default=None, min_length=1)  # For a value network.
    stages: list[Stage] = Field(min_length=1, max_length=100)
    validation: Validation = Validation()
    evaluation: FinalEvaluation = FinalEvaluation()

    @property
    def rules(self) -> Rules:
        """Of a list of games, the first."""
        return get_rules(self.game if isinstance(self.game, str) else self.game[0])

    @property
    def mixes(self) -> list[Rules]:
        """Empty unless `game` is a list."""
        return [] if isinstance(self.game, str) else [get_rules(game) for game in self.game]

    @property
    def steps(self) -> int:
        return sum(stage.rounds * stage.steps_per_round for stage in self.stages)

    @property
    def fingerprint(self) -> str:
        """Equal for runs that differ only in their seed, device and final evaluation."""
        games = [rules.name_among(_FINGERPRINT_GAMES) for rules in self.mixes or [self.rules]]
        named = self.model_copy(update={"game": games if self.mixes else games[0]})
        fields = named.model_dump(exclude={"seed", "device", "evaluation"}, exclude_defaults=True)
        return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]

    @field_validator("game")
    @classmethod
    def _usual_name(cls, game: str | list[str]) -> str | list[str]:
        if isinstance(game, str):
            return get_rules(game).name
        return [get_rules(each).name for each in game]

    @model_validator(mode="after")
    def _stages_suit_the_game(self) -> Self:
        if self.start_from is not None and self.network.kind != "value":
            raise ValueError("start_from is for a value network")
        for number, stage in enumerate(self.stages, 1):
            mode = stage.mode or self.mode
            if self.mixes and stage.method != "value":
                raise ValueError(f"stage {number}: only the method value takes a list of games")
            if stage.envs < len(self.mixes):
                raise ValueError(f"stage {number}: envs must be at least one for each game listed")
            for key in ("winnable_only", "solver_shaping"):
                if getattr(stage, key, False) and not self.rules.trigon_like:
                    raise ValueError(
                        f"stage {number}: {key} needs a Trigon-like game, and {self.game} is none"
                    )
            if mode == "full" and stage.method in ("playouts", "value"):
                raise ValueError(
                    f"stage {number}: the method {stage.method} needs mode 'decisions' or 'useful'"
                )
            if (stage.method == "value") != (self.network.kind == "value"):
                raise ValueError(
                    f"stage {number}: the method value and network.kind 'value' need each other"
                )
            if stage.method == "value" and (stage.winnable_only or stage.mode):
                raise ValueError(f"stage {number}: the method value takes no winnable_only or mode")
            if self.network.useful_moves_only and "full" in (mode, self.mode):
                raise ValueError(
                    "network.useful_moves_only needs mode 'decisions' or 'useful' throughout"
                )
        return self
