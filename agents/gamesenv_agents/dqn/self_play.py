"""Q-learning in which one network moves for both seats, so a value changes its sign when the mover changes.

It learns from the latest steps of all games, with Q(lambda) targets and no target network (Gallici et al., 2024).
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from gamesenv.core.simulator.rows import Floats, Ints, Mask
from gamesenv_agents.common.augmentation import SymmetryAugmenter

Examples = tuple[dict[str, torch.Tensor], torch.Tensor, torch.Tensor]
"""A training batch: Dict observations, actions of shape (batch, 1), and target Q-values of the same shape."""
ROLLOUT = 16
"""The number of steps that each game takes between two rounds of updates."""
_TEMPERATURE = 0.05
"""The softmax temperature of exploration, in units of return."""
_LAMBDA = 0.85
"""The trace decay of Q(lambda)."""
_CLEARLY_WORSE = 0.1
"""The trace is cut at a move whose Q-value is at least this far below the best one."""


def explore(q_values: NDArray[np.float32], masks: Mask, rate: float, rng: np.random.Generator) -> Ints:
    """Return a legal action for each game: a uniform one with probability `rate`, and else one from a softmax.

    The softmax over the Q-values varies the games at little cost in strength. `q_values` and `masks` have the shape
    (games, actions).
    """
    is_random = rng.random((len(q_values), 1)) < rate
    scores = np.where(is_random, 0, q_values / _TEMPERATURE) + rng.gumbel(size=q_values.shape)
    return np.asarray(np.where(masks > 0, scores, -np.inf).argmax(axis=1))


class Step(NamedTuple):
    """One move in each game. The first axis of every array is the game."""

    observation: dict[str, NDArray[Any]]
    q_values: NDArray[np.float32]
    actions: Ints
    movers: NDArray[np.float32]
    """The seat that moved, as +1 for the first seat and -1 for the second."""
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
        """Stack consecutive steps into a rollout whose tensors are on `device`."""
        observations = {
            key: torch.as_tensor(np.concatenate([step.observation[key] for step in steps]), device=device)
            for key in steps[0].observation
        }
        actions = torch.as_tensor(np.concatenate([step.actions for step in steps])[:, None], device=device)
        rewards = np.array([step.movers * step.rewards for step in steps])
        return cls(observations, actions, rewards, np.array([step.signs for step in steps]))

    def targets(self, q_values: NDArray[np.float32], gamma: float) -> torch.Tensor:
        """Return the Q(lambda) target of each step from its mover's point of view, shape (steps * games, 1).

        `q_values` has the shape (steps + 1, games, actions), and includes the positions after the last step. As in
        Watkins's Q(lambda), the trace is cut at a move that was clearly worse than the best.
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
        """Yield each step once, in shuffled batches of up to `size`. An augmenter applies symmetries to them."""
        for part in torch.split(torch.from_numpy(rng.permutation(len(targets))), size):
            observations = {key: column[part] for key, column in self.observations.items()}
            actions = self.actions[part]
            if augmenter:
                observations = augmenter.dict_observations(observations)
                actions = augmenter.actions(actions)
            yield observations, actions, targets[part]
