"""A person's game: each typed line gets an answer, and a refused one changes nothing."""

import copy
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path

from trigon_agents.answers import FORFEIT, new_games
from trigon_agents.expert.agent import ExpertAgent
from trigon_agents.expert.planning_agent import PlanningAgent
from trigon_agents.other_modes import InOtherMode
from trigon_agents.protocol import Agent
from trigon_env.checks import brief, counted
from trigon_env.engine.card_sets import CARDS, UNSEEN
from trigon_env.engine.state import DRAW, STOCK
from trigon_env.files.overwriting import is_regular, require_safe_outputs
from trigon_env.formats.records import GameRecord
from trigon_env.notation import parse_card
from trigon_env.refusals import draws_to_reach, why_illegal
from trigon_env.render.board import Board, ansi_text, board_of
from trigon_env.solving import solve_position
from trigon_train.play.whole_games import agents_action, before_moves

HELP = """\
draw, d      turn the next card or cards; with the stock empty, turn the waste over
draw 7H      draw until 7H, which you have seen, is on top of the waste
7H>F         move 7H to its foundation
7H>8H        move 7H, with the run on it, onto 8H
KH>_         move KH, with the run on it, into a space
moves        list the legal moves
undo, u      take back the last line that moved a card
hint, h      ask the agent, which sees only what you see
solve, s     ask the solver, which sees every card, whether you can still win
save FILE    save the game so far
board        show the table again
quit, q      leave"""


class Table:
    def __init__(self, game: GameRecord, adviser: Agent, adviser_name: str, budget: int) -> None:
        self._game, self._budget = game, budget
        self._adviser = adviser if adviser.mode == "full" else InOtherMode(adviser, game.rules)
        self._adviser_name, self._games = adviser_name, new_games(self._adviser, 1)
        self._chances = (
            adviser.chances if isinstance(adviser, ExpertAgent | PlanningAgent) else None
        )
        self._env, self._observation, self._over = before_moves(game)
        self._earlier: list[int] = []  # For undo: how many moves had been made before each line.
        self._actions: list[int] = []
        for move in game.moves:
            self._make([self._env.parse_action(move)])
        self._to_replace: Path | None = None  # The next line says whether to.
        self.left = False

    def answer(self, line: str) -> str:
        path, self._to_replace = self._to_replace, None
        if path is None:
            return self._obey(line)
        if (reply := line.strip().lower()) in ("y", "yes"):
            return self._write(path)
        return f"Not saved.\n{'' if reply in ('n', 'no') else self._obey(line)}".rstrip()

    def _obey(self, line: str) -> str:
        word, *rest = line.split(maxsplit=1) or [""]
        word, argument = word.lower(), "".join(rest).strip()
        commands: dict[tuple[str, ...], Callable[[], str]] = {
            ("",): lambda: "",
            ("d",): lambda: self._move("draw"),
            ("moves",): self._legal_moves,
            ("undo", "u"): self._undo,
            ("hint", "h"): self._hint,
            ("solve", "s", "verdict"): self._verdict,
            ("board",): self.show,
            ("help", "?"): lambda: HELP,
            ("quit", "q", "exit"): self._leave,
        }
        try:
            if word == "save":
                return self._save(argument)
            if word in ("draw", "d") and argument:
                return self._draw_to(argument)
            for words, command in commands.items():
                if word in words:
                    return f"{word} takes nothing after it." if argument else command()
            return self._move(line)
        except ValueError as error:
            return f"{error}. Type help for the commands."

    def show(self) -> str:
        board = self._board()
        text = "\n" + ansi_text(board, colour=True)
        if not self._over:
            return text
        if board.banked == CARDS:
            return f"{text}\nYou won, in {counted(len(self._actions), 'move')}."
        return f"{text}\nStuck, with {board.score}. You can undo, save or quit."

    def _board(self) -> Board:
        last_move = self._env.action_name(self._actions[-1]) if self._actions else None
        return board_of(self._game.rules, self._observation, last_move)

    def _require_game_going(self) -> None:
        if self._over:
            raise ValueError("The game is over")

    def _move(self, text: str) -> str:
        action = self._env.parse_action(text)
        self._require_game_going()
        if not self._env.action_masks()[action]:
            move = self._env.action_name(action)
            return f"{move} is not legal: {why_illegal(self._game.rules, self._board(), move)}."
        self._make([action])
        return self.show()

    def _draw_to(self, card: str) -> str:
        self._require_game_going()
        if draws := draws_to_reach(self._game.rules, self._board(), parse_card(card)):
            self._make([DRAW] * draws)
        return self.show()

    def _make(self, actions: list[int]) -> None:
        self._earlier.append(len(self._actions))
        self._step(actions)

    def _step(self, actions: list[int]) -> None:
        for action in actions:
            if not self._over:
                self._observation, _, self._over, _, _ = self._env.step(action)
                self._actions.append(action)

    def _undo(self) -> str:
        if not self._earlier:
            return "There is nothing to undo."
        kept = self._actions[: self._earlier.pop()]
        self._env, self._observation, self._over = before_moves(self._game)
        self._actions = []
        self._games = new_games(self._adviser, 1)
        self._step(kept)
        return self.show()

    def _legal_moves(self) -> str:
        self._require_game_going()
        legal = self._env.action_masks().nonzero()[0].tolist()
        return "Legal moves: " + " ".join(map(self._env.action_name, legal))

    def _hint(self) -> str:
        self._require_game_going()
        hint = f"Hint from {self._adviser_name}: {self._advice()}"
        if self._chances is None:
            return hint
        chance = percent(self._chances(self._observation[None])[0])
        return f"{hint}\nIts chance to win from here: {chance}."

    def _advice(self) -> str:
        """Looks past draws to the move that they are for, where they would show no new card."""
        env, observation = copy.deepcopy(self._env), self._observation
        for draws in range(2 * STOCK):
            mask = env.action_masks().view("int8")
            action = agents_action(
                self._adviser, self._adviser_name, self._game, observation, mask, self._games
            )
            if action == FORFEIT:
                return "none, since it named no legal move"
            if action != DRAW:
                return _after_draws(draws, env.action_name(action))
            if UNSEEN in self._board().stock:
                break
            observation, _, over, _, _ = env.step(DRAW)
            if over:
                break
        return "draw"

    def _verdict(self) -> str:
        solution = solve_position(self._game.rules, self._env.in_play.true_positions, self._budget)
        if solution.verdict == "unknown":
            return (
                f"Solver: unknown, after {counted(self._budget, 'position')}. "
                "Try a larger --solver-budget."
            )
        if solution.verdict == "lost":
            return "Solver: lost. No moves win from here."
        if not solution.moves:
            return "Solver: won already."
        draws, move = next(step for step in enumerate(solution.moves) if step[1] != "draw")
        return f"Solver: can be won. One way starts: {_after_draws(draws, move)}"

    def _save(self, name: str) -> str:
        name = name.strip("\"'")
        if not name:
            return "Name the file, as in: save game.json"
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)
        require_safe_outputs({"save": path})
        if is_regular(path):
            self._to_replace = path
            return f"{name} exists. Replace it? Type y or n."
        return self._write(path)

    def _write(self, path: Path) -> str:
        moves = [*map(self._env.action_name, self._actions)]
        try:
            dataclasses.replace(self._game, moves=moves).save(path)
        except OSError as error:
            return f"Could not save {brief(str(path))}: {error.strerror}."
        return f"Saved {path}."

    def _leave(self) -> str:
        self.left = True
        return ""


def percent(chance: float) -> str:
    """An estimate from a sample of games is never sure."""
    if 0.01 <= chance <= 0.99:
        return f"about {chance:.0%}"
    return "under 1%" if chance < 0.5 else "over 99%"


def _after_draws(draws: int, move: str) -> str:
    times = {1: "once", 2: "twice"}.get(draws, f"{draws} times")
    return f"draw {times}, then {move}" if draws else move
