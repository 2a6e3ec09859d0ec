"""Q-learning where one network moves for both seats, so a value changes its sign when the mover changes.

It learns from the latest steps of all games, by Q(lambda) targets, with no target network (Gallici et al., 2024).
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from gamesenv.core.simulator.rows import Floats, Ints, Mask
from gamesenv_agents.common.augmentation import SymmetryAugmenter

Examples = tuple[dict[str, torch.Tensor], torch.Tensor, torch.Tensor]
"""Observations, actions, and the values that those should have."""
ROLLOUT = 16
"""Steps of each game between two rounds of updates."""
_TEMPERATURE = 0.05
_LAMBDA = 0.85
_CLEARLY_WORSE = 0.1


def explore(q_values: NDArray[np.float32], masks: Mask, rate: float, rng: np.random.Generator) -> Ints:
    """A random move with the chance `rate`, and else one from a softmax, which varies the games at little cost."""
    is_random = rng.random((len(q_values), 1)) < rate
    scores = np.where(is_random, 0, q_values / _TEMPERATURE) + rng.gumbel(size=q_values.shape)
    return np.asarray(np.where(masks > 0, scores, -np.inf).argmax(axis=1))


class Step(NamedTuple):
    """One move in each game. The first axis of every array is the game."""

    observation: dict[str, NDArray[Any]]
    q_values: NDArray[np.float32]
    actions: Ints
    movers: NDArray[np.float32]
    """+1 where the first seat moved, and -1 where the second did."""
    rewards: NDArray[np.float32]
    """The first seat's rewards."""
    signs: NDArray[np.float32]
    """The sign of the next position's value: +1 if the same seat moves again, -1 if the other does, 0 at the end."""


class Rollout(NamedTuple):
    """Consecutive steps of all games.

    `rewards` (the mover's) and `signs` have the shape (steps, games). The tensors have steps * games rows.
    """

    observations: dict[str, torch.Tensor]
    actions: torch.Tensor
    rewards: Floats
    signs: Floats

    @classmethod
    def of(cls, steps: Sequence[Step], device: torch.device) -> "Rollout":
        observations = {
            key: torch.as_tensor(np.concatenate([step.observation[key] for step in steps]), device=device)
            for key in steps[0].observation
        }
        actions = torch.as_tensor(np.concatenate([step.actions for step in steps])[:, None], device=device)
        rewards = np.array([step.movers * step.rewards for step in steps])
        return cls(observations, actions, rewards, np.array([step.signs for step in steps]))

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
