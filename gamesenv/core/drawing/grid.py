"""A rectangular board of pieces: what stands on it, the names of its cells, and the squares that a move uses."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple

MOST_FILES = len(ascii_lowercase)
_CELL_MOVE = re.compile(r"([a-z]\d+)(?:x?([a-z]\d+))?")


class Piece(NamedTuple):
    """What stands on a cell. `seat` is its owner, or None if it has none."""

    seat: int | None
    label: str = ""


HOLE = Piece(None, " ")
"""The content of a cell that is not part of the board."""
Board = tuple[tuple[Piece | None, ...], ...]
"""The rows of a board from the top down. An empty cell holds None."""
Cell = tuple[int, int]
"""A cell's row from the top and its column from the left."""


class Squares(NamedTuple):
    """The cells that a person clicks to make a move. `origin` is None if one click on `target` makes it."""

    origin: Cell | None
    target: Cell


def cells_of(board: Board) -> Iterator[tuple[Cell, Piece | None]]:
    """Yield each cell with its content, row by row."""
    for row, pieces in enumerate(board):
        for column, piece in enumerate(pieces):
            yield (row, column), piece


def changes(before: Board, after: Board) -> dict[Cell, tuple[Piece | None, Piece | None]]:
    """Return the old and the new content of each cell in which two boards differ."""
    return {
        (row, column): pair
        for row, (old, new) in enumerate(zip(before, after, strict=True))
        if old != new
        for column, pair in enumerate(zip(old, new, strict=True))
        if pair[0] != pair[1]
    }


def squares_by_effect(before: Board, after: Board, mover: int) -> Squares | None:
    """Return the squares of the move that turned one board into the other, or None if they are not evident.

    They are evident if one piece that is not an opponent's went to another cell, if one empty cell was filled, or if
    only one cell changed. Captures and flips beside that do not matter.
    """
    changed = changes(before, after)
    if len(changed) == 1:
        return Squares(None, next(iter(changed)))
    left = [(cell, old) for cell, (old, new) in changed.items() if old and not new and old.seat in (mover, None)]
    filled = [cell for cell, (old, _) in changed.items() if not old]
    if not left:
        return Squares(None, filled[0]) if len(filled) == 1 else None
    origin, piece = left[0]
    arrivals = [cell for cell, (_, new) in changed.items() if new and new.seat == piece.seat]
    targets = [cell for cell in arrivals if cell in filled] or arrivals
    return Squares(origin, targets[0]) if len(left) == len(targets) == 1 else None


def names_cells(move: str) -> bool:
    """Return whether a move's name has the form of one cell or two, such as "c3", "b2b3" or "b2xc3"."""
    return bool(_CELL_MOVE.fullmatch(move))


@dataclass(frozen=True)
class Coordinates:
    """The names of a board's columns from the left, and of its rows from the top."""

    files: tuple[str, ...]
    ranks: tuple[str, ...]

    @classmethod
    def for_moves(cls, board: Board, moves: Iterable[str]) -> "Coordinates":
        """Return coordinates with the lowest rank at the bottom.

        They count from a and from 1, unless `moves` name as many other files or ranks as the board has, as in Go, which
        has no file i.
        """
        cells = {cell for found in map(_CELL_MOVE.fullmatch, moves) if found for cell in found.groups() if cell}
        files = sorted({cell[0] for cell in cells})
        ranks = sorted({cell[1:] for cell in cells}, key=int)
        if len(files) != len(board[0]):
            files = list(ascii_lowercase[: len(board[0])])
        if len(ranks) != len(board):
            ranks = [str(rank + 1) for rank in range(len(board))]
        return cls(tuple(files), tuple(reversed(ranks)))

    def upside_down(self) -> "Coordinates":
        """Return the coordinates with the ranks in the opposite order."""
        return Coordinates(self.files, self.ranks[::-1])

    def name(self, cell: Cell) -> str:
        """Return a cell's name, such as "c3"."""
        return self.files[cell[1]] + self.ranks[cell[0]]

    def move_name(self, squares: Squares) -> str:
        """Return the usual name of a move with these squares, such as "c3" or "b2b3"."""
        return "".join(self.name(cell) for cell in squares if cell)

    @cached_property
    def _cells(self) -> dict[str, Cell]:
        cells = ((row, column) for row in range(len(self.ranks)) for column in range(len(self.files)))
        return {self.name(cell): cell for cell in cells}

    def squares(self, move: str) -> Squares | None:
        """Return the squares that a move's name gives, or None if it is not the name of one or two of the cells."""
        found = _CELL_MOVE.fullmatch(move)
        names = [name for name in found.groups() if name] if found else []
        if not names or any(name not in self._cells for name in names):
            return None
        return Squares(self._cells[names[0]] if len(names) == 2 else None, self._cells[names[-1]])
