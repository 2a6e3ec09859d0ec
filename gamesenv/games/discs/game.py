"""What Reversi and Tricolore share: cell names, position text, symmetries and the board's picture."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from gamesenv.errors import GamesenvError, quoted
from gamesenv.games import shapes
from gamesenv.games.discs.lines import BOARD
from gamesenv.games.game import Game, Symmetry
from gamesenv.games.rows import HEADER, MOVER, Ints, Row, Rows
from gamesenv.games.shapes import Circle, Picture, Rect, Shape, Text
from gamesenv.games.state import State

_MARGIN = 0.75


def bitboard(cells: str, letters: str) -> int:
    """The cells that hold one of `letters`."""
    return sum(1 << cell for cell, letter in enumerate(cells) if letter in letters)


class DiscGame(Game):
    """A board is a string with a letter a cell: X and O for the seats' colours, - for empty."""

    num_players = 2
    letters: ClassVar[Mapping[str, str]]
    """Each character that a position may hold, and the letter that it stands for."""
    endgame_empties: ClassVar[range]
    felt: ClassVar[tuple[str, str]]
    """The colours of the board's frame and of its cells."""

    @abstractmethod
    def build_row(self, cells: str, mover: int, secret: int) -> Row: ...

    @abstractmethod
    def cells(self, row: Row) -> str: ...

    @abstractmethod
    def disc(self, x: float, y: float, radius: float, letter: str) -> list[Shape]: ...

    def visible_cells(self, row: Row) -> str:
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

    def board_with(self, **discs: str) -> str:
        """A board that is empty but for the named cells."""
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
                f"got {len(letters)} characters: {quoted(written)}."
            )
        return self.build_row(letters[:-1], "XO".index(letters[-1].upper()), secret)

    def _lines(self, cells: str) -> list[str]:
        return [cells[start : start + self.size] for start in range(0, len(cells), self.size)]

    def format_row(self, row: Row) -> str:
        return " ".join([*self._lines(self.cells(row)), "XO"[row[MOVER]]])

    @cached_property
    def _cell_maps(self) -> list[Ints]:
        grid = np.arange(self.size**2).reshape(self.size, self.size)
        return [np.rot90(side, turns).flatten() for side in (grid, np.fliplr(grid)) for turns in range(4)]

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        def repeated(cell_map: Ints, length: int) -> Ints:
            indices = np.arange(length)
            boards = length - length % len(cell_map)
            indices[:boards] = indices[:boards].reshape(-1, len(cell_map))[:, cell_map].ravel()
            return indices

        return tuple(
            Symmetry(repeated(cell_map, self.observation_size), repeated(cell_map, self.num_actions))
            for cell_map in self._cell_maps
        )

    def transform_row(self, row: Row, symmetry: int) -> Row:
        cells = self.cells(row)
        moved = "".join(cells[cell] for cell in self._cell_maps[symmetry])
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

    def picture(self, state: State) -> Picture:
        size, cells, moves = self.size, self.visible_cells(state.row), state.legal_moves()
        frame, felt = self.felt
        last = next((move[:2] for move in reversed(state.history) if move != "pass"), None)
        type_size = 0.16 + size * 0.025
        drawn: list[Shape] = [Rect(_MARGIN - 0.1, _MARGIN - 0.1, size + 0.2, size + 0.2, frame, 0.16)]
        refused: list[Circle] = []
        drawn += shapes.coordinates(_MARGIN, _MARGIN, size, list(range(1, size + 1)), type_size * 0.85)
        for cell, (name, letter) in enumerate(zip(self.cell_names, cells, strict=True)):
            x, y = _MARGIN + cell % size + 0.5, _MARGIN + cell // size + 0.5
            if name == last:
                drawn.append(Rect(x - 0.5, y - 0.5, 1, 1, shapes.ACCENT, 0.1))
            inset = 0.455 if name == last else 0.475
            drawn.append(Rect(x - inset, y - inset, 2 * inset, 2 * inset, felt, 0.07))
            if letter != "-":
                shadow = Circle(x + 0.015, y + 0.035, 0.39, frame)
                drawn += shapes.as_piece(name, [shadow, *self.disc(x, y, 0.39, letter)])
            elif not state.done:
                tried = (move for move in (name, name + "w") if move in self.actions[0] and move not in moves)
                refused += [Circle(x, y, 0.09, None, move=move) for move in tried]
            if name + "w" in moves:
                drawn.append(Circle(x, y, 0.2, None, "#ffffff", name + "w"))
            if name in moves:
                drawn.append(Circle(x, y, 0.09, frame, move=name))
        y = _MARGIN + size + 0.62
        for letter, x, side in (("X", _MARGIN + 0.2, 1), ("O", _MARGIN + size - 0.2, -1)):
            drawn += self.disc(x, y, 0.22, letter)
            drawn.append(Text(x + side * 0.52, y, str(cells.count(letter)), type_size))
        drawn.append(Text(_MARGIN + size / 2, y, state.status(), type_size))
        return Picture(size + 2 * _MARGIN, y + 0.55, tuple(drawn), tuple(refused))
