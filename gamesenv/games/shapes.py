"""A picture as plain shapes, which a game describes once and any painter can draw.

Lengths are in board cells, from the top left. A shape with a `move` stands for that legal move;
one without a colour is only a place to click.
"""

from dataclasses import dataclass

PAPER = "#f6f3ec"
INK = "#27303a"
FADED = "#7b828a"
ACCENT = "#f2b134"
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


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float
    fill: str | None
    outline: str | None = None
    move: str | None = None


@dataclass(frozen=True)
class Text:
    """Centred on (x, y)."""

    x: float
    y: float
    text: str
    size: float
    fill: str = INK


Shape = Rect | Circle | Text


@dataclass(frozen=True)
class Picture:
    """Shapes in painting order. Every position of a game has the same width and height."""

    width: float
    height: float
    shapes: tuple[Shape, ...]


def coordinates(left: float, top: float, files: int, ranks: list[int], size: float) -> list[Shape]:
    """File letters above a board whose first cell's corner is (left, top), and rank numbers beside it."""
    return [
        *(Text(left + file + 0.5, top - 0.36, chr(ord("a") + file), size, FADED) for file in range(files)),
        *(Text(left - 0.36, top + line + 0.5, str(rank), size, FADED) for line, rank in enumerate(ranks)),
    ]
