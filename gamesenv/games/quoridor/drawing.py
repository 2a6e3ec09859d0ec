"""The text diagram and the picture of a Quoridor position, with rank 1 at the bottom."""

from collections.abc import Sequence

from gamesenv.core.drawing import shapes
from gamesenv.core.drawing.shapes import Circle, Picture, Rect, Shape, Text
from gamesenv.core.game import State
from gamesenv.games.quoridor.layout import Layout, Square, Wall

_MARGIN = 0.8
_GROOVE = 0.09
_FRAME = "#4a3b30"
_SQUARE = "#eadfc8"
_WALL = "#f0a52b"
_GOAL_TINTS = ("#efbfb0", "#bccfe4", "#bfdcbd", "#d8c3e0")


def diagram(layout: Layout, seat_names: Sequence[str]) -> str:
    grid = [[" "] * (4 * layout.width - 3) for _ in range(2 * layout.height - 1)]
    for line in grid[::2]:
        line[::4] = "." * layout.width
    for name, pawn in zip(seat_names, layout.pawns, strict=True):
        grid[2 * pawn.rank][4 * pawn.file] = name[0]
    for file, rank, vertical in layout.walls:
        if vertical:
            for line in grid[2 * rank : 2 * rank + 3]:
                line[4 * file + 2] = "|"
        else:
            grid[2 * rank + 1][4 * file : 4 * file + 5] = "====="
    labels = [" " if y % 2 else str(y // 2 + 1) for y in range(len(grid))]
    lines = [f"{label} {''.join(line)}".rstrip() for label, line in zip(labels, grid, strict=True)]
    files = "  " + "   ".join(chr(ord("a") + file) for file in range(layout.width))
    stocks = "  ".join(f"{name} {stock}" for name, stock in zip(seat_names, layout.stocks, strict=True))
    return "\n".join([*reversed(lines), files, f"Walls in hand: {stocks}"])


def _pawn(x: float, y: float, radius: float, seat: int, name: str) -> list[Shape]:
    return [Circle(x, y, radius, shapes.SEAT_COLOURS[seat]), Text(x, y, name[0], radius * 1.1, "#ffffff")]


def picture(layout: Layout, goals: list[list[Square]], moves: list[Square | Wall], state: State) -> Picture:
    """Return the picture of a position. `goals` lists each seat's goal squares, and `moves` the legal moves."""
    width = layout.width
    height = layout.height
    names = state.game.seat_names
    font_size = 0.14 + width * 0.026

    def centre(square: Square) -> tuple[float, float]:
        return _MARGIN + square.file + 0.5, _MARGIN + height - square.rank - 0.5

    def bar(wall: Wall, fill: str | None, move: str | None = None) -> Rect:
        x = _MARGIN + wall.file + 1
        y = _MARGIN + height - wall.rank - 1
        across, down = (_GROOVE, 1 - _GROOVE) if wall.vertical else (1 - _GROOVE, _GROOVE)
        return Rect(x - across, y - down, 2 * across, 2 * down, fill, 0.05, move)

    drawn: list[Shape] = [Rect(_MARGIN - 0.1, _MARGIN - 0.1, width + 0.2, height + 0.2, _FRAME, 0.18)]
    drawn += shapes.coordinates(_MARGIN, _MARGIN, width, list(range(height, 0, -1)), font_size * 0.85)
    half = 0.5 - _GROOVE
    for square in (Square(file, rank) for rank in range(height) for file in range(width)):
        x, y = centre(square)
        tints = [tint for tint, goal in zip(_GOAL_TINTS, goals, strict=False) if square in goal]
        drawn.append(Rect(x - half, y - half, 2 * half, 2 * half, tints[0] if len(tints) == 1 else _SQUARE, 0.08))
    for wall in layout.walls:
        just_placed = state.history[-1:] == (str(wall),)
        drawn += shapes.as_piece(str(wall), [bar(wall, "#ffd97a" if just_placed else _WALL)])
    for move in moves:
        if isinstance(move, Wall):
            drawn.append(bar(move, None, str(move)))
        else:
            drawn.append(Circle(*centre(move), 0.1, shapes.SEAT_COLOURS[state.mover], move=str(move)))
    y = _MARGIN + height + 0.25 + font_size
    for seat, (pawn, stock) in enumerate(zip(layout.pawns, layout.stocks, strict=True)):
        x = _MARGIN + width * (seat + 0.5) / len(names)
        drawn += shapes.as_piece(names[seat], _pawn(*centre(pawn), 0.32, seat, names[seat]))
        drawn += _pawn(x - font_size * 0.9, y, font_size * 0.62, seat, names[seat])
        drawn.append(Rect(x, y - font_size * 0.5, font_size * 0.22, font_size, _WALL, 0.02))
        drawn.append(Text(x + font_size * 0.95, y, str(stock), font_size))
    drawn.append(Text(_MARGIN + width / 2, y + font_size * 1.7, state.status(), font_size))
    slots = (
        Wall(file, rank, turned) for file in range(width - 1) for rank in range(height - 1) for turned in (False, True)
    )
    refused = [bar(wall, None, str(wall)) for wall in sorted(set(slots) - set(moves)) if not state.done]
    return Picture(width + 2 * _MARGIN, y + font_size * 3, tuple(drawn), tuple(refused))
