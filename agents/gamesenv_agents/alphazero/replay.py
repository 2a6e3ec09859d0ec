"""The positions that the network trains on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_SMALLEST_WINDOW = 20_000


class Examples(NamedTuple):
    observations: NDArray[Any]
    masks: NDArray[np.int8]
    policies: NDArray[Any]
    values: NDArray[Any]
    """From the mover's seat on."""


class Replay:
    """A ring of fixed size. Draws come from the latest third of all that was ever added, as far as it holds that."""

    def __init__(self, capacity: int, observation_size: int, actions: int, seats: int) -> None:
        self._capacity, self.added = capacity, 0
        self._rows = Examples(
            np.empty((capacity, observation_size), np.float16),
            np.empty((capacity, actions), np.int8),
            np.empty((capacity, actions), np.float16),
            np.empty((capacity, seats), np.float32),
        )

    def __len__(self) -> int:
        return min(self.added, self._capacity, max(self.added // 3, _SMALLEST_WINDOW))

    def add(self, examples: Examples) -> None:
        slots = (self.added + np.arange(len(examples.masks))) % self._capacity
        for stored, new in zip(self._rows, examples, strict=True):
            stored[slots] = new
        self.added += len(slots)

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        slots = (self.added - 1 - rng.integers(len(self), size=count)) % self._capacity
        return Examples(*(stored[slots] for stored in self._rows))
