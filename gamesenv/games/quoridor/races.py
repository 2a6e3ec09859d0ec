"""The kernels of the two-player tablebase, which solve every placement of the pawns for one set of walls.

Walls are never removed, so only pawn moves can repeat a position. Once all sets with one more wall are solved, every
wall move leads to a known value. What remains is a small game of pawn moves, called a *race*, which is solved by
iterating the minimax equations until no value changes.

A *set* of walls is a row of two words: the horizontal slots and the vertical slots. A race's table has one byte for
each (mover, seat 0's square, seat 1's square), leaving out each pawn's goal rank. A higher byte `v` is better for the
mover:

v < DRAW  The mover loses in 2 * v plies.
DRAW      Neither side can force a win within 253 plies.
v > DRAW  The mover wins in 2 * (WIN - v) + 1 plies.
VOID      The position cannot arise.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, int64, lowest
from gamesenv.core.simulator.rows import Ints, Row, Rows
from gamesenv.games.quoridor.board import (
    NOWHERE,
    STRIDE,
    Exits,
    area_of,
    destinations,
    distance,
    first_cell,
    free_slots,
    goal,
    with_wall,
    without_first,
)
from gamesenv.games.quoridor.rules import HEIGHT, HORIZONTAL, VERTICAL, WIDTH, exits_of

Values: TypeAlias = NDArray[np.uint8]
Links: TypeAlias = NDArray[np.uint16]
DRAW = 127
WIN = 254
VOID = 255
_MOST_STEPS = 5
"""The largest number of pawn moves in a two-player position: three steps and two sideways jumps."""


@inline
def squares(params: Row) -> int:
    """Return the number of squares on which a pawn can stand before it reaches its goal."""
    return int64(params[WIDTH] * (params[HEIGHT] - ONE))


@inline
def _square(params: Row, seat: int, cell: int) -> int:
    """Return a cell's index among the seat's squares. On the seat's goal rank it is outside `range(squares)`."""
    return (cell // STRIDE - seat) * int64(params[WIDTH]) + cell % STRIDE


@inline
def entry(params: Row, mover: int, first: int, second: int) -> int:
    """Return the index in a race's table for `mover` to move, with the pawns on the cells `first` and `second`."""
    return (mover * squares(params) + _square(params, 0, first)) * squares(params) + _square(params, 1, second)


@kernel
def find(sets: Rows, horizontal: Bits, vertical: Bits) -> int:
    """Return the index of a set of walls in the sorted `sets`, by binary search. The set must be present."""
    low = 0
    high = len(sets) - 1
    while low < high:
        middle = (low + high) >> 1
        if sets[middle, 0] < horizontal or (sets[middle, 0] == horizontal and sets[middle, 1] < vertical):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def extend(params: Row, root: Row, sets: Rows, larger: Rows) -> int:
    """Return the number of sets that extend one of `sets` by a wall, and write as many as fit into `larger`.

    Walls are added to those of `root` in a fixed order, so that each set is generated only once.
    """
    count = 0
    for index in range(len(sets)):
        horizontal = sets[index, 0]
        vertical = sets[index, 1]
        added_h = horizontal ^ root[HORIZONTAL]
        added_v = vertical ^ root[VERTICAL]
        free_h, free_v = free_slots(params, horizontal, vertical)
        if added_v:  # In that order, all horizontal walls come before the vertical ones.
            free_h = ZERO
        for direction, (free, added) in enumerate(((free_h, added_h), (free_v, added_v))):
            while free:
                wall = free & (ZERO - free)
                free ^= wall
                if wall > added:
                    if count < len(larger):
                        larger[count, 0] = horizontal
                        larger[count, 1] = vertical
                        larger[count, direction] |= wall
                    count += 1
    return count


@inline
def _exits(root: Row, walls: Row) -> Exits:
    """Return the exits of `root` after the set `walls` is added."""
    exits = exits_of(root)
    for direction in range(2):
        slots = walls[direction]
        while slots:
            exits = with_wall(exits, lowest(slots), direction == 1)
            slots &= slots - ONE
    return exits


@kernel
def _by_distance(params: Row, exits: Exits, seat: int, cells: Ints) -> int:
    """Write the cells from which `seat` can reach its goal into `cells`, nearest first, and return their number."""
    width = int64(params[WIDTH])
    count = 0
    for square in range(squares(params)):
        cell = (square // width + seat) * STRIDE + square % width
        steps = distance(exits, cell, goal(params, seat))
        if steps != NOWHERE:  # This is an insertion sort on `steps << 8 | cell`.
            slot = count
            while slot > 0 and cells[slot - 1] >> 8 > steps:
                cells[slot] = cells[slot - 1]
                slot -= 1
            cells[slot] = steps << 8 | cell
            count = count + 1
    for slot in range(count):
        cells[slot] &= 255
    return count


@kernel
def _link(params: Row, exits: Exits, cells: Ints, links: Links) -> int:
    """Build the graph of pawn moves in `links`, and return the number of positions.

    Each row holds a position's table index, followed by the indices that its pawn moves lead to. Two indices past the
    end of the table stand for "no move" and for a move onto the goal. Positions near the goals come first, which makes
    `_race` converge in fewer passes.
    """
    size = 2 * squares(params) ** 2
    count = 0
    firsts = _by_distance(params, exits, 0, cells[0])
    seconds = _by_distance(params, exits, 1, cells[1])
    for first in cells[0, :firsts]:
        for second in cells[1, :seconds]:
            if first == second:
                continue
            pawns = area_of(first)[0] | area_of(second)[0], area_of(first)[1] | area_of(second)[1]
            for mover in range(2):
                links[count, 0] = entry(params, mover, first, second)
                low, high = destinations(exits, second if mover else first, pawns)
                for slot in range(1, 1 + _MOST_STEPS):
                    links[count, slot] = size
                    if low | high:
                        cell = first_cell(low, high)
                        low, high = without_first(low, high)
                        after = entry(params, 0, first, cell) if mover else entry(params, 1, cell, second)
                        home = not 0 <= _square(params, mover, cell) < squares(params)
                        links[count, slot] = size + 1 if home else after
                count += 1
    return count


@kernel
def _race(links: Links, walled: Values, values: Values) -> None:
    """Solve one race, writing its table into `values`.

    `walled[entry]` is the lowest value that a wall move can leave the opponent with, or VOID if there is no wall move.
    Every position starts as a draw, and wins and losses propagate until nothing changes. A position that is still a
    draw then is a draw by repetition.
    """
    values[:] = VOID
    values[-1] = 0
    for index in range(len(links)):
        values[links[index, 0]] = DRAW
    changed = True
    while changed:
        changed = False
        for index in range(len(links)):
            here = links[index, 0]
            worst = walled[here]
            for slot in range(1, 1 + _MOST_STEPS):
                worst = min(worst, values[links[index, slot]])
            value = WIN - worst + (worst > DRAW)  # Negate the opponent's value, and add one ply.
            changed |= value != values[here]
            values[here] = value


@kernel
def _take_lower(target: Values, source: Values) -> None:
    for index in range(len(target)):
        target[index] = min(target[index], source[index])


@allocating_kernel
def solve_sets(
    params: Row,
    root: Row,
    stocks: tuple[int, int],
    added: int,
    sets: Rows,
    tables: Values,
    larger_sets: Rows,
    larger_tables: Values,
    stop: Ints,
) -> None:
    """Solve the races of `sets`, each of which has `added` more walls than the root.

    Args:
        params: The game's params.
        root: The row from which the tablebase is built.
        stocks: The two seats' walls in hand at the root.
        added: The number of walls that have been placed since the root.
        sets: The sets of walls to solve.
        tables: The output, of shape (sets, splits, entries). A split says who placed the added walls: in split `s`,
            seat 0 placed `s + max(0, added - stocks[1])` of them.
        larger_sets: The sorted sets with one more wall, which is empty in the last layer.
        larger_tables: The solved tables of `larger_sets`.
        stop: A flag that makes the kernel return early once `stop[0]` is set.
    """
    half = squares(params) ** 2
    cells = np.empty((2, squares(params)), np.int64)
    links = np.empty((2 * half, 1 + _MOST_STEPS), np.uint16)
    walled = np.empty(2 * half, np.uint8)
    values = np.empty(2 * half + 2, np.uint8)
    children = np.empty(128, np.int64)
    for index in range(len(sets)):
        if stop[0]:
            return
        horizontal = sets[index, 0]
        vertical = sets[index, 1]
        count = 0
        free_h, free_v = free_slots(params, horizontal, vertical) if len(larger_sets) else (ZERO, ZERO)
        while free_h | free_v:
            wall_h, wall_v = (bit(lowest(free_h)), ZERO) if free_h else (ZERO, bit(lowest(free_v)))
            free_h = free_h ^ wall_h
            free_v = free_v ^ wall_v
            children[count] = find(larger_sets, horizontal | wall_h, vertical | wall_v)
            count += 1
        positions = _link(params, _exits(root, sets[index]), cells, links)
        for split in range(tables.shape[1]):
            placed_by_first = split + max(0, added - stocks[1])
            next_split = placed_by_first - max(0, added + 1 - stocks[1])
            walled[:] = VOID
            for child in children[:count]:
                if placed_by_first < stocks[0]:
                    _take_lower(walled[:half], larger_tables[child, next_split + 1, half:])
                if added - placed_by_first < stocks[1]:
                    _take_lower(walled[half:], larger_tables[child, next_split, :half])
            _race(links[:positions], walled, values)
            tables[index, split] = VOID
            _take_lower(tables[index, split], values)
