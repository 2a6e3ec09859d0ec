"""Plain shapes with which a game describes a position once, for both the painter and the browser to draw.

Lengths are in board cells, measured from the top left corner. A shape with a `move` stands for that legal move, and a
shape without a colour is an invisible click target. The browser flips or slides shapes with the same `piece` together.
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
"""The colour of each seat in the built-in games, as a hex string."""


@dataclass(frozen=True)
class Rect:
    """A rectangle whose top left corner is (x, y).

    Attributes:
        fill: The colour, or None for an invisible click target.
        corner: The radius of the rounded corners.
        move: The name of the move that a click on the rectangle plays, if any.
        piece: The name of the piece that the rectangle is part of, if any. A piece is animated as a whole.
    """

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
    """A circle whose centre is (x, y).

    Attributes:
        fill: The colour of the inside, or None to leave it unpainted.
        outline: The colour of the outline, or None for no outline.
        move: The name of the move that a click on the circle plays, if any.
        piece: The name of the piece that the circle is part of, if any. A piece is animated as a whole.
    """

    x: float
    y: float
    radius: float
    fill: str | None
    outline: str | None = None
    move: str | None = None
    piece: str | None = None


@dataclass(frozen=True)
class Text:
    """A line of text that is centred on (x, y). `size` is the font size in board cells, and `fill` is the colour."""

    x: float
    y: float
    text: str
    size: float
    fill: str = INK
    piece: str | None = None


Shape = Rect | Circle | Text


@dataclass(frozen=True)
class Picture:
    """A drawing of one position, as shapes in painting order.

    The width and the height are in board cells, and must be the same for every position of a game.
    """

    width: float
    height: float
    shapes: tuple[Shape, ...]
    refused: tuple[Rect | Circle, ...] = ()
    """Invisible click targets for illegal moves. Clicking one tells the player why that move is refused."""


def as_piece(name: str, parts: Sequence[Shape]) -> list[Shape]:
    """Return copies of `parts` that belong to the piece `name`, so that the browser animates them together."""
    return [replace(shape, piece=name) for shape in parts]


def coordinates(left: float, top: float, files: int, ranks: list[int], size: float) -> list[Shape]:
    """Return the labels of a board: file letters above it, and rank numbers to its left.

    Args:
        left: The x coordinate of the board's top left corner.
        top: The y coordinate of that corner.
        files: The number of columns.
        ranks: The number to show beside each row, from the top down.
        size: The font size.
    """
    return [
        *(Text(left + file + 0.5, top - 0.36, chr(ord("a") + file), size, FADED) for file in range(files)),
        *(Text(left - 0.36, top + line + 0.5, str(rank), size, FADED) for line, rank in enumerate(ranks)),
    ]


def picture_of_diagram(diagram: str, moves: Sequence[str], legal: Sequence[str]) -> Picture:
    """Return the default picture of a position: its text diagram, above a button for each legal move.

    Args:
        diagram: The position as text.
        moves: The names of all moves. Each has a fixed place, so that the buttons do not move between positions.
        legal: The names of the moves that get a button.
    """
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
