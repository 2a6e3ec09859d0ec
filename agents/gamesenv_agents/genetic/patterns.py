"""Which groups of cells a placement is judged by, and which of them share their genes.

Stored runs depend on the order of the genes: another layout needs a genome with another name.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gamesenv.core.game.symmetries import square_symmetries
from gamesenv.networks.patterns import PHASE, PHASES, PIECES, Pattern, PatternLayout, Reading, make_layout

Cell = tuple[int, int]

_MOST_GENES_A_GROUP = 256
_SMALL_BOARD = 5
_RAY = 3
_LINES = ((0, 1), (1, 0), (1, 1), (1, -1))
_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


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


def build_patterns(size: int, planes: int, planes_first: bool, codes: Sequence[int], actions: int) -> PatternLayout:
    """Its logits are the genes. Actions run through the cells once or more. `codes` are a cell's states."""
    cells = size * size
    states = len(codes)
    genes = 0
    longest = max(length for length in range(1, 9) if states**length <= _MOST_GENES_A_GROUP)
    starts: dict[object, int] = {}
    patterns = []

    def add(action: int, key: object, count: int, weights: dict[int, int]) -> None:
        nonlocal genes
        if key not in starts:
            starts[key] = genes
            genes += count
        patterns.append(Pattern(starts[key], weights, [(action, 1)]))

    def digits(members: list[Cell]) -> dict[int, int]:
        return {row * size + column: states**place for place, (row, column) in enumerate(reversed(members[:longest]))}

    for action in range(actions):
        way = action // cells
        cell = divmod(action % cells, size)
        add(action, ("stage", way, _canonical(cell, [], size)[0]), cells + 1, {PIECES: 1})
        places = action < actions - actions % cells
        for group in _groups(cell, size, longest) if places else [[]]:
            key, members = _canonical(cell, group, size)
            add(action, (way, key), states ** len(members), digits(members))
        # Rays share their genes over the whole board, so what a run of pieces is worth is learnt only once.
        for diagonal, ray in _rays(cell, size) if places else ():
            count = states ** len(ray[:longest])
            add(action, (way, diagonal, len(ray)), count * PHASES, digits(ray) | {PHASE: count})
    state_of = np.zeros(1 << planes, np.float32)
    state_of[list(codes)] = range(states)
    plane_stride, cell_stride = (cells, 1) if planes_first else (1, planes)
    reading = Reading(cells, cell_stride, np.arange(planes) * plane_stride, state_of)
    return make_layout(
        reading, patterns, np.outer(range(genes), [0, 1]).astype(np.int32), [[action] for action in range(actions)]
    )
