"""Where to look in a lost game: where it leaves a won one, and at the move that loses it."""

import dataclasses
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

from trigon_env.checks import counted
from trigon_env.engine.state import Array
from trigon_env.envs.single import TrigonEnv
from trigon_env.formats.records import GameRecord
from trigon_env.solving import Solution, solve


@dataclass(frozen=True, eq=False)
class Replay:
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

    game: Replay
    shown: int
    move: int


def last_shared(
    one: Replay, in_one: range, other: Replay, in_other: range
) -> tuple[int, int] | None:
    """The last of one game's positions that is among the other's, by its number in each."""
    others = {other.observations[position].tobytes(): position for position in in_other}
    for position in reversed(in_one):
        if (same := others.get(one.observations[position].tobytes())) is not None:
            return position, same
    return None


@dataclass(frozen=True)
class View:
    loser: Mark
    winner: Mark
    note: str


def first_difference(lost: Replay, won: Replay) -> View:
    for mine, theirs in zip(_choices(lost), _choices(won), strict=False):
        if lost.move(mine) != won.move(theirs):
            break
    if shared := last_shared(lost, _draws_to(lost, mine), won, _draws_to(won, theirs)):
        note = "Both games reach this position, and here they first choose differently."
        return View(Mark(lost, shared[0], mine), Mark(won, shared[1], theirs), note)
    # They came to those choices by other draws or safe moves, or agree until one game ends.
    mine, theirs = _last_in_both(lost, won)
    note = "This is the last position that both games reach."
    return View(Mark(lost, mine, mine), Mark(won, theirs, theirs), note)


def losing_move(lost: Replay, won: Replay, budget: int) -> View | str:
    """The move after which the solver can no longer win, or else why there is none to mark."""
    if not budget:
        return "The solver was left out, so the losing move is not known."

    @cache
    def solution(position: int) -> Solution:
        return solve(lost.record_to(position), budget=budget)

    # The winner proves what it shares winnable, and the rules prove a finished game lost.
    shared, theirs = _last_in_both(lost, won)

    def verdict(position: int) -> str:
        if position <= shared:
            return "won"
        return "lost" if position == lost.end and not lost.cut_off else solution(position).verdict

    if verdict(lost.end) == "won":
        return "No move has lost it: the solver can still win from where it stopped."
    move, proof = _last_won_and_first_lost(verdict, lost.end)
    if proof == move + 1:
        note = "After the first board's move the solver, which sees every card, can no longer win."
    else:
        proved = "it is never proved lost" if proof is None else f"it is lost after move {proof}"
        note = (
            f"After the first board's move the solver finds no win within "
            f"{counted(budget, 'position')}. "
            f"Whether that move loses the game is unknown; {proved}."
        )
    if shared >= lost.before_draws(move):
        note += " Both games reach this position."
        return View(Mark(lost, shared, move), Mark(won, theirs, won.after_draws(theirs)), note)
    moves = [*lost.record.moves[:move], *solution(move).moves]
    solver = Replay.of("the solver", dataclasses.replace(lost.record, moves=moves))
    note += f" {won.player} never reaches this position, so the second board is the solver's."
    return View(Mark(lost, move, move), Mark(solver, move, solver.after_draws(move)), note)


def _last_in_both(one: Replay, other: Replay) -> tuple[int, int]:
    return last_shared(one, range(one.end + 1), other, range(other.end + 1)) or (0, 0)


def _last_won_and_first_lost(verdict: Callable[[int], str], end: int) -> tuple[int, int | None]:
    """By halving, since a lost game stays lost. Any positions between the two are unknown."""
    lost = bisect_left(range(end + 1), True, key=lambda position: verdict(position) == "lost")
    won = lost - 1
    if verdict(won) != "won":
        won = bisect_left(range(won), True, key=lambda position: verdict(position) != "won") - 1
    return won, lost if lost <= end else None


def _choices(game: Replay) -> list[int]:
    """Leaves out the moves whose order cannot matter, so that games of any mode line up."""

    def is_choice(position: int) -> bool:
        if game.record.rules.trigon_like:
            return game.move(position).endswith(">_")
        return not game.is_free_draw(position)

    return [*filter(is_choice, range(game.end)), game.end]


def _draws_to(game: Replay, position: int) -> range:
    return range(game.before_draws(position), position + 1)
