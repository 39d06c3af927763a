"""One game's prompts and replies, for `AsText` and `from_text` alike."""

from typing import NamedTuple

from trigon_env.text.prompts import Question

MOST_REFUSALS = 3  # Running. The game is then lost.

Message = dict[str, str]


class Heard(NamedTuple):
    """Either a move and its action, or why the reply is refused."""

    move: str | None = None
    action: int | None = None
    refused: str | None = None


class Dialogue:
    """In a `chat` only the first prompt has the rules. Otherwise each prompt stands alone."""

    def __init__(self, chat: bool) -> None:
        self._chat = chat
        self._said: list[tuple[str, str]] = []
        self._refusals: list[str] = []

    @property
    def is_forfeit(self) -> bool:
        return len(self._refusals) >= MOST_REFUSALS

    def messages(self) -> list[Message]:
        """A fresh copy of the chat so far; outside one, of the last prompt and its reply."""
        return [{"role": role, "content": content} for role, content in self._said]

    def ask(self, question: Question) -> str:
        return self._say(question.prompt(question.moves(), self._refusals, with_rules=self._is_new))

    def end(self, question: Question, outcome: str) -> str:
        return self._say(question.described(outcome, with_rules=self._is_new))

    def hear(self, question: Question, reply: str | None) -> Heard:
        try:
            heard = Heard(*question.move_in(reply))
        except ValueError as error:
            heard = Heard(refused=str(error))
        self._refusals = [*self._refusals, heard.refused] if heard.refused else []
        self._said.append(("assistant", reply or ""))
        return heard

    @property
    def _is_new(self) -> bool:
        return not (self._chat and any(role == "assistant" for role, _ in self._said))

    def _say(self, prompt: str) -> str:
        if self._is_new:
            self._said.clear()
        elif self._said[-1][0] == "user":  # It got no reply, and chats must take turns.
            self._said.pop()
        self._said.append(("user", prompt))
        return prompt
