"""Turning and mirroring a batch, so that one game teaches all its images."""

import numpy as np
import torch

from gamesenv import Game


class SymmetryAugmenter:
    """Those that leave the start as it is: the others give positions that no game reaches.

    A batch is a random draw already, so its rows take the symmetries in turn.
    """

    def __init__(self, game: Game, device: torch.device) -> None:
        start = game.new(seed=0)
        kept = [symmetry for index, symmetry in enumerate(game.symmetries) if start.transformed(index) == start]
        self._boards = torch.as_tensor(np.array([symmetry.observation for symmetry in kept]), device=device)
        self._masks = torch.as_tensor(np.array([symmetry.actions for symmetry in kept]), device=device)
        self._actions = self._masks.argsort(dim=1)

    @staticmethod
    def _in_turn(table: torch.Tensor, rows: int) -> torch.Tensor:
        return table[torch.arange(rows, device=table.device) % len(table)]

    def observations(self, boards: torch.Tensor) -> torch.Tensor:
        return boards.flatten(1).gather(1, self._in_turn(self._boards, len(boards))).view_as(boards)

    def by_action(self, values: torch.Tensor) -> torch.Tensor:
        """For masks and policies, of shape (rows, actions)."""
        return values.gather(1, self._in_turn(self._masks, len(values)))

    def actions(self, actions: torch.Tensor) -> torch.Tensor:
        """For action numbers, of shape (rows, 1)."""
        return self._in_turn(self._actions, len(actions)).gather(1, actions.long())
