"""Drawing a position from its observation, so that no picture can show an unseen card."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trigon_env.checks import one_of
from trigon_env.engine.state import NO_MOVE, OBSERVATION_SIZE, Array
from trigon_env.notation import action_name
from trigon_env.render.board import ansi_text, board_of
from trigon_env.rules import Rules

if TYPE_CHECKING:
    from trigon_env.render.window import Window

RENDER_MODES = ("ansi", "rgb_array", "human")


class Renderer:
    """Gymnasium's render modes. Each loads its graphics library on its first frame."""

    def __init__(self) -> None:
        self._window: Window | None = None

    def render(
        self, rules: Rules, position: np.void, mode: str, frames_per_second: int
    ) -> str | Array | None:
        move = int(position["last_move"])
        last_move = None if move == NO_MOVE else action_name(rules, move)
        observation = np.frombuffer(position.tobytes(), np.uint8, OBSERVATION_SIZE)
        board = board_of(rules, observation, last_move)
        if one_of("render_mode", mode, RENDER_MODES) == "ansi":
            return ansi_text(board)

        from trigon_env.render.picture import board_picture

        picture = board_picture(board)
        if mode == "rgb_array":
            return np.array(picture)

        from trigon_env.render.window import Window

        if self._window is None:
            self._window = Window(rules.name)
        self._window.show(picture, frames_per_second)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        # A window cannot be copied; the copy opens its own.
        return {**vars(self), "_window": None}
