"""A Quoridor position in plain terms, for notation and drawing. Files and ranks count from 0."""

from typing import NamedTuple


class Square(NamedTuple):
    file: int
    rank: int

    def __str__(self) -> str:
        return f"{chr(ord('a') + self.file)}{self.rank + 1}"


class Wall(NamedTuple):
    """Named for the nearest to a1 of the four squares that it touches."""

    file: int
    rank: int
    vertical: bool

    def __str__(self) -> str:
        return f"{Square(self.file, self.rank)}{'v' if self.vertical else 'h'}"


class Layout(NamedTuple):
    width: int
    height: int
    pawns: list[Square]
    walls: list[Wall]
    stocks: list[int]
