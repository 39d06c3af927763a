"""A game in words: the prompt for a position, the move in a reply, and `AsText`."""

import re
import string
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from trigon_env.checks import brief
from trigon_env.engine.state import IDLE_PASSES, Array
from trigon_env.envs.single import Info, TrigonEnv
from trigon_env.formats.boards import board_text
from trigon_env.notation import action_names, in_plain_capitals, parse_action
from trigon_env.refusals import why_illegal
from trigon_env.render.board import board_of
from trigon_env.rules import EVERY_MOVE, Rules

_LONGEST_PROMPT = 4096
_LONGEST_REPLY = 4096  # In the action space; `step` takes any.

_CARD = r"(?:1[0-3]?|[2-9ATJQK])[CDHS]"
_MOVE = re.compile(
    rf"<{_CARD}>\s"  # A face-down card, quoted from the board, is not the start of a move.
    rf"|(?<![A-Z0-9])(?:(?P<draw>DRAW)|(?P<card>{_CARD})[ \t]*+[-=]*+>[ \t]*+\\?"
    rf"(?:(?P<place>{_CARD}|F|_)|(?P<word>FOUNDATIONS?)))(?![A-Z0-9])"
)

_BUILDS = {
    "suit": "of the same suit",
    "colour": "of the other colour",
    "other_suit": "of any other suit",
    "any": "of any suit",
}
_VISIBILITIES = {
    "hidden": "## is a card not seen yet. A face-down card turns up once it is uncovered.",
    "open": "Every card is face up, but only a run in which each card fits can move.",
    "known": "A card in angle brackets is face down, and turns up once it is uncovered.",
}


@cache
def rules_text(rules: Rules, mode: str) -> str:
    """It names no card, so that every card in a prompt is one that the player has seen."""
    cards = "one card" if rules.draw == 1 else f"{rules.draw} cards"
    if rules.passes is None:
        passes = "With the talon empty, it turns the waste over, as often as you like."
    elif rules.passes == 1:
        passes = "There is one pass through the talon, and no redeal."
    else:
        passes = (
            f"With the talon empty, it turns the waste over, for {rules.passes} passes in all; "
            "Redeals counts those left."
        )
    sentences = [
        "You are playing patience. A card is a rank (A23456789TJQK) and a suit (C, S black; "
        "D, H red). You win by moving all 52 to the foundations, which build up in suit from Ace "
        "to King.",
        f"Columns build down: a card fits on one a rank higher and {_BUILDS[rules.build]}, and "
        "takes along the run that lies on it.",
        "An empty column takes " + ("only a King." if rules.spaces == "king" else "any card."),
        "It is at once filled by any face-up cards to its right." if rules.fill_from_right else "",
        f"A draw turns {cards} from the talon onto the waste, whose top card may move. {passes}",
        "A foundation's top card may come back to a column."
        if rules.returns
        else "Cards stay on the foundations.",
        _VISIBILITIES[rules.visibility],
        _mode_text(rules, mode),
    ]
    return " ".join(filter(None, sentences))


def _mode_text(rules: Rules, mode: str) -> str:
    if mode == "full":
        return ""
    if mode != "onward":
        return (
            "Safe moves are made for you, and a move on offer may take a talon or waste card "
            "that drawing reaches: those draws are made too."
        )
    return "A move that is the only one on offer is made for you." + (rules.passes is None) * (
        f" But after {IDLE_PASSES} redeals with no progress you must move a card if you can; "
        "Redeals counts them down."
    )


class Question(NamedTuple):
    """One step of a game, as its player knows it."""

    rules: Rules
    mode: str
    observation: Array
    mask: Array  # Of the game's own actions, or of the shared ones.

    def moves(self) -> dict[str, int]:
        """Those on offer, with their actions."""
        names = action_names(
            self.rules if len(self.mask) == self.rules.action_count else EVERY_MOVE
        )
        return {names[action]: action for action in np.flatnonzero(self.mask).tolist()}

    def prompt(self, refusals: Sequence[str] = ()) -> str:
        return self.described(
            *(f"Your reply was refused: {why}." for why in refusals),
            "Write a move as CARD>CARD (onto that card), CARD>F (to its foundation) or CARD>_ "
            "(to an empty column). You may reason first: the last move that you name counts.",
            "Moves on offer: " + ", ".join(self.moves()),
            "Which do you play?",
        )

    def described(self, *last_lines: str) -> str:
        key = (
            "The talon has its next card first. The waste and the seven columns have their top "
            "card last, and : is an empty column."
        )
        board = board_text(self.observation, self.rules)
        return f"{rules_text(self.rules, self.mode)}\n\n{key}\n\n{board}\n" + "\n".join(last_lines)

    def move_in(self, reply: str) -> tuple[str, int]:
        """The last move named, and its action. Raises ValueError if that is none on offer."""
        if (written := last_move_in(reply)) is None:
            raise ValueError("it names no move")
        move = action_names(self.rules)[parse_action(self.rules, written)]
        if (action := self.moves().get(move)) is None:
            board = board_of(self.rules, self.observation)
            reaches = self.mode in ("decisions", "useful")
            why = why_illegal(self.rules, board, move, names_stock_cards=reaches)
            raise ValueError(f"{move} is not legal: {why}")
        return move, action


def last_move_in(reply: str) -> str | None:
    move = None
    for found in _MOVE.finditer(in_plain_capitals(reply)):
        if found["draw"]:
            move = "draw"
        elif found["card"]:
            move = f"{found['card']}>{found['place'] or 'F'}"
    return move


class AsText(gym.Wrapper[str, Any, Any, Any], RecordConstructorArgs):
    """Makes the observation a prompt, and the action a reply that ends by naming a move.

    A reply with no move on offer is a masked action, and the next prompt says why.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not isinstance(env, gym.Env) or not isinstance(game := env.unwrapped, TrigonEnv):
            raise TypeError(f"AsText wraps one of trigon_env's single games, not {brief(env)}")
        if env.action_space != game.action_space:
            raise TypeError(f"AsText needs the game's own action space, not {env.action_space}")
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._game = game
        self.observation_space = gym.spaces.Text(_LONGEST_PROMPT, charset=string.printable)
        self.action_space = gym.spaces.Text(_LONGEST_REPLY, min_length=0, charset=string.printable)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        _, info = self.env.reset(seed=seed, options=options)
        question = self._question()
        return question.prompt(), info | {"moves": tuple(question.moves())}

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, Info]:
        if not isinstance(action, str):
            raise TypeError(f"a reply must be text, such as '7H>8H', not {brief(action)}")
        question, refusals = self._question(), []
        try:
            _, number = question.move_in(action)
        except ValueError as error:
            if self._game.in_play.options.illegal == "raise":
                raise ValueError(f"the reply is refused: {error}") from None
            # So that a step limit, and any other wrapper beneath, counts the step.
            number, refusals = int(question.mask.argmin()), [str(error)]
        _, reward, terminated, truncated, info = self.env.step(number)
        question = self._question()
        if terminated:
            end = "You have won." if info["is_success"] else "The game is stuck, and lost."
            return question.described(end), reward, terminated, truncated, info | {"moves": ()}
        info = info | {"moves": tuple(question.moves())}
        return question.prompt(refusals), reward, terminated, truncated, info

    def _question(self) -> Question:
        mask = self._game.action_masks()
        return Question(
            self._game.rules, self._game.mode, self._game.in_play.observations()[0], mask
        )
