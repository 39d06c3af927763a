"""What a training config may say. docs/training.md describes each setting."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from trigon_agents.policies.policy_file import Mode, NetworkSettings
from trigon_env.checks import brief, counted, one_of
from trigon_env.envs.tasks import HELD_OUT_MIXES, TASK_KEYWORDS, TRAINING_MIXES
from trigon_env.rules import MIXES, Rules, get_rules

Fraction = Annotated[float, Field(ge=0, le=1)]
Deals = Annotated[int, Field(ge=1, le=10**7)]

_LARGEST_ROUND, _MOST_ENVS = 1 << 20, 65_536
_TAKE_LISTS = [("value", "value"), ("ppo", "cards"), ("ppo", "moves_ahead")]
_LOOKS_AHEAD = "its network looks one move ahead, through hand-made features"
_AIDS_OF_NETWORKS = {
    "suits": "its network sees hand-made features",
    "moves": _LOOKS_AHEAD,
    "moves_ahead": _LOOKS_AHEAD,
    "value": "its network sees hand-made features",
}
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
    envs: int = Field(default=1024, ge=1, le=_MOST_ENVS)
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
    envs: int = Field(default=512, ge=1, le=_MOST_ENVS)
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
    on_held_out_mixes: bool = False  # Only in stored runs, which go on as they began.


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
        if self.validation.on_held_out_mixes:
            return self.test_games
        return self.training_games

    @property
    def test_games(self) -> list[Rules]:
        return list(HELD_OUT_MIXES) if self._one_game == MIXES else self.training_games

    @property
    def training_games(self) -> list[Rules]:
        return list(dict.fromkeys(self.mixes)) or [get_rules(self._one_game)]

    @property
    def rules(self) -> Rules:
        """Its game, or the first of them."""
        return self.validation_games[0]

    @property
    def _one_game(self) -> str:
        return TASK_KEYWORDS[self.task]["game"] if self.task else str(self.game)

    @property
    def steps(self) -> int:
        return sum(stage.rounds * stage.steps_per_round for stage in self.stages)

    @property
    def teachers(self) -> list[str]:
        taught = [stage for stage in self.stages if stage.method in ("imitation", "playouts")]
        return list(dict.fromkeys(getattr(stage, "teacher", "heuristic") for stage in taught))

    @property
    def aids(self) -> list[str]:
        """Whatever helps it but a teacher, and the observations, masks and rewards of its game."""
        network, task = self.network, TASK_KEYWORDS.get(self.task or "")
        rewards = {stage.reward for stage in self.stages if stage.method == "ppo"}
        modes = {stage.mode or self.mode for stage in self.stages}
        possible = [
            (_AIDS_OF_NETWORKS.get(network.kind), not network.module),
            ("its critic sees hand-made features", network.module and rewards),
            ("heuristic's move is one of its inputs", network.sees_advice),
            ("it chooses from heuristic's shortlist", network.useful_moves_only),
            *((aid, True) for stage in self.stages for aid in stage.aids()),
            (f"it starts from the network {self.start_from}", self.start_from),
            ("it trains on another reward than the task's", task and rewards - {task["reward"]}),
            ("it trains in another mode than the task's", task and modes - {task["mode"]}),
            ("its policy is chosen on the held-out mixes", self.validation.on_held_out_mixes),
        ]
        return list(dict.fromkeys(aid for aid, applies in possible if aid and applies))

    @property
    def users_code(self) -> dict[str, str]:
        """The settings that make a run import or unpickle something, by their dotted keys."""
        names = {"network.module": self.network.module or ""} | {
            f"stages.{number}.teacher": stage.teacher
            for number, stage in enumerate(self.stages)
            if stage.method == "imitation"
        }
        # As in module:factory, sb3:FILE and RUN,network=module:factory.
        return {key: name for key, name in names.items() if ":" in name}

    def description(self) -> list[str]:
        """Sentences that name the games, the method, the mode, and any teacher or aid."""
        lines = [f"Game: {self._games_in_words()}."]
        for number, stage in enumerate(self.stages, 1):
            label = "Method" if len(self.stages) == 1 else f"Stage {number}"
            mode = f" in {stage.mode} mode" if stage.mode not in (None, self.mode) else ""
            steps = counted(stage.rounds * stage.steps_per_round, "step")
            lines.append(f"{label}: {stage.summary()}; {steps}{mode}.")
        return [
            *lines,
            f"Mode: {self.mode}, in which {_AGENTS_PART[self.mode]}.",
            f"Teacher: {', '.join(self.teachers) or 'none'}.",
            f"Aids: {'; '.join(self.aids) or 'none'}.",
        ]

    def _games_in_words(self) -> str:
        mixes = counted(len(self.training_games), "mix", "mixes")
        if self._one_game == MIXES:
            held_out = len(self.test_games)
            return f"{self.task}, trained on {mixes} and tested on the {held_out} held out"
        game = f"a list of {mixes}" if isinstance(self.game, list) else self.game
        return f"{game}, trained on training deals and tested on test deals"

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

    @model_validator(mode="before")
    @classmethod
    def _samples_after_ppo_in_full_mode(cls, fields: Any) -> Any:
        """There its likeliest action may be `draw` for ever."""
        match fields:
            case {"mode": "full", "stages": [*_, {"method": "ppo"}]}:
                if isinstance(network := fields.get("network", {}), dict):
                    return fields | {"network": {"samples": True} | network}
        return fields

    @field_validator("game", mode="before")
    @classmethod
    def _each_as_often_as_its_weight(cls, game: Any) -> Any:
        if not isinstance(game, list):
            return game
        entries = [_weighted(each) for each in game]
        if sum(weight for _, weight in entries) > _MOST_ENVS:
            raise ValueError(f"the weights must add up to {_MOST_ENVS:,} at most")
        return [name for name, weight in entries for _ in range(weight)]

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
        if (stage.method, self.network.kind) not in _TAKE_LISTS:
            return (
                "a list of games needs the method value, or ppo with network.kind 'cards' or "
                "'moves_ahead'"
            )
        if stage.envs < len(self.mixes):
            return f"envs must be at least one for each game listed, by weight: {len(self.mixes)}"
        for key in ("winnable_only", "solver_shaping", "critic_sees_all"):
            if getattr(stage, key, False):
                return f"{key} needs one game, not a list of them"
        return None

    def _fault_of(self, stage: Stage) -> str | None:
        mode, every_move = stage.mode or self.mode, {"full", "onward"}
        for key in ("winnable_only", "solver_shaping"):
            if getattr(stage, key, False) and not self.rules.trigon_like:
                return f"{key} needs a Trigon-like game, and {self.game} is none"
        for key in ("solver_shaping", "critic_sees_all"):
            if getattr(stage, key, False) and self.network.kind == "cards":
                return f"{key} is not for network.kind 'cards'"
        if mode in every_move and stage.method in ("playouts", "value"):
            return f"the method {stage.method} needs mode 'decisions' or 'useful'"
        if (stage.method == "value") != (self.network.kind == "value"):
            return "the method value and network.kind 'value' need each other"
        if stage.method == "value" and (stage.winnable_only or stage.mode):
            return "the method value takes no winnable_only or mode"
        if self.network.useful_moves_only and every_move & {mode, self.mode}:
            return "network.useful_moves_only needs mode 'decisions' or 'useful' throughout"
        return None


def _weighted(entry: Any) -> tuple[str, int]:
    match entry:
        case str():
            return entry, 1
        case {"game": str(game), "weight": int(weight), **others} if not others:
            if type(weight) is int and weight >= 1:
                return game, weight
    raise ValueError(
        'write each entry as "klondike", or with a whole weight of 1 or more, as '
        f'{{ game = "klondike", weight = 2 }}; not {brief(entry)}'
    )
