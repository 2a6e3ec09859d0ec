"""The positions that the network trains on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv_agents.runs.checkpoints import Checkpoint

_SMALLEST_WINDOW = 20_000


class Examples(NamedTuple):
    positions: NDArray[Any]
    """As `Simulator.pack` gives them."""
    policies: NDArray[Any]
    """All zeros where `greedy` was to move."""
    values: NDArray[Any]
    """From the mover's seat on. NaN for a seat that `greedy` played. Any margin follows, and then any `Targets`."""


class ReplayBuffer:
    """A ring of fixed size. Draws come from the latest third of all that was ever added, as far as it holds that."""

    def __init__(self, capacity: int, like: Examples) -> None:
        """`like` gives the shape and type of each column."""
        self._capacity = capacity
        self.added = 0
        self._rows = Examples(*(np.empty((capacity, *column.shape[1:]), column.dtype) for column in like))

    def __len__(self) -> int:
        return min(self.added, self._capacity, max(self.added // 3, _SMALLEST_WINDOW))

    def add(self, examples: Examples) -> None:
        slots = (self.added + np.arange(len(examples.values))) % self._capacity
        for stored, new in zip(self._rows, examples, strict=True):
            stored[slots] = new
        self.added += len(slots)

    def _at(self, ages: NDArray[np.int64]) -> Examples:
        slots = (self.added - 1 - ages) % self._capacity
        return Examples(*(stored.take(slots, axis=0) for stored in self._rows))

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        return self._at(rng.integers(len(self), size=count))

    def checkpoint(self) -> Checkpoint:
        """Only what can still be drawn: the window's start never moves back."""
        return {"added": self.added, "rows": list(self._at(np.arange(len(self))[::-1]))}

    def restore(self, checkpoint: Checkpoint) -> None:
        examples = Examples(*checkpoint["rows"])
        self.added = checkpoint["added"] - len(examples.values)
        self.add(examples)
