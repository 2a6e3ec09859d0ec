"""A Quoridor position as plain Python values, for notation and drawing. Files and ranks count from 0."""

from typing import NamedTuple


class Square(NamedTuple):
    file: int
    rank: int

    def __str__(self) -> str:
        return f"{chr(ord('a') + self.file)}{self.rank + 1}"


class Wall(NamedTuple):
    """A wall, identified by the square nearest to a1 among the four that it touches, and by its direction."""

    file: int
    rank: int
    vertical: bool

    def __str__(self) -> str:
        return f"{Square(self.file, self.rank)}{'v' if self.vertical else 'h'}"


class Layout(NamedTuple):
    """A board with its pawns and walls. `pawns` and `stocks`, the numbers of walls in hand, are in seat order."""

    width: int
    height: int
    pawns: list[Square]
    walls: list[Wall]
    stocks: list[int]
