"""The genome `windows`: few genes for a board of any shape, since evolution learns each gene slowly.

A placement is judged by its cell, by the 2x2 windows around it, and by how many pieces of each kind stand on the
short lines through it. Where pieces stack, the lines through the cell that it opens count too. Windows and lines
share their genes wherever they lie, and windows on an edge have further ones.

Stored runs depend on the order of the genes: another layout needs a genome with another name.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from gamesenv.core.simulator.rows import Ints
from gamesenv.networks.boards import MOST_CELLS, MOST_STATES, Board
from gamesenv.networks.patterns import PHASE, PHASES, Pattern, PatternLayout, make_layout
from gamesenv_agents.common.run_settings import Settings

_Cell = Annotated[int, Field(ge=0, lt=MOST_CELLS)]
_LINE_LENGTHS = (4, 5)
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_WINDOW = ((0, 0), (0, 1), (1, 0), (1, 1))
_COLUMNS = 1 + 2 * max(_LINE_LENGTHS)


class StoredBoard(Settings):
    """A `Board` in a run, so that the champion of an external environment plays without it."""

    height: int = Field(ge=2)
    width: int = Field(ge=2)
    places: list[list[Annotated[int, Field(ge=0)]]] = Field(min_length=1, max_length=8)
    state_of: list[Annotated[int, Field(ge=0, lt=MOST_STATES)]]
    landings: list[list[_Cell]]
    symmetries: list[list[_Cell]] = Field(min_length=1, max_length=64)

    @classmethod
    def of(cls, board: Board) -> "StoredBoard":
        arrays = {name: np.asarray(getattr(board, name)).tolist() for name in ("places", "state_of", "symmetries")}
        return cls.checked(board._asdict() | arrays)

    def board(self, inputs: int, actions: int) -> Board:
        """Compiled code will use its numbers as indices, without checks."""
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


def _groups(board: Board, offsets: Sequence[tuple[int, int]]) -> Iterator[list[int]]:
    """The cells of a shape, at each place where it fits."""
    for top, left in np.ndindex(board.height, board.width):
        cells = [(top + down, left + right) for down, right in offsets]
        if all(row < board.height and 0 <= column < board.width for row, column in cells):
            yield [row * board.width + column for row, column in cells]


class _Builder:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._states = int(board.state_of.max()) + 1
        self._opened_by = {upper: lower for stack in board.landings for lower, upper in pairwise(stack)}
        self._gene_count = 0
        self._first_genes: dict[object, int] = {}
        self._first_entries: dict[bytes, int] = {}
        self._tables: list[Ints] = []
        self._patterns: list[Pattern] = []

    def _genes(self, key: object, codes: Ints) -> Ints:
        """A gene for each code. All that has the same key shares them."""
        if key not in self._first_genes:
            self._first_genes[key] = self._gene_count
            self._gene_count += int(codes.max()) + 1
        return self._first_genes[key] + codes

    def _add(self, weights: dict[int, int], columns: list[tuple[int, Ints]]) -> None:
        """Each column is a cell, and the genes that speak for placing there."""
        table = np.zeros((len(columns[0][1]), _COLUMNS), np.int64)
        table[:, 1 : 1 + len(columns)] = np.transpose([genes for _, genes in columns])
        if table.tobytes() not in self._first_entries:
            self._first_entries[table.tobytes()] = sum(map(len, self._tables))
            self._tables.append(table)
        targets = [(cell, 1 + index) for index, (cell, _) in enumerate(columns)]
        self._patterns.append(Pattern(self._first_entries[table.tobytes()], weights, targets))

    def _contents(self, length: int) -> Ints:
        """A row for all that can stand on so many cells."""
        return np.arange(self._states**length)[:, None] // self._states ** np.arange(length) % self._states

    def _weights(self, group: list[int]) -> dict[int, int]:
        return {cell: self._states**place for place, cell in enumerate(group)}

    def add_cell(self, cell: int) -> None:
        first_image = min(int(symmetry[cell]) for symmetry in self._board.symmetries)
        self._add({PHASE: 1}, [(cell, self._genes(("cell", first_image), np.arange(PHASES)))])

    def add_line(self, line: list[int]) -> None:
        # The cell in question is empty, so the pieces on the whole line are those on its other cells.
        contents = np.sort(self._contents(len(line)), axis=1)
        counts = np.unique(contents[:, 1:], axis=0, return_inverse=True)[1].ravel()
        openers = [self._opened_by[cell] for cell in line if cell in self._opened_by]
        columns = [(cell, self._genes(("line", len(line)), counts)) for cell in line]
        columns += [(cell, self._genes(("opened", len(line)), counts)) for cell in openers if cell not in line]
        self._add(self._weights(line), columns)

    def _least_image(self, window: list[int], place: int, with_edges: bool) -> tuple[object, list[int]]:
        """A key that all images of one cell of a window have, and the other cells' places in that key's order."""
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
        rows, columns = np.divmod(window, self._board.width)
        is_on_edge = bool({0, self._board.height - 1} & set(rows) or {0, self._board.width - 1} & set(columns))
        contents = self._contents(len(window))
        genes = []
        for with_edges in sorted({False, is_on_edge}):
            for place, cell in enumerate(window):
                key, order = self._least_image(window, place, with_edges)
                genes.append((cell, self._genes(key, contents[:, order] @ self._states ** np.arange(len(order)))))
        self._add(self._weights(window), genes)

    def layout(self) -> PatternLayout:
        entries = np.concatenate(self._tables, dtype=np.int32)
        return make_layout(self._board.reading, self._patterns, entries, self._board.landings)


def build_windows(board: Board) -> PatternLayout:
    """Its logits are the genes."""
    builder = _Builder(board)
    for cell in range(board.height * board.width):
        builder.add_cell(cell)
    for window in _groups(board, _WINDOW):
        builder.add_window(window)
    for length in _LINE_LENGTHS:
        for down, right in _DIRECTIONS:
            for line in _groups(board, [(down * step, right * step) for step in range(length)]):
                builder.add_line(line)
    return builder.layout()
