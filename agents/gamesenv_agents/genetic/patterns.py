"""The pattern layout of the genome `patterns`: the groups of cells that score a placement on a square board.

Groups that are images of each other under a rotation or a reflection share their genes.

Stored runs depend on the order of the genes: another layout needs a genome with another name.
"""

from collections.abc import Hashable, Iterator

import numpy as np

from gamesenv.networks.boards import Board
from gamesenv.networks.cell_groups import DIRECTIONS, SharedRows, cells_at, digit_weights, line, longest_group
from gamesenv.networks.patterns import PHASE, PHASES, PIECES, Pattern, PatternLayout, make_layout

_MOST_GENES_A_GROUP = 256
_MOST_CELLS_A_GROUP = 8
_SMALL_BOARD = 5
_RAY = 3
_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def _groups(board: Board, cell: int, longest: int) -> Iterator[list[int]]:
    """Yield the groups of up to `longest` cells that score a placement on `cell`.

    They are the empty group (a bias), the nearest cells on each line through the cell, the three other cells of each
    2x2 window that holds it, and on a small board every other cell alone.
    """
    yield []
    steps = sorted((step for step in range(1 - board.width, board.width) if step), key=abs)
    lines = [line(direction, steps) for direction in DIRECTIONS]
    corners = [[(down, 0), (0, right), (down, right)] for down, right in _CORNERS]
    groups = [cells_at(board, cell, offsets)[:longest] for offsets in lines + corners]
    yield from (group for group in groups if len(group) > 1)
    if board.width <= _SMALL_BOARD:
        yield from ([other] for other in range(board.cells) if other != cell)


def _rays(board: Board, cell: int) -> Iterator[tuple[bool, list[int]]]:
    """Yield, for each direction that stays on the board, whether it is diagonal and its nearest cells to `cell`."""
    for down, right in (*DIRECTIONS, *((-down, -right) for down, right in DIRECTIONS)):
        if ray := cells_at(board, cell, line((down, right), range(1, _RAY + 1))):
            yield bool(down and right), ray


def _canonical(board: Board, cell: int, group: list[int]) -> tuple[tuple[int, ...], list[int]]:
    """Return the smallest image of a cell and its group under the symmetries, and the group in that image's order."""
    candidates = []
    for symmetry in board.symmetries:
        images = {each: int(symmetry[each]) for each in (cell, *group)}
        members = sorted(group, key=images.__getitem__)
        candidates.append((tuple(images[each] for each in (cell, *members)), members))
    return min(candidates)


def build_patterns(board: Board) -> PatternLayout:
    """Return the layout of the genome `patterns` for a board from `square_board`. Its logits are the genes."""
    actions = len(board.landings)
    states = board.states
    longest = longest_group(states, _MOST_GENES_A_GROUP, _MOST_CELLS_A_GROUP)
    genes = SharedRows()
    patterns = []

    def add(action: int, key: Hashable, count: int, weights: dict[int, int]) -> None:
        patterns.append(Pattern(genes.start_of(key, count), weights, [(action, 1)]))

    for action in range(actions):
        way, cell = divmod(action, board.cells)
        add(action, ("stage", way, _canonical(board, cell, [])[0]), board.cells + 1, {PIECES: 1})
        is_placement = action < actions - actions % board.cells
        for group in _groups(board, cell, longest) if is_placement else [[]]:
            key, members = _canonical(board, cell, group)
            add(action, (way, key), states ** len(members), digit_weights(members[::-1], states))
        # Rays share their genes over the whole board, so the value of a run of pieces is learnt only once.
        for diagonal, ray in _rays(board, cell) if is_placement else ():
            count = states ** len(ray[:longest])
            weights = digit_weights(ray[:longest][::-1], states) | {PHASE: count}
            add(action, (way, diagonal, len(ray)), count * PHASES, weights)
    entries = np.outer(range(genes.end), [0, 1]).astype(np.int32)
    return make_layout(board.reading, patterns, entries, board.landings)
