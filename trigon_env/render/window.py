"""A window that shows one picture after another."""

import itertools
import os

from gymnasium.error import DependencyNotInstalled
from PIL import Image

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# SDL would otherwise turn SIGTERM into an event, and the process would live on.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
try:
    import pygame
except ModuleNotFoundError:
    raise DependencyNotInstalled(
        "render_mode 'human' needs pygame-ce: install trigon-env with its 'window' extra"
    ) from None

_numbers = itertools.count(1)
# Freeing one of these would close whichever newer window has been given its address.
_dead_windows: list[pygame.Window] = []


class Window:
    """Opens itself again after other code has quit pygame, which closes every window."""

    def __init__(self, game: str) -> None:
        number = next(_numbers)
        self._title = game if number == 1 else f"{game} ({number})"
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()

    def show(self, picture: Image.Image, frames_per_second: int) -> None:
        self._drop_if_dead()
        if self._window is None:
            pygame.display.init()
            self._window = pygame.Window(self._title, picture.size)
        window: pygame.Window = self._window
        # The queue is the whole program's, so every other event stays in it.
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if getattr(event, "window", None) is window:
                window.hide()
            else:
                pygame.event.post(event)
        frame = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
        window.get_surface().blit(frame, (0, 0))
        window.flip()
        self._clock.tick(frames_per_second)

    def close(self) -> None:
        self._drop_if_dead()
        if self._window is not None:
            self._window.destroy()
            self._window = None

    def _drop_if_dead(self) -> None:
        """A dead window has no title, or that of the window now at its address."""
        if self._window is not None and self._window.title != self._title:
            _dead_windows.append(self._window)
            self._window = None
