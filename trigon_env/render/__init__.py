"""Drawing a position from its observation."""

from typing import Any

from trigon_env.engine.state import Array
from trigon_env.games import Rules


class Renderer:
    def __init__(self, rules: Rules, mode: str | None, frames_per_second: int) -> None:
        self._rules, self._mode = rules, mode

    def render(self, observation: Array, last_move: str | None) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        pass
