"""`AsText`: a game whose observations are prompts, and whose actions are replies."""

import string
from typing import Any, NoReturn, SupportsFloat

import gymnasium as gym
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector.utils import create_shared_memory

from trigon_env.checks import brief, true_or_false
from trigon_env.envs.single import Info, TrigonEnv
from trigon_env.text.dialogue import MOST_REFUSALS, Dialogue, Heard, Message
from trigon_env.text.prompts import Question

_LONGEST_PROMPT = 4096
_LONGEST_REPLY = 4096  # In the action space; `step` takes any.


class Prompts(gym.spaces.Text):
    """Gymnasium reads a plain `Text` from shared memory only once, before anything is in it."""


@create_shared_memory.register(Prompts)
def _refuse_shared_memory(space: Prompts, *_: Any, **__: Any) -> NoReturn:
    raise ValueError(
        "prompts cannot pass through Gymnasium's shared memory: give AsyncVectorEnv "
        "shared_memory=False, or make_vec vector_kwargs={'shared_memory': False}"
    )


class AsText(gym.Wrapper[str, Any, Any, Any], RecordConstructorArgs):
    """Makes the observation a prompt, and the action a reply, which `read_move` reads.

    A reply with no move on offer is a masked action, and the next prompt says why. Three running
    lose the game. With `chat`, only a game's first prompt has the rules.
    """

    def __init__(self, env: gym.Env[Any, Any], chat: bool = False) -> None:
        if not isinstance(env, gym.Env) or not isinstance(game := env.unwrapped, TrigonEnv):
            raise TypeError(f"AsText wraps one of trigon_env's single games, not {brief(env)}")
        if env.action_space != game.action_space:
            raise TypeError(f"AsText needs the game's own action space, not {env.action_space}")
        RecordConstructorArgs.__init__(self, chat=chat)
        gym.Wrapper.__init__(self, env)
        self._game, self._chat = game, true_or_false("chat", chat)
        self._dialogue = Dialogue(self._chat)
        self.observation_space = Prompts(_LONGEST_PROMPT, charset=string.printable)
        self.action_space = gym.spaces.Text(_LONGEST_REPLY, min_length=0, charset=string.printable)

    @property
    def messages(self) -> list[Message]:
        """For a chat model: the game so far, or without `chat` the last prompt alone."""
        return self._dialogue.messages()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        _, info = self.env.reset(seed=seed, options=options)
        self._dialogue, question = Dialogue(self._chat), self._question()
        return self._dialogue.ask(question), info | _text_info(Heard(), question)

    def step(self, action: str | None) -> tuple[str, SupportsFloat, bool, bool, Info]:
        if self._dialogue.is_forfeit:
            raise ResetNeeded("the game is over: call reset before step")
        question = self._question()
        if self._game.in_play.options.illegal == "raise":
            try:
                question.move_in(action)
            except ValueError as error:
                raise ValueError(f"the reply is refused: {error}") from None
        heard = self._dialogue.hear(question, action)
        # A refusal is a step too, so that a step limit and any other wrapper beneath counts it.
        number = int(question.mask.argmin()) if heard.action is None else heard.action
        _, reward, terminated, truncated, info = self.env.step(number)
        question = self._question()
        if self._dialogue.is_forfeit:
            outcome = f"After {MOST_REFUSALS} refused replies running, the game is lost."
        elif terminated:
            outcome = "You have won." if info["is_success"] else "The game is stuck, and lost."
        else:
            prompt = self._dialogue.ask(question)
            return prompt, reward, False, truncated, info | _text_info(heard, question)
        prompt = self._dialogue.end(question, outcome)
        return prompt, reward, True, truncated, info | _text_info(heard, None)

    def _question(self) -> Question:
        mask = self._game.action_masks()
        return Question(
            self._game.rules, self._game.mode, self._game.in_play.observations()[0], mask
        )


def _text_info(heard: Heard, question: Question | None) -> Info:
    moves = tuple(question.moves()) if question else ()
    return {"moves": moves, "move": heard.move, "refused": heard.refused}
