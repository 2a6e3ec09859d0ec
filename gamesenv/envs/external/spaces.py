"""`Layout`, which reads observations and action masks in an external environment's own format."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gamesenv.core.errors import GamesenvError
from gamesenv.core.simulator.rows import Mask, Observation


class Layout(NamedTuple):
    """The observation space and the number of actions that all seats of an external environment share."""

    board: Any
    """The space of the observation without its mask."""
    actions: int

    @classmethod
    def of(cls, seat_spaces: Sequence[tuple[Any, Any]]) -> "Layout":
        """Return the layout for a list of each seat's (observation space, action space).

        Raises:
            GamesenvError: If a space is not supported, or if the seats' spaces differ in size.
        """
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
        """The shape of an observation as an array. A Discrete observation becomes a one-hot vector."""
        return tuple(self.board.shape) or (spaces.flatdim(self.board),)

    @property
    def bounds(self) -> tuple[float, float]:
        """A lower and an upper bound on every entry of an observation."""
        if isinstance(self.board, spaces.MultiDiscrete):
            return float(self.board.start.min()), float((self.board.start + self.board.nvec).max())
        return float(np.min(getattr(self.board, "low", 0))), float(np.max(getattr(self.board, "high", 1)))

    def read_board(self, observation: Any) -> Observation:
        """Convert one of the environment's observations to a float32 array of `shape`, without its mask."""
        board = observation["observation"] if isinstance(observation, dict) else observation
        if isinstance(self.board, spaces.Discrete):
            board = spaces.flatten(self.board, board)
        return np.array(board, np.float32).reshape(self.shape)

    def read_mask(self, observation: Any, info: dict[str, Any]) -> Mask:
        """Return the action mask from the observation or else from the info, with 1 for each legal action.

        Raises:
            GamesenvError: If the mask is missing, has the wrong shape or allows no action.
        """
        mask: Any = (observation if isinstance(observation, dict) else {}).get("action_mask", info.get("action_mask"))
        if np.shape(mask) != (self.actions,) or not np.any(mask):
            raise GamesenvError(
                "An environment needs an 'action_mask' with a legal action, in the observation or the info."
            )
        return (np.asarray(mask) > 0).astype(np.int8)
