"""The building blocks of every pattern layout: groups of cells, the numbering of their contents, and shared rows.

Stored weights and genes depend on the order in which these functions list cells and contents.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from gamesenv.core.simulator.rows import Ints
from gamesenv.networks.boards import Board

Offset = tuple[int, int]
"""A displacement on the board, as (rows down, columns to the right)."""
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""The offsets of one step along a row, a column and each of the two diagonals."""


def rectangle(height: int, width: int) -> list[Offset]:
    """Return the offsets of a rectangle's cells from its top left cell, row by row."""
    return [(down, right) for down in range(height) for right in range(width)]


def line(direction: Offset, steps: Iterable[int]) -> list[Offset]:
    """Return the offset `step * direction` for each of `steps`."""
    return [(step * direction[0], step * direction[1]) for step in steps]


def cells_at(board: Board, cell: int, offsets: Sequence[Offset]) -> list[int]:
    """Return the cells at `offsets` from `cell`, in the same order, leaving out those that are off the board."""
    top, left = divmod(cell, board.width)
    reached = [(top + down, left + right) for down, right in offsets]
    return [
        row * board.width + column for row, column in reached if 0 <= row < board.height and 0 <= column < board.width
    ]


def placements(board: Board, offsets: Sequence[Offset]) -> Iterator[list[int]]:
    """Yield the cells of the shape `offsets` at each place where all of it is on the board, row by row."""
    groups = (cells_at(board, cell, offsets) for cell in range(board.cells))
    return (group for group in groups if len(group) == len(offsets))


def digit_weights(group: Sequence[int], states: int) -> dict[int, int]:
    """Return the `Pattern.weights` that read a group's cells as a number in base `states`, lowest digit first."""
    return {cell: states**place for place, cell in enumerate(group)}


def all_contents(length: int, states: int) -> Ints:
    """Return every assignment of states to `length` cells, with the shape (states**length, length).

    Row `n` is the assignment that `digit_weights` reads as the number `n`.
    """
    return np.arange(states**length)[:, None] // states ** np.arange(length) % states


def longest_group(states: int, most_contents: int, most_cells: int) -> int:
    """Return the largest number of cells, up to `most_cells`, for which `states**cells <= most_contents`."""
    return max(length for length in range(1, most_cells + 1) if states**length <= most_contents)


class SharedRows:
    """An allocator of consecutive rows in a table. Patterns share weights by asking for rows under the same key."""

    def __init__(self, first_row: int = 0) -> None:
        self.end = first_row
        """The first row that has not been allocated."""
        self._starts: dict[Hashable, int] = {}

    def start_of(self, key: Hashable, count: int) -> int:
        """Return the first of the rows that belong to `key`. A new key is given the next `count` rows."""
        if key not in self._starts:
            self._starts[key] = self.end
            self.end += count
        return self._starts[key]
