"""The environments' render modes. The drawing libraries are imported only when the first frame is requested."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import unknown_name
from gamesenv.core.game import State

MODES = ("ansi", "rgb_array", "human")
FPS = 2
Frame = NDArray[np.uint8]


def picture(state: State) -> Frame:
    """Return a picture of a position as a uint8 RGB array of shape (height, width, 3)."""
    from gamesenv.core.drawing.painter import paint

    return paint(state.game.picture(state))


def _pygame() -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError as error:
        raise ImportError(
            "render_mode='human' needs pygame-ce, the 'human' extra: pip install \".[human]\" in a clone."
        ) from error
    return pygame


class Renderer:
    """A renderer for one render mode. In "human" mode it also manages the pygame window."""

    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in MODES:
            raise unknown_name("render mode", mode, MODES)
        self.mode = mode
        self._clock: Any = None

    def render(self, state: State, fps: float) -> str | Frame | None:
        """Return text in "ansi" mode and an RGB array in "rgb_array" mode, and otherwise None.

        In "human" mode, draw the position in the window, at no more than `fps` frames a second.
        """
        if self.mode == "ansi":
            return str(state)
        if self.mode == "rgb_array":
            return picture(state)
        if self.mode == "human":
            self._show(state, fps)
        return None

    def _show(self, state: State, fps: float) -> None:
        pygame = _pygame()
        surface = pygame.surfarray.make_surface(picture(state).swapaxes(0, 1))
        # All environments of a process share pygame's one window, and any of them may have closed it.
        pygame.display.init()
        window = pygame.display.get_surface()
        if window is None or window.get_size() != surface.get_size():
            window = pygame.display.set_mode(surface.get_size())
        pygame.display.set_caption(state.game.name)
        self._clock = self._clock or pygame.time.Clock()
        self._clock.tick(fps)
        window.blit(surface, (0, 0))
        pygame.event.pump()
        pygame.display.flip()

    def close(self) -> None:
        if self._clock is not None:
            self._clock = None
            _pygame().display.quit()

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode,)
