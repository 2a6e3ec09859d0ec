"""Data augmentation: rotate and mirror the positions of a training batch by the game's symmetries."""

from functools import lru_cache

import numpy as np
import torch

from gamesenv import Game
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.game.trials import checked_symmetries


def usable_symmetries(game: Game) -> dict[int, Symmetry]:
    """Return the symmetries that leave the start unchanged, by their index in `game.symmetries`.

    The others would give positions that no game reaches.
    """
    start = game.new(seed=0)
    symmetries = checked_symmetries(game.public)
    return {index: symmetry for index, symmetry in enumerate(symmetries) if start.transformed(index) == start}


class SymmetryAugmenter:
    """Applies symmetries to a batch. Its rows are a random sample already, so row i simply gets symmetry i mod n."""

    def __init__(self, game: Game, device: torch.device) -> None:
        kept = usable_symmetries(game).values()
        self._observation_orders = torch.as_tensor(np.array([each.observation for each in kept]), device=device)
        self._action_orders = torch.as_tensor(np.array([each.actions for each in kept]), device=device)
        self._action_images = self._action_orders.argsort(dim=1)

    @staticmethod
    @lru_cache(maxsize=8)
    def _in_turn(table: torch.Tensor, rows: int) -> torch.Tensor:
        """Return `rows` rows that cycle through those of `table`."""
        return table[torch.arange(rows, device=table.device) % len(table)]

    def observations(self, observations: torch.Tensor) -> torch.Tensor:
        """Return the transformed observations, in the shape that they were given in."""
        orders = self._in_turn(self._observation_orders, len(observations))
        return observations.flatten(1).gather(1, orders).view_as(observations)

    def by_action(self, values: torch.Tensor) -> torch.Tensor:
        """Return transformed masks or policies, of shape (rows, actions)."""
        return self.permuted(values, self._action_orders)

    def permuted(self, values: torch.Tensor, orders: torch.Tensor) -> torch.Tensor:
        """Return `values` with each row's columns permuted. `orders` holds a permutation for each symmetry."""
        return values.gather(1, self._in_turn(orders, len(values)))

    def actions(self, actions: torch.Tensor) -> torch.Tensor:
        """Return transformed action numbers, of shape (rows, 1)."""
        return self._in_turn(self._action_images, len(actions)).gather(1, actions.long())

    def dict_observations(self, observations: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """Return a batch of Dict observations, with both the observation and the mask transformed."""
        return {
            "observation": self.observations(observations["observation"]),
            "action_mask": self.by_action(observations["action_mask"]),
        }
