"""Plain shapes with which a game describes a position once, for both the painter and the browser to draw.

Lengths are in board cells, measured from the top left corner. A shape with a `move` is a mark: it stands for that legal
move, and without a colour it is an invisible click target. The browser flips or slides shapes with the same `piece`
together. A shape with an `origin` appears only while a person has selected the piece of that name, so frames omit it.
"""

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
        origin: The name of the piece that a person must select before this shape appears, if any.
    """

    x: float
    y: float
    width: float
    height: float
    fill: str | None
    corner: float = 0.0
    move: str | None = None
    piece: str | None = None
    origin: str | None = None


@dataclass(frozen=True)
class Circle:
    """A circle whose centre is (x, y).

    Attributes:
        fill: The colour of the inside, or None to leave it unpainted.
        outline: The colour of the outline, or None for no outline.
        move: The name of the move that a click on the circle plays, if any.
        piece: The name of the piece that the circle is part of, if any. A piece is animated as a whole.
        origin: The name of the piece that a person must select before this shape appears, if any.
    """

    x: float
    y: float
    radius: float
    fill: str | None
    outline: str | None = None
    move: str | None = None
    piece: str | None = None
    origin: str | None = None


@dataclass(frozen=True)
class Text:
    """A line of text that is centred on (x, y).

    Attributes:
        size: The font size in board cells.
        fill: The colour.
        piece: The name of the piece that the text is part of, if any.
        origin: The name of the piece that a person must select before the text appears, if any.
    """

    x: float
    y: float
    text: str
    size: float
    fill: str = INK
    piece: str | None = None
    origin: str | None = None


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

    def marks(self) -> list[Rect | Circle]:
        """Return the shapes that stand for legal moves."""
        return [shape for shape in self.shapes if not isinstance(shape, Text) and shape.move]

    def origins(self) -> dict[str, Rect | Circle]:
        """Return the pieces that can be selected, by name. A click selects a piece on its first rectangle or circle."""
        names = {mark.origin for mark in self.marks()}
        found: dict[str, Rect | Circle] = {}
        for shape in self.shapes:
            if shape.piece and shape.piece in names and not isinstance(shape, Text):
                found.setdefault(shape.piece, shape)
        return found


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
