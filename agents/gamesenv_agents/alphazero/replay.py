"""AlphaZero's replay buffer. Its memory grows with the examples in its sampling window, and not with its capacity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Ints
from gamesenv_agents.alphazero.examples import Examples, Policies
from gamesenv_agents.runs.checkpoints import Checkpoint

_SMALLEST_WINDOW = 4_000
"""A small window soon forgets the games of the untrained network."""
_SMALLEST_WINDOW_IN_PYTHON = 20_000
"""Rules in Python yield few positions, so each is kept for longer."""
_ROOM = 1.25
"""The size of a `_Queue`'s new array, relative to the rows that it must hold."""


class _Queue:
    """The latest rows of a growing sequence, in one array. A row is addressed by its number in the whole sequence."""

    def __init__(self, like: NDArray[Any], end: int = 0) -> None:
        self.end = end
        """The number of the next row to be appended."""
        self._first = end
        self._array = np.empty((0, *like.shape[1:]), like.dtype)

    def append(self, rows: NDArray[Any], keep_from: int) -> None:
        """Append rows. Those before number `keep_from` may be dropped, and rows are padded with zeros to the widest."""
        shape = tuple(map(max, rows.shape[1:], self._array.shape[1:]))
        if self.end - self._first + len(rows) > len(self._array) or shape != self._array.shape[1:]:
            kept = self.since(min(keep_from, self.end))
            self._first = self.end - len(kept)
            self._array = np.zeros((int(_ROOM * (len(kept) + len(rows))), *shape), self._array.dtype)
            self._array[tuple(map(slice, kept.shape))] = kept
        self._array[self.end - self._first :][tuple(map(slice, rows.shape))] = rows
        self.end += len(rows)

    def since(self, number: int) -> NDArray[Any]:
        """Return a view of the rows from `number` on. Later appends never change it."""
        return self._array[number - self._first : self.end - self._first]

    def take(self, numbers: Ints) -> NDArray[Any]:
        return self._array.take(numbers - self._first, axis=0)


class ReplayBuffer:
    """The latest examples, with a sampling window that grows as training goes on.

    The window is the latest fifth of all examples ever added, but at least a few thousand, and at most the capacity.
    Its start never moves back, so older examples are dropped.
    """

    def __init__(self, capacity: int, like: Examples, added: int = 0, is_slow: bool = False) -> None:
        """Make an empty buffer for arrays of the types in `like`. Its first example gets the number `added`."""
        self._smallest = _SMALLEST_WINDOW_IN_PYTHON if is_slow else _SMALLEST_WINDOW
        self._capacity = capacity
        self._oldest = added
        self._positions = _Queue(like.positions, added)
        self._values = _Queue(like.values, added)
        self._counts = _Queue(like.policies.counts, added)
        self._starts = _Queue(np.empty(0, np.int64), added)
        """The number, in `_probabilities`, of each example's first probability."""
        self._probabilities = _Queue(like.policies.probabilities)

    @property
    def added(self) -> int:
        """The number of examples that were ever added."""
        return self._values.end

    def __len__(self) -> int:
        """Return the number of examples in the sampling window."""
        return self.added - self._oldest

    def add(self, examples: Examples) -> None:
        """Add examples, and move the window forward."""
        counts, probabilities = examples.policies
        added = self.added + len(counts)
        self._oldest = max(self._oldest, added - min(self._capacity, max(added // 5, self._smallest)))
        self._positions.append(examples.positions, self._oldest)
        self._values.append(examples.values, self._oldest)
        self._counts.append(counts, self._oldest)
        self._starts.append(self._probabilities.end + counts.cumsum(dtype=np.int64) - counts, self._oldest)
        self._probabilities.append(probabilities, self._first_probability())

    def _first_probability(self) -> int:
        return int(self._starts.since(self._oldest)[0]) if len(self) else self._probabilities.end

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """Return the numbers of `count` examples, drawn uniformly from the window with replacement."""
        return rng.integers(self._oldest, self.added, size=count)

    def take(self, numbers: Ints) -> Examples:
        """Return the examples with these numbers, which must be in the window."""
        counts = self._counts.take(numbers)
        shifts = (self._starts.take(numbers) - counts.cumsum() + counts).repeat(counts)
        policies = Policies(counts, self._probabilities.take(shifts + np.arange(len(shifts))))
        return Examples(self._positions.take(numbers), policies, self._values.take(numbers))

    def checkpoint(self) -> Checkpoint:
        """Return the examples in the window, oldest first, without copying them."""
        policies = [self._counts.since(self._oldest), self._probabilities.since(self._first_probability())]
        rows = [self._positions.since(self._oldest), policies, self._values.since(self._oldest)]
        return {"added": self.added, "rows": rows}

    @classmethod
    def restored(cls, capacity: int, checkpoint: Checkpoint, simulator: Simulator) -> "ReplayBuffer":
        """Return the buffer that a `checkpoint` holds. Raise `ValueError` if its examples do not fit the game."""
        examples = Examples.restored(checkpoint["rows"], simulator)
        buffer = cls(capacity, examples, checkpoint["added"] - len(examples.values), simulator.game.is_slow)
        buffer.add(examples)
        return buffer
