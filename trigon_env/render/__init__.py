"""Drawing a position from its observation, so that no picture can show an unseen card."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trigon_env.engine.state import Array
from trigon_env.render.board import board_of
from trigon_env.render.text import board_text
from trigon_env.rules import Rules

if TYPE_CHECKING:
    from trigon_env.render.window import Window


class Renderer:
    """One of Gymnasium's render modes. Each loads its graphics library on its first frame."""

    def __init__(self, rules: Rules, mode: str | None, frames_per_second: int) -> None:
        self._rules, self._mode, self._frames_per_second = rules, mode, frames_per_second
        self._window: Window | None = None

    def render(self, observation: Array, last_move: str | None) -> str | Array | None:
        board = board_of(self._rules, observation, last_move)
        if self._mode == "ansi":
            return board_text(board)

        from trigon_env.render.picture import board_picture

        picture = board_picture(board)
        if self._mode == "rgb_array":
            return np.array(picture)

        from trigon_env.render.window import Window

        if self._window is None:
            self._window = Window(self._rules.name, picture.size, self._frames_per_second)
        self._window.show(picture)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        # A window cannot be copied; the copy opens its own.
        return {**vars(self), "_window": None}
