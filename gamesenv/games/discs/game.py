"""The base class of Reversi and Tricolore, with their cell names, position text, symmetries and picture."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from gamesenv.core.drawing import shapes
from gamesenv.core.drawing.shapes import Circle, Picture, Rect, Shape, Text
from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.game.symmetries import Symmetry, square_symmetries
from gamesenv.core.simulator.rows import HEADER, MOVER, Ints, Row, Rows
from gamesenv.games.discs.lines import BOARD

_MARGIN = 0.75


def bitboard(cells: str, letters: str) -> int:
    """Return the bitboard of the cells of the board string `cells` that hold one of `letters`."""
    return sum(1 << cell for cell, letter in enumerate(cells) if letter in letters)


class DiscGame(Game):
    """A two-player game of discs on a square board.

    Its methods write a board as a string with one letter for each cell, row by row: X for seat 0's colour, O for seat
    1's, and - for an empty cell.
    """

    num_players = 2
    perfect_information = True
    score_unit = "disc"
    letters: ClassVar[Mapping[str, str]]
    """A map from each character that a position's text may contain to the standard letter that it stands for."""
    endgame_empties: ClassVar[range]
    """The numbers of empty cells at which a position counts as an endgame."""
    felt: ClassVar[tuple[str, str]]
    """The colours of the board's frame and of its cells."""

    @abstractmethod
    def build_row(self, cells: str, mover: int, secret: int) -> Row:
        """Return the row for the board string `cells`, with `mover` to move."""

    @abstractmethod
    def cells(self, row: Row) -> str:
        """Return the board string of a row."""

    @abstractmethod
    def disc(self, x: float, y: float, radius: float, letter: str) -> list[Shape]:
        """Return the shapes of one disc that is centred on (x, y). `letter` is its letter in a board string."""

    def visible_cells(self, row: Row) -> str:
        """Return the board string as a person is shown it, without any information that the game hides."""
        return self.cells(row)

    @cached_property
    def size(self) -> int:
        return int(self.name.rpartition("x")[2])

    @cached_property
    def cell_names(self) -> list[str]:
        return [f"{chr(ord('a') + column)}{row + 1}" for row in range(self.size) for column in range(self.size)]

    def is_endgame(self, state: State) -> bool:
        return self.scoring is not None and self.scoring.remaining(self.params, state.row) in self.endgame_empties

    def sound(self, rows: Rows) -> bool:
        return not (rows[:, HEADER:] & ~self.params[BOARD]).any()

    def refusal(self, state: State, action: int) -> str:
        if action == self.num_actions - 1:
            return "You may pass only when you have no move."
        if self.cells(state.row)[action % self.size**2] != "-":
            return "That cell is taken."
        return "A disc must enclose a line of discs, and there it would turn none."

    def describe_ending(self, state: State) -> str:
        cells = self.cells(state.row)
        counts = [cells.count(letter) for letter in "XO"]
        first, second = self.seat_names
        if "-" not in cells:
            reason = "The board is full"
        elif 0 in counts:
            reason = f"No disc shows {self.seat_names[counts.index(0)].lower()} any more"
        else:
            reason = "Neither side can place a disc"
        return f"{reason}: {first} has {counts[0]} and {second} has {counts[1]}."

    def other_side_first(self) -> tuple[str, str]:
        start = self.cells(self.start_row(0))
        own_cells = [name for name, letter in zip(self.cell_names, start, strict=True) if letter == "X"]
        return (
            f"{start} O",
            f"In {self.name}, {self.seat_names[0]} moves first, with discs on {' and '.join(own_cells)}.",
        )

    def board_with(self, **discs: str) -> str:
        """Return a board string that is empty except for the named cells, as in `board_with(c3="X")`."""
        return "".join(discs.get(name, "-") for name in self.cell_names)

    def parse_row(self, text: str, secret: int) -> Row:
        written = "".join(text.partition(";")[0].split())
        for character in written:
            if character not in self.letters:
                allowed = " ".join(dict.fromkeys(self.letters.values()))
                raise GamesenvError(f"A position of {self} is written with {allowed}, got {character!r}.")
        letters = "".join(self.letters[character] for character in written)
        if len(letters) != self.size**2 + 1 or letters[-1] not in "XOxo":
            raise GamesenvError(
                f"A position of {self} is {self.size**2} cells and then the mover, X or O; "
                f"got {len(letters)} characters: {short_repr(written)}."
            )
        return self.build_row(letters[:-1], "XO".index(letters[-1].upper()), secret)

    def _lines(self, cells: str) -> list[str]:
        return [cells[start : start + self.size] for start in range(0, len(cells), self.size)]

    def format_row(self, row: Row) -> str:
        return " ".join([*self._lines(self.cells(row)), "XO"[row[MOVER]]])

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        def on_each_plane(permutation: Ints, length: int) -> Ints:
            """Extend a permutation of the cells to `length` entries: several boards, and perhaps a final pass."""
            indices = np.arange(length)
            on_boards = length - length % len(permutation)
            indices[:on_boards] = indices[:on_boards].reshape(-1, len(permutation))[:, permutation].ravel()
            return indices

        return tuple(
            Symmetry(on_each_plane(permutation, self.observation_size), on_each_plane(permutation, self.num_actions))
            for permutation in square_symmetries(self.size)
        )

    def transform_row(self, row: Row, symmetry: int) -> Row:
        cells = self.cells(row)
        moved = "".join(cells[cell] for cell in square_symmetries(self.size)[symmetry])
        image = self.build_row(moved, int(row[MOVER]), 0)
        image[:HEADER] = row[:HEADER]
        return image

    def diagram(self, state: State) -> str:
        cells = self.visible_cells(state.row)
        header = "  " + " ".join(name[0] for name in self.cell_names[: self.size])
        lines = [f"{rank} {' '.join(line)}" for rank, line in enumerate(self._lines(cells), start=1)]
        tally = "  ".join(
            f"{name} ({letter}) {cells.count(letter)}" for name, letter in zip(self.seat_names, "XO", strict=True)
        )
        return "\n".join([header, *lines, tally])

    def _score_line(self, state: State, y: float, font_size: float) -> list[Shape]:
        """Return the shapes of the line below the board: each side's disc count, with the status between them."""
        cells = self.visible_cells(state.row)
        drawn: list[Shape] = []
        for letter, x, inwards in (("X", _MARGIN + 0.2, 1), ("O", _MARGIN + self.size - 0.2, -1)):
            drawn += self.disc(x, y, 0.22, letter)
            drawn.append(Text(x + inwards * 0.52, y, str(cells.count(letter)), font_size))
        return [*drawn, Text(_MARGIN + self.size / 2, y, state.status(), font_size)]

    def picture(self, state: State) -> Picture:
        size = self.size
        moves = state.legal_moves()
        frame, felt = self.felt
        last_placed = next((move[:2] for move in reversed(state.history) if move != "pass"), None)
        font_size = 0.16 + size * 0.025
        drawn: list[Shape] = [Rect(_MARGIN - 0.1, _MARGIN - 0.1, size + 0.2, size + 0.2, frame, 0.16)]
        refused: list[Circle] = []
        drawn += shapes.coordinates(_MARGIN, _MARGIN, size, list(range(1, size + 1)), font_size * 0.85)
        for cell, (name, letter) in enumerate(zip(self.cell_names, self.visible_cells(state.row), strict=True)):
            x = _MARGIN + cell % size + 0.5
            y = _MARGIN + cell // size + 0.5
            if name == last_placed:
                drawn.append(Rect(x - 0.5, y - 0.5, 1, 1, shapes.ACCENT, 0.1))
            half = 0.455 if name == last_placed else 0.475
            drawn.append(Rect(x - half, y - half, 2 * half, 2 * half, felt, 0.07))
            if letter != "-":
                shadow = Circle(x + 0.015, y + 0.035, 0.39, frame)
                drawn += shapes.as_piece(name, [shadow, *self.disc(x, y, 0.39, letter)])
            elif not state.done:
                illegal = (move for move in (name, name + "w") if move in self.actions[0] and move not in moves)
                refused += [Circle(x, y, 0.09, None, move=move) for move in illegal]
            if name + "w" in moves:
                drawn.append(Circle(x, y, 0.2, None, "#ffffff", name + "w"))
            if name in moves:
                drawn.append(Circle(x, y, 0.09, frame, move=name))
        score_y = _MARGIN + size + 0.62
        drawn += self._score_line(state, score_y, font_size)
        return Picture(size + 2 * _MARGIN, score_y + 0.55, tuple(drawn), tuple(refused))
