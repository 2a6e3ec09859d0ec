"""Which groups of cells a placement is judged by, and which of them share their genes.

Stored runs depend on the order of the genes: another layout needs a genome with another name.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gamesenv.core.symmetries import square_symmetries
from gamesenv_agents.genetic.policy import PHASES, Patterns

Cell = tuple[int, int]

_MOST_GENES_A_GROUP = 256
_SMALL_BOARD = 5
_RAY = 3
_LINES = ((0, 1), (1, 0), (1, 1), (1, -1))
_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))

_EMPTY = np.zeros(0, np.int32)
NO_PATTERNS = Patterns(0, 0, 0, 0, 0, _EMPTY, _EMPTY, _EMPTY, np.zeros((0, 3), np.int32))


def _groups(cell: Cell, size: int, longest: int) -> Iterator[list[Cell]]:
    """No cells, the nearest on each line, each corner of the ring around it, and on a small board each other cell."""

    def on_board(offsets: Sequence[Cell]) -> list[Cell]:
        reached = [(cell[0] + down, cell[1] + right) for down, right in offsets]
        return [(row, column) for row, column in reached if 0 <= row < size and 0 <= column < size][:longest]

    yield []
    steps = sorted((step for step in range(1 - size, size) if step), key=abs)
    lines = [on_board([(down * step, right * step) for step in steps]) for down, right in _LINES]
    corners = [on_board([(down, 0), (0, right), (down, right)]) for down, right in _CORNERS]
    yield from (group for group in lines + corners if len(group) > 1)
    if size <= _SMALL_BOARD:
        yield from ([divmod(other, size)] for other in range(size * size) if divmod(other, size) != cell)


def _rays(cell: Cell, size: int) -> Iterator[tuple[bool, list[Cell]]]:
    """The nearest cells in each direction, and whether that is a diagonal."""
    for down, right in (*_LINES, *((-down, -right) for down, right in _LINES)):
        reached = [(cell[0] + down * step, cell[1] + right * step) for step in range(1, _RAY + 1)]
        if ray := [(row, column) for row, column in reached if 0 <= row < size and 0 <= column < size]:
            yield bool(down and right), ray


def _canonical(cell: Cell, group: list[Cell], size: int) -> tuple[tuple[Cell, ...], list[Cell]]:
    """The least of the eight images of a cell and its group, and the group in the order of that image."""
    candidates = []
    for permutation in square_symmetries(size):
        images = {each: divmod(int(permutation[each[0] * size + each[1]]), size) for each in (cell, *group)}
        members = sorted(group, key=images.__getitem__)
        candidates.append((tuple(images[each] for each in (cell, *members)), members))
    return min(candidates)


def build_patterns(
    size: int, planes: int, planes_first: bool, codes: Sequence[int], actions: int
) -> tuple[Patterns, int]:
    """The tables, and the number of genes. Actions run through the cells once or more. `codes` are a cell's states."""
    cells = size * size
    states = len(codes)
    genes = 0
    longest = max(length for length in range(1, 9) if states**length <= _MOST_GENES_A_GROUP)
    starts: dict[object, int] = {}

    def start_of(key: object, count: int) -> int:
        nonlocal genes
        if key not in starts:
            starts[key] = genes
            genes += count
        return starts[key]

    def row(key: object, members: list[Cell], phased: bool) -> list[int]:
        members = members[:longest]
        count = states ** len(members)
        numbers = [down * size + right for down, right in members]
        start = start_of(key, count * (PHASES if phased else 1))
        return [start, count * phased, len(members), *numbers, *[0] * (longest - len(members))]

    stage = []
    first = [0]
    rows = []
    for action in range(actions):
        way = action // cells
        cell = divmod(action % cells, size)
        stage.append(start_of(("stage", way, _canonical(cell, [], size)[0]), cells + 1))
        places = action < actions - actions % cells
        for group in _groups(cell, size, longest) if places else [[]]:
            key, members = _canonical(cell, group, size)
            rows.append(row((way, key), members, phased=False))
        # Rays share their genes over the whole board, so what a run of pieces is worth is learnt only once.
        for diagonal, ray in _rays(cell, size) if places else ():
            rows.append(row((way, diagonal, len(ray)), ray, phased=True))
        first.append(len(rows))
    state_of = np.zeros(1 << planes, np.int32)
    state_of[list(codes)] = range(states)
    strides = (cells, 1) if planes_first else (1, planes)
    tables = (np.array(table, np.int32) for table in (stage, first, rows))
    return Patterns(planes, cells, *strides, states, state_of, *tables), genes
