"""A position in words: its rules, its board and the moves on offer."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from trigon_env.engine.state import IDLE_PASSES, Array
from trigon_env.formats.boards import board_text
from trigon_env.notation import action_names, parse_action, shared_actions
from trigon_env.refusals import why_illegal
from trigon_env.render.board import board_of
from trigon_env.rules import Rules
from trigon_env.text.answers import read_move

_KEY = (
    "The talon has its next card first. The waste and the seven columns have their top card "
    "last, and : is an empty column. A move is CARD>CARD (onto that card), CARD>F (to its "
    "foundation), CARD>_ (to an empty column) or draw."
)
# It names no move, so that a model which repeats the prompt has given none.
_FORM = 'End your reply with a line of "Move:" and then one of the moves on offer.'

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
        """Those on offer, with their actions. Their order is the same with shared actions."""
        names = action_names(self.rules)
        is_own = len(self.mask) == len(names)
        actions = np.arange(len(names)) if is_own else shared_actions(self.rules)
        return {names[own]: int(actions[own]) for own in np.flatnonzero(self.mask[actions])}

    def prompt(
        self, moves: Iterable[str], refusals: Iterable[str] = (), *, with_rules: bool = True
    ) -> str:
        return self.described(
            *(f"Your reply was refused: {why}." for why in refusals),
            "Moves on offer: " + ", ".join(moves),
            f"Which do you play? {_FORM}",
            with_rules=with_rules,
        )

    def described(self, *last_lines: str, with_rules: bool = True) -> str:
        rules = f"{rules_text(self.rules, self.mode)}\n\n{_KEY}\n\n" if with_rules else ""
        return f"{rules}{board_text(self.observation, self.rules)}\n" + "\n".join(last_lines)

    def move_in(self, reply: str | None) -> tuple[str, int]:
        """The reply's move, and its action. Raises ValueError if that is none on offer."""
        if (move := read_move(reply)) is None:
            raise ValueError('it names no move, either alone or after "Move:"')
        if (action := self.moves().get(move)) is None:
            parse_action(self.rules, move)  # It refuses a move that these rules never have.
            board = board_of(self.rules, self.observation)
            reaches = self.mode in ("decisions", "useful")
            why = why_illegal(self.rules, board, move, names_stock_cards=reaches)
            raise ValueError(f"{move} is not legal: {why}")
        return move, action
