"""Move generation and disc flipping on a square bitboard, in which cell `row * size + column` is that bit.

A *run* is an unbroken straight line of discs that can be flipped. A placed disc flips a run if a disc that can close it
lies at the far end. The functions take the flippable discs as `runs` and the closing discs as `ends`. In Reversi these
are the opponent's discs and the mover's.

Two operations do most of the work. `placements` finds all legal cells at once, by shifting `ends` through `runs` in
every direction. `enclosed` finds the flips of one move, by locating the first cell that is not in `runs` on each
precomputed ray from it. Both handle the four axes together, in the lanes of an LLVM vector. Each such instruction has a
typer, which emits the vector code, and a Python body that computes the same result.

A game's params start with the geometry of the board:

SIZE     The number of cells along a side.
BOARD    The mask of all cells.
INNER    The mask of all cells except the left and right columns.
CORNERS  The mask of the four corners.
VARIANT  A word for the game's own use.
RAYS     The start of eight masks for each cell: the four rays towards higher cells, then the four towards lower.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from gamesenv.core.jit import inline, instruction
from gamesenv.core.jit.bits import ONE, ZERO, Bits, lowest, unpack_bits
from gamesenv.core.simulator.rows import Ints, Observation, Row

SIZE, BOARD, INNER, CORNERS, VARIANT, RAYS = range(6)
_DIRECTIONS = ((0, 1), (1, -1), (1, 0), (1, 1), (0, -1), (-1, 1), (-1, 0), (-1, -1))
_FOUR = types.UniTuple(types.uint64, 4)
_FOUR_WORDS = ir.VectorType(ir.IntType(64), 4)


def geometry(size: int, variant: int = 0) -> Row:
    """Return the params for a board of `size` by `size` cells. `variant` is stored for the game's own use."""
    cells = [(row, column) for row in range(size) for column in range(size)]

    def mask(chosen: list[tuple[int, int]]) -> int:
        return sum(1 << (row * size + column) for row, column in chosen if (row, column) in cells)

    ends = (0, size - 1)
    inner = mask([cell for cell in cells if cell[1] not in ends])
    corners = mask([(row, column) for row in ends for column in ends])
    rays = [
        mask([(row + down * step, column + right * step) for step in range(1, size)])
        for row, column in cells
        for down, right in _DIRECTIONS
    ]
    return np.array([size, mask(cells), inner, corners, variant, *rays], np.uint64)


def _lanes(builder: Any, words: list[Any]) -> Any:
    """Pack four words into an LLVM vector, with one lane for each axis. Numba would process them one by one."""
    vector = _FOUR_WORDS(None)
    for lane, word in enumerate(words):
        vector = builder.insert_element(vector, word, ir.IntType(32)(lane))
    return vector


def _union(builder: Any, vector: Any) -> Any:
    """Emit the bitwise OR of a vector's four lanes."""
    return reduce(builder.or_, (builder.extract_element(vector, ir.IntType(32)(lane)) for lane in range(4)))


def _beyond_runs_typer(context: Any, ends: Any, runs: Any, steps: Any) -> Any:
    """Type `_beyond_runs`, and emit it as a parallel-prefix fill that advances by one, one, two and two cells."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _lanes(builder, [arguments[0]] * 4)
        inside, step = (_lanes(builder, cgutils.unpack_tuple(builder, each)) for each in arguments[1:])
        stride = builder.add(step, step)
        beyond = []
        for shift in (builder.shl, builder.lshr):
            pairs = builder.and_(inside, shift(inside, step))
            reached = builder.and_(inside, shift(start, step))
            for through, by in ((inside, step), (pairs, stride), (pairs, stride)):
                reached = builder.or_(reached, builder.and_(through, shift(reached, by)))
            beyond.append(shift(reached, step))
        return _union(builder, builder.or_(*beyond))

    return types.uint64(types.uint64, _FOUR, _FOUR), generate


def _runs_on_rays_typer(context: Any, params: Any, first_ray: Any, ends: Any, runs: Any, steps: Any) -> Any:
    """Type `_runs_on_rays`, and emit it with one vector for the four upward rays and one for the four downward."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = context.make_array(params)(context, builder, arguments[0]).data
        rays = builder.bitcast(builder.gep(words, [arguments[1]]), _FOUR_WORDS.as_pointer())
        ends = _lanes(builder, [arguments[2]] * 4)
        no_runs = _lanes(builder, [builder.not_(arguments[3])] * 4)
        step = _lanes(builder, cgutils.unpack_tuple(builder, arguments[4]))
        nothing = _FOUR_WORDS(None)

        # On a ray towards higher cells, the run ends at the lowest bit that is not in `runs`.
        ray = builder.load(rays, align=8)
        stops = builder.and_(ray, no_runs)
        stop = builder.and_(builder.and_(stops, builder.sub(nothing, stops)), ends)
        run = builder.and_(ray, builder.sub(stop, _FOUR_WORDS([1] * 4)))
        upwards = builder.select(builder.icmp_unsigned("==", stop, nothing), nothing, run)

        # On a ray towards lower cells, the run ends at the highest such bit. That bit is in `ends` exactly if the stops
        # in `ends` form a larger number than the other stops.
        ray = builder.load(builder.gep(rays, [ir.IntType(64)(1)]), align=8)
        stops = builder.and_(ray, no_runs)
        is_enclosed = builder.icmp_signed(">", builder.and_(stops, ends), builder.and_(stops, builder.not_(ends)))
        for _ in range(3):  # Extend the stops to the far end of the ray, which leaves only the run.
            stops = builder.or_(stops, builder.lshr(stops, step))
            step = builder.add(step, step)
        downwards = builder.select(is_enclosed, builder.and_(ray, builder.not_(stops)), nothing)
        return _union(builder, builder.or_(upwards, downwards))

    return types.uint64(params, types.int64, types.uint64, types.uint64, _FOUR), generate


@instruction(_beyond_runs_typer)
def _beyond_runs(ends: Bits, runs: tuple[Bits, ...], steps: tuple[Bits, ...]) -> Bits:
    """Return the cells just past each run of up to six discs that starts beside `ends`.

    `runs` and `steps` hold, for each of the four axes, the discs that can form a run and the distance between cells.
    """
    beyond = ZERO
    for inside, step in zip(runs, steps, strict=True):
        for shift in (np.left_shift, np.right_shift):
            reached = inside & shift(ends, step)
            for _ in range(5):
                reached |= inside & shift(reached, step)
            beyond |= shift(reached, step)
    return beyond


@instruction(_runs_on_rays_typer)
def _runs_on_rays(params: Row, first_ray: int, ends: Bits, runs: Bits, steps: tuple[Bits, ...]) -> Bits:
    """Return the runs that a disc of `ends` closes, on the eight rays that start at `params[first_ray]`."""
    closed = 0
    for number, ray in enumerate(params[first_ray : first_ray + 8].tolist()):
        stops = ray & ~int(runs)
        stop = stops & -stops if number < 4 else 1 << stops.bit_length() >> 1
        if stop & int(ends):
            closed |= ray & (stop - 1 if number < 4 else -2 * stop)
    return Bits(closed)


@inline
def placements(params: Row, ends: Bits, runs: Bits) -> Bits:
    """Return the empty cells from which a run of `runs` leads to a disc of `ends`: the legal placements.

    Every disc on the board must be in either `ends` or `runs`.
    """
    size = params[SIZE]
    inner = runs & params[INNER]
    beyond = _beyond_runs(ends, (inner, inner, runs, inner), (ONE, size - ONE, size, size + ONE))
    cells: Bits = beyond & params[BOARD] & ~(ends | runs)
    return cells


@inline
def enclosed(params: Row, ends: Bits, runs: Bits, cell: int) -> Bits:
    """Return the discs of `runs` that a disc placed on `cell` would flip."""
    size = params[SIZE]
    return _runs_on_rays(params, RAYS + 8 * cell, ends, runs, (ONE, size - ONE, size, size + ONE))


@inline
def beside_open_corners(params: Row, discs: Bits) -> Bits:
    """Return the X-squares that are diagonally next to an empty corner. A disc there tends to give the corner away."""
    corners = params[CORNERS] & ~discs
    size = params[SIZE]
    near = (corners << (size + ONE)) | (corners >> (size + ONE))
    near |= (corners << (size - ONE)) | (corners >> (size - ONE))
    cells: Bits = near & params[INNER]
    return cells


@inline
def around(params: Row, discs: Bits) -> Bits:
    """Return the cells of `discs` together with their eight neighbours.

    A cell in the left or right column adds only its neighbours above and below.
    """
    inner = discs & params[INNER]
    wide = discs | (inner << ONE) | (inner >> ONE)
    cells: Bits = (wide | (wide << params[SIZE]) | (wide >> params[SIZE])) & params[BOARD]
    return cells


@inline
def list_cells(cells: Bits, offset: int, actions: Ints, count: int) -> int:
    """Write `offset + cell` for each of `cells` into `actions` from index `count` on, and return the new count."""
    while cells:
        actions[count] = offset + lowest(cells)
        cells &= cells - ONE
        count += 1
    return count


@inline
def fill_plane(observation: Observation, plane: int, cells: int, bits: Bits) -> None:
    """Write a bitboard into one plane of a flat observation."""
    unpack_bits(observation, plane * cells, cells, bits)
