"""The pattern layout of the genome `windows`, which suits a board of any shape.

It has few genes, because evolution learns each gene slowly. A placement is scored by its cell, by the 2x2 windows
around it, and by how many pieces of each kind are on the short lines through it. If pieces stack, a placement *opens*
the next cell of its stack, and the lines through that cell count too. Windows and lines share their genes wherever they
lie, and windows on an edge have additional genes.

Stored runs depend on the order of the genes: another layout needs a genome with another name.
"""

from collections.abc import Hashable
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from gamesenv.core.simulator.rows import Ints
from gamesenv.networks.boards import MOST_CELLS, MOST_PLANES, MOST_STATES, Board
from gamesenv.networks.cell_groups import (
    DIRECTIONS,
    SharedRows,
    all_contents,
    digit_weights,
    line,
    placements,
    rectangle,
)
from gamesenv.networks.patterns import PHASE, PHASES, Pattern, PatternLayout, make_layout
from gamesenv_agents.common.run_settings import Settings

_Cell = Annotated[int, Field(ge=0, lt=MOST_CELLS)]
_LINE_LENGTHS = (4, 5)
_COLUMNS = 1 + 2 * max(_LINE_LENGTHS)


class StoredBoard(Settings):
    """A `Board` as a run stores it, so that a champion can play without its external environment."""

    height: int = Field(ge=2)
    width: int = Field(ge=2)
    places: list[list[Annotated[int, Field(ge=0)]]] = Field(min_length=1, max_length=MOST_PLANES)
    state_of: list[Annotated[int, Field(ge=0, lt=MOST_STATES)]]
    landings: list[list[_Cell]]
    symmetries: list[list[_Cell]] = Field(min_length=1, max_length=64)

    @classmethod
    def of(cls, board: Board) -> "StoredBoard":
        """Return the stored form of a board."""
        arrays = {name: np.asarray(getattr(board, name)).tolist() for name in ("places", "state_of", "symmetries")}
        return cls.checked(board._asdict() | arrays)

    def board(self, inputs: int, actions: int) -> Board:
        """Return the `Board`, after checking it against the observation size `inputs` and the number of actions.

        Raises:
            ValueError: If the board does not fit them. Compiled code uses its numbers as indices without bounds checks.
        """
        cells = self.height * self.width
        places = np.array(self.places)
        fits = (
            all(
                sorted(symmetry) == list(range(len(symmetry))) and len(symmetry) == cells
                for symmetry in self.symmetries
            )
            and places.shape[1] == cells
            and places.max() < inputs
            and np.array_equal(places, places[:, :1] + np.arange(cells) * (places[0, 1] - places[0, 0]))
            and len(self.state_of) == 1 << len(places)
            and len(self.landings) == actions
            and all(cell < cells for landing in self.landings for cell in landing)
        )
        if not fits:
            raise ValueError("its board does not fit its observations and actions")
        symmetries = list(np.array(self.symmetries))
        return Board(self.height, self.width, places, np.array(self.state_of), self.landings, symmetries)


class _Builder:
    """A builder that collects patterns, allocates their genes, and merges identical tables of entries."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._states = board.states
        self._opened_by = {upper: lower for stack in board.landings for lower, upper in pairwise(stack)}
        self._gene_rows = SharedRows()
        self._first_entries: dict[bytes, int] = {}
        self._tables: list[Ints] = []
        self._patterns: list[Pattern] = []

    def _genes(self, key: Hashable, codes: Ints) -> Ints:
        """Return the index of the gene for each code. Calls with the same key share their genes."""
        return self._gene_rows.start_of(key, int(codes.max()) + 1) + codes

    def _add(self, weights: dict[int, int], columns: list[tuple[int, Ints]]) -> None:
        """Add a pattern. Each column is a cell and, for each of the pattern's entries, the gene that scores it."""
        table = np.zeros((len(columns[0][1]), _COLUMNS), np.int64)
        table[:, 1 : 1 + len(columns)] = np.transpose([genes for _, genes in columns])
        if table.tobytes() not in self._first_entries:
            self._first_entries[table.tobytes()] = sum(map(len, self._tables))
            self._tables.append(table)
        targets = [(cell, 1 + index) for index, (cell, _) in enumerate(columns)]
        self._patterns.append(Pattern(self._first_entries[table.tobytes()], weights, targets))

    def add_cell(self, cell: int) -> None:
        """Add a bias for placing on a cell, with one gene for each phase. Symmetric cells share these genes."""
        first_image = min(int(symmetry[cell]) for symmetry in self._board.symmetries)
        self._add({PHASE: 1}, [(cell, self._genes(("cell", first_image), np.arange(PHASES)))])

    def add_line(self, cells: list[int]) -> None:
        """Add a pattern that scores each cell of a line, and each cell that opens one, by the line's piece counts."""
        # The cell that is scored is empty, so the pieces on the whole line are the pieces on its other cells.
        contents = np.sort(all_contents(len(cells), self._states), axis=1)
        counts = np.unique(contents[:, 1:], axis=0, return_inverse=True)[1].ravel()
        openers = [self._opened_by[cell] for cell in cells if cell in self._opened_by]
        columns = [(cell, self._genes(("line", len(cells)), counts)) for cell in cells]
        columns += [(cell, self._genes(("opened", len(cells)), counts)) for cell in openers if cell not in cells]
        self._add(digit_weights(cells, self._states), columns)

    def _least_image(self, window: list[int], place: int, with_edges: bool) -> tuple[Hashable, list[int]]:
        """Return a canonical form of the cell `window[place]` within its window.

        Returns:
            A key that is equal for all its images under the symmetries, and the other cells' indices in `window`, in
                the order that the key lists them. With `with_edges`, the key includes the edges that the window
                touches.
        """
        board = self._board
        images = []
        for symmetry in board.symmetries:
            rows, columns = np.divmod(symmetry[window], board.width)
            offsets = list(zip((rows - rows[place]).tolist(), (columns - columns[place]).tolist(), strict=True))
            order = sorted(set(range(len(window))) - {place}, key=offsets.__getitem__)
            edges = (0 in rows, board.height - 1 in rows, 0 in columns, board.width - 1 in columns)
            images.append(((tuple(offsets[other] for other in order), edges if with_edges else ()), order))
        return min(images)

    def add_window(self, window: list[int]) -> None:
        """Add a pattern that scores each cell of a window by the states of its other cells."""
        rows, columns = np.divmod(window, self._board.width)
        is_on_edge = bool({0, self._board.height - 1} & set(rows) or {0, self._board.width - 1} & set(columns))
        contents = all_contents(len(window), self._states)
        genes = []
        for with_edges in sorted({False, is_on_edge}):
            for place, cell in enumerate(window):
                key, order = self._least_image(window, place, with_edges)
                genes.append((cell, self._genes(key, contents[:, order] @ self._states ** np.arange(len(order)))))
        self._add(digit_weights(window, self._states), genes)

    def layout(self) -> PatternLayout:
        entries = np.concatenate(self._tables, dtype=np.int32)
        return make_layout(self._board.reading, self._patterns, entries, self._board.landings)


def build_windows(board: Board) -> PatternLayout:
    """Return the layout of the genome `windows` for a board. Its logits are the genes."""
    builder = _Builder(board)
    for cell in range(board.cells):
        builder.add_cell(cell)
    for window in placements(board, rectangle(2, 2)):
        builder.add_window(window)
    for length in _LINE_LENGTHS:
        for direction in DIRECTIONS:
            for cells in placements(board, line(direction, range(length))):
                builder.add_line(cells)
    return builder.layout()
