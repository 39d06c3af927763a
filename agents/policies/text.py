"""Any function from prompts to replies, such as a language model, as an agent."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from trigon_agents.answers import FORFEIT
from trigon_agents.protocol import Agent, checked_masks
from trigon_agents.tasks import for_game
from trigon_env.checks import brief, counted, one_of, true_or_false
from trigon_env.engine.state import Array
from trigon_env.envs.options import MODES
from trigon_env.rules import Rules
from trigon_env.text.dialogue import MOST_REFUSALS, Dialogue
from trigon_env.text.prompts import Question

Reply = Callable[[list[Any]], Iterable[str | None]]


def from_text(
    reply: Reply, game: str | Rules = "trigon", mode: str | None = None, chat: bool = False
) -> Agent:
    """`reply` takes a list of prompts, as `AsText` shows them, and returns a text for each.

    `game` may be a task's id. The mode is by default the task's, or else "useful".
    With `chat`, each prompt is its game's list of {"role", "content"} so far. A reply with no
    legal move is told why and asked again, twice at most. Then the game is lost.
    """
    if not callable(reply):
        raise TypeError(f"reply must be a function from prompts to replies, not {brief(reply)}")
    return for_game(partial(TextAgent, reply, true_or_false("chat", chat)), game, mode)


class TextAgent:
    may_forfeit = True

    def __init__(self, reply: Reply, chat: bool, rules: Rules, mode: str | None) -> None:
        self.mode = one_of("mode", "useful" if mode is None else mode, MODES)
        self.made_for, self._reply, self._chat = rules, reply, chat
        self._dialogues: dict[int, Dialogue] = {}
        self._exchanges: list[dict[str, Any]] = []

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """FORFEIT stands for a game in which every attempt was refused.

        Without `games`, each row is a new game, as for any agent that keeps state.
        """
        self._exchanges = []
        allowed = checked_masks(observations, masks, self.made_for)
        questions = [
            Question(self.made_for, self.mode, observation, mask)
            for observation, mask in zip(observations, allowed, strict=True)
        ]
        dialogues = self._dialogues_of(games, len(questions))
        actions = np.full(len(questions), FORFEIT)
        for attempt in range(1, MOST_REFUSALS + 1):
            rows = np.flatnonzero(actions == FORFEIT).tolist()
            prompts = [dialogues[row].ask(questions[row]) for row in rows]
            # Noted before they are asked, so that a prompt that gets no reply is kept too.
            unanswered = dict.fromkeys(("reply", "move", "refused"))
            exchanges = [
                {"row": row, "attempt": attempt, "prompt": prompt, **unanswered}
                for row, prompt in zip(rows, prompts, strict=True)
            ]
            self._exchanges += exchanges
            asked = [dialogues[row].messages() for row in rows] if self._chat else prompts
            for reply, row, exchange in zip(self._replies(asked), rows, exchanges, strict=True):
                heard = dialogues[row].hear(questions[row], reply)
                exchange.update(reply=reply, move=heard.move, refused=heard.refused)
                actions[row] = FORFEIT if heard.action is None else heard.action
        return actions

    def take_exchanges(self) -> list[dict[str, Any]]:
        """Those of the last `act`, even if it raised, for a transcript."""
        taken, self._exchanges = self._exchanges, []
        return taken

    def _dialogues_of(self, games: Array | None, count: int) -> list[Dialogue]:
        """A game that has left the batch is forgotten."""
        if games is None or not self._chat:
            return [Dialogue(self._chat) for _ in range(count)]
        numbers = np.ravel(games).tolist()
        if len(numbers) != count or len(set(numbers)) != count:
            raise ValueError("games must give each row a number of its own")
        going = {game: one for game, one in self._dialogues.items() if not one.is_forfeit}
        self._dialogues = {game: going.get(game) or Dialogue(chat=True) for game in numbers}
        return list(self._dialogues.values())

    def _replies(self, prompts: list[Any]) -> Iterator[str | None]:
        """One at a time, so that those before a generator's fault are kept."""
        count = len(prompts)
        answer = self._reply(prompts) if prompts else []
        if isinstance(answer, str | Mapping) or not isinstance(answer, Iterable):
            raise TypeError(f"reply must return a list, with one text a prompt: {brief(answer)}")
        given = 0
        for given, reply in enumerate(answer, 1):
            if not isinstance(reply, str | None):
                raise TypeError(f"each reply must be text or None, not {brief(reply)}")
            if given <= count:
                yield reply
        if given != count:
            raise ValueError(
                f"reply returned {counted(given, 'text')} for {counted(count, 'prompt')}"
            )
