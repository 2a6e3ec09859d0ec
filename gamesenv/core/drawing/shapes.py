"""A picture as plain shapes, which a game describes once and any painter can draw.

Lengths are in board cells, from the top left. A shape with a `move` stands for that legal move;
one without a colour is only a place to click. Shapes with the same `piece` turn over or slide together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

PAPER = "#f6f3ec"
INK = "#27303a"
FADED = "#7b828a"
ACCENT = "#f2b134"
SEAT_NAMES = ("Red", "Blue", "Green", "Purple")
SEAT_COLOURS = ("#d1403a", "#2563b8", "#2e9663", "#8a55b5")
"""A colour for each seat, as our own games use them."""


@dataclass(frozen=True)
class Rect:
    """A rectangle whose top left corner is (x, y). With `move`, clicking it plays that move."""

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
    """A circle whose centre is (x, y). With `move`, clicking it plays that move."""

    x: float
    y: float
    radius: float
    fill: str | None
    outline: str | None = None
    move: str | None = None
    piece: str | None = None


@dataclass(frozen=True)
class Text:
    """Text that is centred on (x, y)."""

    x: float
    y: float
    text: str
    size: float
    fill: str = INK
    piece: str | None = None


Shape = Rect | Circle | Text


@dataclass(frozen=True)
class Picture:
    """Shapes in painting order, measured in board cells. Every position of a game has the same width and height."""

    width: float
    height: float
    shapes: tuple[Shape, ...]
    refused: tuple[Rect | Circle, ...] = ()
    """Where a player may try a move that is not legal, and is then told why. They are not painted."""


def as_piece(name: str, parts: Sequence[Shape]) -> list[Shape]:
    """The shapes, marked as one piece so that the browser animates them together."""
    return [replace(shape, piece=name) for shape in parts]


def coordinates(left: float, top: float, files: int, ranks: list[int], size: float) -> list[Shape]:
    """File letters above a board whose first cell's corner is (left, top), and rank numbers beside it."""
    return [
        *(Text(left + file + 0.5, top - 0.36, chr(ord("a") + file), size, FADED) for file in range(files)),
        *(Text(left - 0.36, top + line + 0.5, str(rank), size, FADED) for line, rank in enumerate(ranks)),
    ]


def picture_of_diagram(diagram: str, moves: Sequence[str], legal: Sequence[str]) -> Picture:
    """For a game without a picture of its own: its diagram, over a button for each legal move."""
    lines = diagram.splitlines()
    width = max(0.5 * max(map(len, lines)) + 1, 6)
    drawn: list[Shape] = [
        Text(0.75 + 0.5 * column, 0.75 + 0.75 * line, letter, 0.6)
        for line, text in enumerate(lines)
        for column, letter in enumerate(text)
        if letter != " "
    ]
    button_width = 0.4 + 0.25 * max(map(len, moves))
    buttons_per_line = max(int((width - 1) / button_width), 1)
    top = 0.75 * len(lines) + 0.75
    for index, move in enumerate(moves):
        if move in legal:
            line, column = divmod(index, buttons_per_line)
            x = 0.5 + column * button_width
            y = top + line * 0.7
            drawn.append(Rect(x, y, button_width - 0.1, 0.6, ACCENT, 0.1, move))
            drawn.append(Text(x + button_width / 2 - 0.05, y + 0.3, move, 0.36))
    height = top + 0.7 * math.ceil(len(moves) / buttons_per_line) + 0.4
    return Picture(width, height, tuple(drawn))
