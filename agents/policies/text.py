"""Any function from prompts to replies, such as a language model, as an agent."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from trigon_agents.answers import FORFEIT
from trigon_agents.protocol import Agent, checked_masks
from trigon_env.checks import brief, counted, one_of
from trigon_env.engine.state import Array
from trigon_env.envs.options import MODES
from trigon_env.rules import Rules, get_rules
from trigon_env.text.wrapper import Question

Reply = Callable[[list[str]], Iterable[str]]

_ATTEMPTS = 3


def from_text(reply: Reply, game: str | Rules = "trigon", mode: str = "useful") -> Agent:
    """`reply` takes a list of prompts, as `AsText` shows them, and returns a text for each.

    A reply with no legal move is told why and asked again, twice at most. Then the game is lost.
    """
    if not callable(reply):
        raise TypeError(f"reply must be a function from prompts to replies, not {brief(reply)}")
    return TextAgent(reply, get_rules(game), one_of("mode", mode, MODES))


class TextAgent:
    may_forfeit = True

    def __init__(self, reply: Reply, rules: Rules, mode: str) -> None:
        self.mode, self.made_for, self._reply = mode, rules, reply
        self._exchanges: list[dict[str, Any]] = []

    def act(self, observations: Array, masks: Array) -> Array:
        """FORFEIT stands for a game in which every attempt was refused."""
        allowed = checked_masks(observations, masks, self.made_for)
        questions = [
            Question(self.made_for, self.mode, observation, mask)
            for observation, mask in zip(observations, allowed, strict=True)
        ]
        actions, self._exchanges = np.full(len(questions), FORFEIT), []
        refusals: list[list[str]] = [[] for _ in questions]
        for attempt in range(1, _ATTEMPTS + 1):
            rows = np.flatnonzero(actions == FORFEIT).tolist()
            prompts = [questions[row].prompt(refusals[row]) for row in rows]
            for row, prompt, reply in zip(rows, prompts, self._replies(prompts), strict=True):
                move = refused = None
                try:
                    move, actions[row] = questions[row].move_in(reply)
                except ValueError as error:
                    refusals[row].append(refused := str(error))
                said = {"prompt": prompt, "reply": reply, "move": move, "refused": refused}
                self._exchanges.append({"row": row, "attempt": attempt, **said})
        return actions

    def take_exchanges(self) -> list[dict[str, Any]]:
        """Those of the last `act`, for a transcript."""
        taken, self._exchanges = self._exchanges, []
        return taken

    def _replies(self, prompts: list[str]) -> list[str]:
        if not prompts:
            return []
        answer = self._reply(prompts.copy())
        if isinstance(answer, str | Mapping) or not isinstance(answer, Iterable):
            raise TypeError(f"reply must return a list, with one text a prompt: {brief(answer)}")
        replies = list(answer)
        if len(replies) != len(prompts):
            raise ValueError(
                f"reply returned {counted(len(replies), 'text')} "
                f"for {counted(len(prompts), 'prompt')}"
            )
        for reply in replies:
            if not isinstance(reply, str):
                raise TypeError(f"each reply must be text, not {brief(reply)}")
        return replies
