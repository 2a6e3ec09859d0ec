"""The text diagram and the shapes of a rectangular board of pieces."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gamesenv.core.drawing.grid import HOLE, Board, Cell, Coordinates, Piece, Squares, cells_of
from gamesenv.core.drawing.shapes import FADED, INK, SEAT_COLOURS, SEAT_NAMES, Circle, Rect, Shape, Text, as_piece

MARGIN = 0.7
_FRAME = "#4a3b30"
_SQUARES = ("#d9c7a3", "#eadfc8")
_LAST_MOVE = "#f3d37c"
_NEUTRAL = "#b9bec4"
_WHITE = "#fdfcf9"
_NAMED_COLOURS = dict(zip(SEAT_NAMES, SEAT_COLOURS, strict=True)) | {
    "Black": INK,
    "White": _WHITE,
    "Yellow": "#f4d03f",
    "Orange": "#d9731a",
}
_LIGHT_COLOURS = (_WHITE, _NEUTRAL, _NAMED_COLOURS["Yellow"])
_SYMBOLS = "XOYZ"


@dataclass(frozen=True)
class GridDrawing:
    """The drawing of one game's boards. Lengths are in board cells."""

    coordinates: Coordinates
    seat_names: Sequence[str]
    shows_coordinates: bool

    @property
    def width(self) -> float:
        """The width of the picture."""
        return len(self.coordinates.files) + 2 * MARGIN

    @property
    def bottom(self) -> float:
        """The y coordinate at which the board and the status line below it end."""
        return self._status_y + 1.3 * self._font_size

    @property
    def _font_size(self) -> float:
        return 0.14 + 0.026 * len(self.coordinates.files)

    @property
    def _status_y(self) -> float:
        return MARGIN + len(self.coordinates.ranks) + 0.2 + self._font_size

    @cached_property
    def _colours(self) -> dict[int | None, str]:
        """The colour of each owner. A seat that is named after a colour has that colour."""
        named = [_NAMED_COLOURS.get(name.capitalize()) for name in self.seat_names]
        spare = (colour for colour in SEAT_COLOURS if colour not in named)
        return {None: _NEUTRAL, **{seat: colour or next(spare, FADED) for seat, colour in enumerate(named)}}

    @cached_property
    def _symbols(self) -> Sequence[str]:
        """The letter of each seat in the diagram."""
        return self.seat_names if all(len(name) == 1 for name in self.seat_names) else _SYMBOLS

    def _as_text(self, piece: Piece | None) -> str:
        if piece is None:
            return "."
        return piece.label if piece.seat is None else self._symbols[piece.seat] + piece.label

    def diagram(self, board: Board) -> str:
        """Return the board as text, with a line that says whose pieces are which."""
        rows = [list(map(self._as_text, pieces)) for pieces in board]
        ranks = [""] * len(rows)
        if self.shows_coordinates:
            rows.append(list(self.coordinates.files))
            ranks = [f"{rank:>{max(map(len, self.coordinates.ranks))}} " for rank in (*self.coordinates.ranks, "")]
        widest = max(len(text) for row in rows for text in row)
        lines = [rank + " ".join(text.ljust(widest) for text in row) for rank, row in zip(ranks, rows, strict=True)]
        if self._symbols is not self.seat_names:
            lines.append(
                "  ".join(f"{name} ({symbol})" for name, symbol in zip(self.seat_names, _SYMBOLS, strict=False))
            )
        return "\n".join(line.rstrip() for line in lines)

    def _piece(self, x: float, y: float, radius: float, piece: Piece) -> list[Shape]:
        """Return a piece's shapes. Each seat has its own emblem, so that colour is not the only cue."""
        fill = self._colours[piece.seat]
        ink = INK if fill in _LIGHT_COLOURS else "#ffffff"
        label = piece.label
        drawn: list[Shape] = [Circle(x, y, radius, fill, INK if fill in _LIGHT_COLOURS else None)]
        if piece.seat is not None and self._symbols is self.seat_names and not label:
            label = self.seat_names[piece.seat]
        elif piece.seat is not None and fill not in (INK, _WHITE):
            if piece.seat % 2:
                drawn.append(Circle(x, y, 0.8 * radius, None, ink))
            if piece.seat >= 2:
                drawn.append(Circle(x, y - 0.55 * radius, 0.14 * radius, ink))
        return [*drawn, Text(x, y, label, radius * min(1.1, 2.1 / len(label)), ink)] if label else drawn

    def _labels(self) -> list[Shape]:
        size = 0.85 * self._font_size
        files = enumerate(self.coordinates.files)
        ranks = enumerate(self.coordinates.ranks)
        return [
            *(Text(MARGIN + column + 0.5, MARGIN - 0.38, file, size, FADED) for column, file in files),
            *(Text(MARGIN - 0.4, MARGIN + row + 0.5, rank, size, FADED) for row, rank in ranks),
        ]

    def board(self, board: Board, highlighted: Collection[Cell | None]) -> list[Shape]:
        """Return the shapes of the squares and the pieces. Each piece is named after its cell."""
        drawn: list[Shape] = [Rect(MARGIN - 0.08, MARGIN - 0.08, len(board[0]) + 0.16, len(board) + 0.16, _FRAME, 0.12)]
        pieces: list[Shape] = []
        for cell, piece in cells_of(board):
            if piece != HOLE:
                x, y = _centre(cell)
                fill = _LAST_MOVE if cell in highlighted else _SQUARES[(len(board) - 1 - cell[0] + cell[1]) % 2]
                drawn.append(Rect(x - 0.49, y - 0.49, 0.98, 0.98, fill, 0.03))
                if piece:
                    pieces += as_piece(self.coordinates.name(cell), self._piece(x, y, 0.37, piece))
        return [*drawn, *(self._labels() if self.shows_coordinates else ()), *pieces]

    def marks(self, board: Board, mover: int, marked: Mapping[str, Squares]) -> list[Shape]:
        """Return a mark for each move: a dot on an empty cell, or a ring round a piece."""
        colour = INK if self._colours[mover] in _LIGHT_COLOURS else self._colours[mover]
        drawn: list[Shape] = []
        for move, (start, target) in marked.items():
            origin = self.coordinates.name(start) if start else None
            if start and board[start[0]][start[1]] in (None, HOLE):
                drawn.append(Circle(*_centre(start), 0.37, None, piece=origin))
            if board[target[0]][target[1]]:
                drawn.append(Circle(*_centre(target), 0.47, None, colour, move, origin=origin))
            else:
                drawn.append(Circle(*_centre(target), 0.13 if origin else 0.08, colour, move=move, origin=origin))
        return drawn

    def status(self, text: str, mover: int | None) -> list[Shape]:
        """Return the line below the board, with a piece of the seat to move, unless `mover` is None."""
        size = min(self._font_size, self.width / (0.55 * len(text) + 4))
        x = self.width / 2
        icon = (
            []
            if mover is None
            else self._piece(x - size * (0.27 * len(text) + 1.2), self._status_y, 0.6 * size, Piece(mover))
        )
        return [*icon, Text(x, self._status_y, text, size)]


def _centre(cell: Cell) -> tuple[float, float]:
    return MARGIN + cell[1] + 0.5, MARGIN + cell[0] + 0.5
