"""Where an external environment keeps its board and its mask."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gamesenv.core.errors import GamesenvError
from gamesenv.core.simulator.rows import Mask, Observation


class Layout(NamedTuple):
    board: Any
    """The space of the observation without its mask."""
    actions: int

    @classmethod
    def of(cls, seat_spaces: Sequence[tuple[Any, Any]]) -> "Layout":
        """From each seat's spaces of observations and of actions."""
        layouts = []
        for observations, actions in seat_spaces:
            board = observations.spaces.get("observation") if isinstance(observations, spaces.Dict) else observations
            readable = isinstance(board, spaces.Discrete) or getattr(board, "shape", None)
            if not readable or not isinstance(actions, spaces.Discrete) or actions.start:
                raise GamesenvError(
                    "An environment needs array or Discrete observations and Discrete actions, "
                    f"got {observations} and {actions}."
                )
            layouts.append(cls(board, int(actions.n)))
        sizes = {(layout.shape, layout.actions) for layout in layouts}
        if len(sizes) != 1:
            raise GamesenvError(f"An environment needs the same spaces for every agent, got {sorted(sizes)}.")
        return layouts[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """A Discrete observation is one-hot."""
        return tuple(self.board.shape) or (spaces.flatdim(self.board),)

    @property
    def bounds(self) -> tuple[float, float]:
        if isinstance(self.board, spaces.MultiDiscrete):
            return float(self.board.start.min()), float((self.board.start + self.board.nvec).max())
        return float(np.min(getattr(self.board, "low", 0))), float(np.max(getattr(self.board, "high", 1)))

    def read_board(self, observation: Any) -> Observation:
        board = observation["observation"] if isinstance(observation, dict) else observation
        if isinstance(self.board, spaces.Discrete):
            board = spaces.flatten(self.board, board)
        return np.array(board, np.float32).reshape(self.shape)

    def read_mask(self, observation: Any, info: dict[str, Any]) -> Mask:
        mask: Any = (observation if isinstance(observation, dict) else {}).get("action_mask", info.get("action_mask"))
        if np.shape(mask) != (self.actions,) or not np.any(mask):
            raise GamesenvError(
                "An environment needs an 'action_mask' with a legal action, in the observation or the info."
            )
        return (np.asarray(mask) > 0).astype(np.int8)
