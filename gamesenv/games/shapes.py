"""A picture as plain shapes, which a game describes once and any painter can draw.

Lengths are in board cells, from the top left. A shape with a `move` stands for that legal move;
one without a colour is only a place to click. Shapes with the same `piece` turn over or slide together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

PAPER = "#f6f3ec"
INK = "#27303a"
FADED = "#7b828a"
ACCENT = "#f2b134"
SEAT_NAMES = ("Red", "Blue", "Green", "Purple")
SEAT_COLOURS = ("#d1403a", "#2563b8", "#2e9663", "#8a55b5")


@dataclass(frozen=True)
class Rect:
    x: float
    y: float
    width: float
    height: float
    fill: str | None
    corner: float = 0.0
    move: str | None = None
    piece: str | None = None


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float
    fill: str | None
    outline: str | None = None
    move: str | None = None
    piece: str | None = None


@dataclass(frozen=True)
class Text:
    """Centred on (x, y)."""

    x: float
    y: float
    text: str
    size: float
    fill: str = INK
    piece: str | None = None


Shape = Rect | Circle | Text


@dataclass(frozen=True)
class Picture:
    """Shapes in painting order. Every position of a game has the same width and height."""

    width: float
    height: float
    shapes: tuple[Shape, ...]
    refused: tuple[Rect | Circle, ...] = ()
    """Where a player may try a move that is not legal, and is then told why. They are not painted."""


def as_piece(name: str, parts: Sequence[Shape]) -> list[Shape]:
    return [replace(shape, piece=name) for shape in parts]


def coordinates(left: float, top: float, files: int, ranks: list[int], size: float) -> list[Shape]:
    """File letters above a board whose first cell's corner is (left, top), and rank numbers beside it."""
    return [
        *(Text(left + file + 0.5, top - 0.36, chr(ord("a") + file), size, FADED) for file in range(files)),
        *(Text(left - 0.36, top + line + 0.5, str(rank), size, FADED) for line, rank in enumerate(ranks)),
    ]


def lettered(diagram: str, moves: Sequence[str], legal: Sequence[str]) -> Picture:
    """For a game without a picture of its own: its diagram, over a button for each move."""
    lines = diagram.splitlines()
    width, step = max(0.5 * max(map(len, lines)) + 1, 6), 0.4 + 0.25 * max(map(len, moves))
    drawn: list[Shape] = [
        Text(0.75 + 0.5 * column, 0.75 + 0.75 * line, letter, 0.6)
        for line, text in enumerate(lines)
        for column, letter in enumerate(text)
        if letter != " "
    ]
    across, top = max(int((width - 1) / step), 1), 0.75 * len(lines) + 0.75
    for index, move in enumerate(moves):
        x, y = 0.5 + index % across * step, top + index // across * 0.7
        if move in legal:
            drawn += [Rect(x, y, step - 0.1, 0.6, ACCENT, 0.1, move), Text(x + step / 2 - 0.05, y + 0.3, move, 0.36)]
    return Picture(width, top + 0.7 * -(-len(moves) // across) + 0.4, tuple(drawn))
