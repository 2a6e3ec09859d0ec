"""AlphaZero's replay buffer, and the training examples that it holds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv_agents.runs.checkpoints import Checkpoint

_SMALLEST_WINDOW = 20_000


class Examples(NamedTuple):
    """Training examples, with one row of each array for each position."""

    positions: NDArray[Any]
    """The positions, as `Simulator.pack` returns them."""
    policies: NDArray[Any]
    """The search's policies, of shape (n, actions). A row is all zeros where `greedy` was to move."""
    values: NDArray[Any]
    """The value targets, starting with the mover's seat, followed by any margin and any auxiliary targets.

    A seat that `greedy` played has NaN.
    """


class ReplayBuffer:
    """A ring buffer of examples, with a sampling window that grows as training goes on.

    The window is the latest third of all examples ever added, but at least 20,000, and at most the capacity.
    """

    def __init__(self, capacity: int, like: Examples) -> None:
        """Allocate room for `capacity` examples. `like` gives the shape and dtype of each array."""
        self._capacity = capacity
        self.added = 0
        self._rows = Examples(*(np.empty((capacity, *column.shape[1:]), column.dtype) for column in like))

    def __len__(self) -> int:
        """Return the number of examples in the sampling window."""
        return min(self.added, self._capacity, max(self.added // 3, _SMALLEST_WINDOW))

    def add(self, examples: Examples) -> None:
        """Add examples, overwriting the oldest once the buffer is full."""
        slots = (self.added + np.arange(len(examples.values))) % self._capacity
        for stored, new in zip(self._rows, examples, strict=True):
            stored[slots] = new
        self.added += len(slots)

    def _at(self, ages: NDArray[np.int64]) -> Examples:
        """Return the examples of these ages. The newest has the age 0."""
        slots = (self.added - 1 - ages) % self._capacity
        return Examples(*(stored.take(slots, axis=0) for stored in self._rows))

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        """Return `count` examples, drawn uniformly from the window with replacement."""
        return self._at(rng.integers(len(self), size=count))

    def checkpoint(self) -> Checkpoint:
        """Return the examples in the window. Older ones are left out, since the window's start never moves back."""
        return {"added": self.added, "rows": list(self._at(np.arange(len(self))[::-1]))}

    def restore(self, checkpoint: Checkpoint) -> None:
        """Refill the buffer from a `checkpoint`."""
        examples = Examples(*checkpoint["rows"])
        self.added = checkpoint["added"] - len(examples.values)
        self.add(examples)
