"""Rotating and mirroring a training batch, so that one position teaches all its images."""

from functools import lru_cache

import numpy as np
import torch

from gamesenv import Game
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.game.trials import checked_symmetries


def usable_symmetries(game: Game) -> dict[int, Symmetry]:
    """By index, those that leave the starting position as it is. The others give positions that no game reaches."""
    start = game.new(seed=0)
    symmetries = checked_symmetries(game.public)
    return {index: symmetry for index, symmetry in enumerate(symmetries) if start.transformed(index) == start}


class SymmetryAugmenter:
    """A batch is a random sample already, so its rows simply take the `usable_symmetries` in turn."""

    def __init__(self, game: Game, device: torch.device) -> None:
        kept = usable_symmetries(game).values()
        self._observation_orders = torch.as_tensor(np.array([each.observation for each in kept]), device=device)
        self._action_orders = torch.as_tensor(np.array([each.actions for each in kept]), device=device)
        self._action_images = self._action_orders.argsort(dim=1)

    @staticmethod
    @lru_cache(maxsize=8)
    def _in_turn(table: torch.Tensor, rows: int) -> torch.Tensor:
        return table[torch.arange(rows, device=table.device) % len(table)]

    def observations(self, observations: torch.Tensor) -> torch.Tensor:
        orders = self._in_turn(self._observation_orders, len(observations))
        return observations.flatten(1).gather(1, orders).view_as(observations)

    def by_action(self, values: torch.Tensor) -> torch.Tensor:
        """For masks and policies, of shape (rows, actions)."""
        return self.permuted(values, self._action_orders)

    def permuted(self, values: torch.Tensor, orders: torch.Tensor) -> torch.Tensor:
        """`orders` has a permutation of the columns for each symmetry."""
        return values.gather(1, self._in_turn(orders, len(values)))

    def actions(self, actions: torch.Tensor) -> torch.Tensor:
        """For action numbers, of shape (rows, 1)."""
        return self._in_turn(self._action_images, len(actions)).gather(1, actions.long())

    def dict_observations(self, observations: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {
            "observation": self.observations(observations["observation"]),
            "action_mask": self.by_action(observations["action_mask"]),
        }
