"""A window that shows one picture after another."""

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


class Window:
    def __init__(self, title: str, size: tuple[int, int], frames_per_second: int) -> None:
        pygame.display.init()
        self._window = pygame.Window(title, size)
        self._clock, self._frames_per_second = pygame.time.Clock(), frames_per_second

    def show(self, picture: Image.Image) -> None:
        # All windows share one queue, so an event may be for another environment's.
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is not None:
                event.window.hide()
        frame = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
        self._window.get_surface().blit(frame, (0, 0))
        self._window.flip()
        self._clock.tick(self._frames_per_second)

    def close(self) -> None:
        self._window.destroy()
