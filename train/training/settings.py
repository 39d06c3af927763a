"""What a training config may say. docs/training.md describes each setting."""

import hashlib
import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from trigon_agents.policies.policy_file import Mode, NetworkSettings
from trigon_env.checks import counted, one_of
from trigon_env.envs.tasks import HELD_OUT_MIXES, MIXES, TASK_KEYWORDS, TRAINING_MIXES
from trigon_env.rules import Rules, get_rules

Fraction = Annotated[float, Field(ge=0, le=1)]
Deals = Annotated[int, Field(ge=1, le=10**7)]

_LARGEST_ROUND = 1 << 20
# Stored fingerprints name a mix by the nearest of these, so no game may ever join them.
_FINGERPRINT_GAMES = (
    *("trigon", "trigon_left", "klondike", "klondike_draw3"),
    *("saratoga", "thumb_and_pouch", "chinaman"),
)
_AGENTS_PART = {
    "full": "the agent makes every move",
    "onward": "the agent makes every move that has an alternative",
    "decisions": "the environment makes the safe moves and free draws",
    "useful": "the environment makes the safe moves and free draws, and masks idle moves",
}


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

    def aids(self) -> list[str]:
        """Whatever helps it to learn but its own games and their rewards."""
        return ["it trains only on deals that the solver can win"] * self.winnable_only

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

    def summary(self) -> str:
        return f"PPO (sb3-contrib's MaskablePPO), with the reward {self.reward!r}"

    def aids(self) -> list[str]:
        return [
            *super().aids(),
            *["the solver's verdicts shape the reward"] * self.solver_shaping,
            *["the critic sees the hidden cards"] * self.critic_sees_all,
        ]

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

    def summary(self) -> str:
        return f"imitation of {self.teacher}, not reinforcement learning"


class PlayoutsStage(_SupervisedStage):
    method: Literal["playouts"]
    reshuffles: int = Field(default=4, ge=1, le=1024)
    entropy: Fraction = 0.01
    caution: Fraction = 0.0

    def summary(self) -> str:
        return "playouts, which learns from how heuristic's games end after each alternative"

    def aids(self) -> list[str]:
        return super().aids() + ["it is charged for leaving heuristic's move"] * (self.caution > 0)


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
    subtract_luck: bool = False
    muon_share: float | None = Field(default=None, gt=0, le=100)  # Of the learning rate.

    def summary(self) -> str:
        return "value, which learns the chance of winning from its own games by TD(lambda)"

    def aids(self) -> list[str]:
        return ["it tries moves ahead by the rules"]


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
    def task(self) -> str | None:
        return self.game if isinstance(self.game, str) and self.game in TASK_KEYWORDS else None

    @property
    def mixes(self) -> list[Rules]:
        """Those that it trains on, if `game` is a list or the task of many mixes."""
        if isinstance(self.game, list):
            return [get_rules(game) for game in self.game]
        return list(TRAINING_MIXES) if self._one_game == MIXES else []

    @property
    def validation_games(self) -> list[Rules]:
        if self._one_game == MIXES:
            return list(HELD_OUT_MIXES)
        return list(dict.fromkeys(self.mixes)) or [get_rules(self._one_game)]

    @property
    def rules(self) -> Rules:
        """The game of the final comparison."""
        return self.validation_games[0]

    @property
    def _one_game(self) -> str:
        return TASK_KEYWORDS[self.task]["game"] if self.task else str(self.game)

    @property
    def steps(self) -> int:
        return sum(stage.rounds * stage.steps_per_round for stage in self.stages)

    @property
    def fingerprint(self) -> str:
        """Equal for runs that differ only in their seed, device and final evaluation."""
        games = [rules.name_among(_FINGERPRINT_GAMES) for rules in self.mixes or [self.rules]]
        named = self.model_copy(update={"game": self.task or (games if self.mixes else games[0])})
        fields = named.model_dump(exclude={"seed", "device", "evaluation"}, exclude_defaults=True)
        return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]

    def description(self) -> list[str]:
        """Sentences that name the method, the mode, and any teacher or aid."""
        lines, teachers, aids = [], [], []
        for number, stage in enumerate(self.stages, 1):
            label = "Method" if len(self.stages) == 1 else f"Stage {number}"
            mode = f" in {stage.mode} mode" if stage.mode not in (None, self.mode) else ""
            steps = counted(stage.rounds * stage.steps_per_round, "step")
            lines.append(f"{label}: {stage.summary()}; {steps}{mode}.")
            aids += stage.aids()
            if stage.method in ("imitation", "playouts"):
                teachers.append(getattr(stage, "teacher", "heuristic"))
        aids += ["heuristic's move is one of its inputs"] * self.network.sees_advice
        aids += [f"it starts from the network {self.start_from}"] * bool(self.start_from)
        aids += ["it chooses from heuristic's shortlist"] * self.network.useful_moves_only
        return [
            *lines,
            f"Mode: {self.mode}, in which {_AGENTS_PART[self.mode]}.",
            f"Teacher: {', '.join(dict.fromkeys(teachers)) or 'none'}.",
            f"Aids: {'; '.join(dict.fromkeys(aids)) or 'none'}.",
        ]

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_a_task(cls, fields: Any) -> Any:
        game = fields.get("game") if isinstance(fields, dict) else None
        if not (task := isinstance(game, str) and TASK_KEYWORDS.get(game)):
            return fields
        if fields.get("mode", task["mode"]) != task["mode"]:
            raise ValueError(f"{game} is played in {task['mode']} mode: set mode to that")
        fields = fields | {"mode": task["mode"]}
        if isinstance(fields.get("stages"), list):
            fields["stages"] = [
                {"reward": task["reward"]} | stage
                if isinstance(stage, dict) and stage.get("method") == "ppo"
                else stage
                for stage in fields["stages"]
            ]
        return fields

    @field_validator("game")
    @classmethod
    def _usual_name(cls, game: str | list[str]) -> str | list[str]:
        if isinstance(game, list):
            return [get_rules(each).name for each in game]
        return one_of("task", game, TASK_KEYWORDS) if "/" in game else get_rules(game).name

    @model_validator(mode="after")
    def _stages_suit_the_game(self) -> Self:
        if self.start_from is not None and self.network.kind != "value":
            raise ValueError("start_from is for a value network")
        for number, stage in enumerate(self.stages, 1):
            if fault := self._fault_of_list(stage) or self._fault_of(stage):
                raise ValueError(f"stage {number}: {fault}")
        return self

    def _fault_of_list(self, stage: Stage) -> str | None:
        if not self.mixes:
            return None
        if (stage.method, self.network.kind) not in [("value", "value"), ("ppo", "moves_ahead")]:
            return "a list of games needs the method value, or ppo with network.kind 'moves_ahead'"
        if stage.envs < len(self.mixes):
            return "envs must be at least one for each game listed"
        for key in ("winnable_only", "solver_shaping", "critic_sees_all"):
            if getattr(stage, key, False):
                return f"{key} needs one game, not a list of them"
        return None

    def _fault_of(self, stage: Stage) -> str | None:
        mode, every_move = stage.mode or self.mode, {"full", "onward"}
        for key in ("winnable_only", "solver_shaping"):
            if getattr(stage, key, False) and not self.rules.trigon_like:
                return f"{key} needs a Trigon-like game, and {self.game} is none"
        if mode in every_move and stage.method in ("playouts", "value"):
            return f"the method {stage.method} needs mode 'decisions' or 'useful'"
        if (stage.method == "value") != (self.network.kind == "value"):
            return "the method value and network.kind 'value' need each other"
        if stage.method == "value" and (stage.winnable_only or stage.mode):
            return "the method value takes no winnable_only or mode"
        if self.network.useful_moves_only and every_move & {mode, self.mode}:
            return "network.useful_moves_only needs mode 'decisions' or 'useful' throughout"
        return None
