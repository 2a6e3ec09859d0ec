"""Kernels of the two-player tablebase: every placing of the pawns, solved for one set of walls.

Walls are never taken back, so only pawn moves can go round in circles. Once the sets with one
more wall are solved, a wall move is an exit of known value, and what is left is a small race.

A *set* is a row (horizontal slots, vertical slots). A race's table has a byte for each
(mover, seat 0's square, seat 1's square), goal ranks left out. A higher byte is better for the mover:

    v < DRAW   loses in 2v plies        v > DRAW   wins in 2 * (WIN - v) + 1 plies
    DRAW       neither can force a win within 253 plies        VOID   cannot arise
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


@inline
def squares(params: Row) -> int:
    """The squares on which a pawn that has not arrived can stand."""
    return int64(params[WIDTH] * (params[HEIGHT] - ONE))


@inline
def _square(params: Row, seat: int, cell: int) -> int:
    """Outside `range(squares)` on the seat's goal rank."""
    return (cell // STRIDE - seat) * int64(params[WIDTH]) + cell % STRIDE


@inline
def entry(params: Row, mover: int, first: int, second: int) -> int:
    """The index in a race's table, from the cells of the two pawns."""
    return (mover * squares(params) + _square(params, 0, first)) * squares(params) + _square(params, 1, second)


@kernel
def find(sets: Rows, horizontal: Bits, vertical: Bits) -> int:
    """The index of a set that is among the sorted `sets`."""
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
    """Count the sets with one more wall, and write as many as `larger` holds.

    Walls are added to the root's in a fixed order, so each set comes up once.
    """
    count = 0
    for index in range(len(sets)):
        horizontal = sets[index, 0]
        vertical = sets[index, 1]
        added_h = horizontal ^ root[HORIZONTAL]
        added_v = vertical ^ root[VERTICAL]
        free_h, free_v = free_slots(params, horizontal, vertical)
        if added_v:  # Horizontal walls come first in that order.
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
    exits = exits_of(root)
    for direction in range(2):
        slots = walls[direction]
        while slots:
            exits = with_wall(exits, lowest(slots), direction == 1)
            slots &= slots - ONE
    return exits


@kernel
def _by_distance(params: Row, exits: Exits, seat: int, cells: Ints) -> int:
    """List the cells from which the seat can get home, nearest first, and return how many there are."""
    width = int64(params[WIDTH])
    count = 0
    for square in range(squares(params)):
        cell = (square // width + seat) * STRIDE + square % width
        steps = distance(exits, cell, goal(params, seat))
        if steps != NOWHERE:  # Insertion sort, with the distance kept above the cell's byte for now.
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
    """Write a row for each possible position: its entry, then those after each pawn move. Returns the count.

    The two entries past the table's end stand for no move, and for a step onto the goal.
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
    """Solve in place. `walled` holds, for each entry, the worst that a wall can leave the other side.

    Everything starts as a draw, and wins and losses spread until nothing changes. What is still a
    draw then is one by repetition.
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
            value = WIN - worst + (worst > DRAW)  # The other side's value, negated and one ply further away.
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
    """Fill `tables` (sets, splits, entries) for sets with `added` more walls than the root.

    Split `s` is the case in which seat 0 placed `s + max(0, added - stocks[1])` of them.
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
