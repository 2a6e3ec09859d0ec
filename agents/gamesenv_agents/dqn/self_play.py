"""Q-learning where one network moves for both seats, so a value changes its sign when the mover changes.

It learns from the latest steps of all games, by Q(lambda) targets, with no target network (Gallici et al., 2024).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictReplayBuffer

from gamesenv.core.rows import Floats, Ints, Mask
from gamesenv_agents.augmentation import SymmetryAugmenter

Examples = tuple[dict[str, torch.Tensor], torch.Tensor, torch.Tensor]
"""Observations, actions, and the values that those should have."""
ROLLOUT = 16
"""Steps of each game between two rounds of updates."""
OTHER_SEAT_MOVES = 2.0
"""In the buffer's `dones`, beside 1 for the end and 0 for the same seat. So `1 - dones` is the next value's sign."""
_TEMPERATURE = 0.05
_LAMBDA = 0.85
_CLEARLY_WORSE = 0.1


def explore(q_values: NDArray[np.float32], masks: Mask, rate: float, rng: np.random.Generator) -> Ints:
    """A random move with the chance `rate`, and else one from a softmax, which varies the games at little cost."""
    is_random = rng.random((len(q_values), 1)) < rate
    scores = np.where(is_random, 0, q_values / _TEMPERATURE) + rng.gumbel(size=q_values.shape)
    return np.asarray(np.where(masks > 0, scores, -np.inf).argmax(axis=1))


class Rollout(NamedTuple):
    """The latest steps, step by step and then game by game."""

    observations: dict[str, torch.Tensor]
    actions: torch.Tensor
    rewards: Floats
    signs: Floats

    @classmethod
    def latest(cls, buffer: DictReplayBuffer, steps: int) -> "Rollout":
        slots = np.arange(buffer.pos - steps, buffer.pos) % buffer.buffer_size
        observations = {
            key: buffer.to_torch(column[slots], copy=False).flatten(0, 1) for key, column in buffer.observations.items()
        }
        actions = buffer.to_torch(buffer.actions[slots].reshape(-1, 1))
        return cls(observations, actions, buffer.rewards[slots], 1 - buffer.dones[slots])

    def targets(self, q_values: NDArray[np.float32], gamma: float) -> torch.Tensor:
        """Shape (steps * games, 1), from Q-values of shape (steps + 1, games, actions).

        A return is not followed through a move that was clearly worse than the best.
        """
        best = q_values.max(axis=2)
        actions = self.actions.view(*self.rewards.shape, 1).cpu().numpy()
        taken = np.take_along_axis(q_values[:-1], actions, axis=2)[..., 0]
        traces = np.where(taken > best[:-1] - _CLEARLY_WORSE, _LAMBDA, 0)
        targets = np.empty_like(taken)
        following = best[-1]
        for step in reversed(range(len(targets))):
            targets[step] = self.rewards[step] + gamma * self.signs[step] * following
            following = best[step] + traces[step] * (targets[step] - taken[step])
        return torch.from_numpy(targets).view(-1, 1).to(self.actions.device)

    def examples(
        self, targets: torch.Tensor, size: int, augmenter: SymmetryAugmenter | None, rng: np.random.Generator
    ) -> Iterator[Examples]:
        """Each step once, in shuffled batches."""
        for part in torch.split(torch.from_numpy(rng.permutation(len(targets))), size):
            observations = {key: column[part] for key, column in self.observations.items()}
            actions = self.actions[part]
            if augmenter:
                observations = augmenter.dict_observations(observations)
                actions = augmenter.actions(actions)
            yield observations, actions, targets[part]
