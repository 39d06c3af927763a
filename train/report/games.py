"""A played game with all its positions, and a move marked in it."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from trigon_env.engine.state import Array
from trigon_env.envs.single import TrigonEnv
from trigon_env.formats.records import GameRecord


@dataclass(frozen=True, eq=False)
class Game:
    """Position `n` is the one after `n` plain moves, so move `n` is made in it."""

    player: str
    record: GameRecord
    observations: list[Array]
    won: bool
    cut_off: bool  # By the step limit.

    @classmethod
    def of(cls, player: str, record: GameRecord) -> Self:
        env, over = TrigonEnv(record.rules), False
        observation, info = env.reset(options={"layout": record.layout})
        observations = [observation]
        for move in record.moves:
            observation, _, over, _, info = env.step(env.parse_action(move))
            observations.append(observation)
        return cls(player, record, observations, info["is_success"], cut_off=not over)

    @property
    def end(self) -> int:
        return len(self.record.moves)

    def move(self, position: int) -> str:
        """Empty at the end."""
        return self.record.moves[position] if position < self.end else ""

    def record_to(self, position: int) -> GameRecord:
        return dataclasses.replace(self.record, moves=self.record.moves[:position])

    def is_free_draw(self, position: int) -> bool:
        return self.move(position) == "draw" and self.record.rules.passes is None

    def before_draws(self, position: int) -> int:
        """Where the free draws that lead to a position begin."""
        while position and self.is_free_draw(position - 1):
            position -= 1
        return position

    def after_draws(self, position: int) -> int:
        while self.is_free_draw(position):
            position += 1
        return position


@dataclass(frozen=True)
class Mark:
    """A move, and the position that it is shown in. Only free draws lie between the two."""

    game: Game
    shown: int
    move: int


def last_shared(one: Game, in_one: range, other: Game, in_other: range) -> tuple[int, int] | None:
    """The last of one game's positions that is among the other's, by its number in each."""
    others = {other.observations[position].tobytes(): position for position in in_other}
    for position in reversed(in_one):
        if (same := others.get(one.observations[position].tobytes())) is not None:
            return position, same
    return None
