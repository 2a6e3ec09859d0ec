"""Detection of Reversi's stable discs, which can never be flipped again.

The opponent's stable discs put an upper bound on the mover's final margin, which lets the solver cut off a search.
`stable_discs` finds stable discs anywhere on a board of any size, but may miss some. `stable_edge_count` looks only at
the edges of an 8x8 board, in a precomputed table.
"""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, int64, popcount
from gamesenv.core.simulator.rows import Ints, Row
from gamesenv.games.discs.lines import BOARD, CORNERS, INNER, RAYS, SIZE


@inline
def shifted(params: Row, cells: Bits, axis: int) -> tuple[Bits, Bits]:
    """Return `cells` shifted one step along an axis towards higher cells, and one step towards lower cells.

    The axes are 0 (horizontal), 1 (anti-diagonal), 2 (vertical) and 3 (diagonal). Cells that leave the board are
    dropped.
    """
    size = params[SIZE]
    left = params[RAYS + 2] | ONE
    right = params[BOARD] ^ params[INNER] ^ left
    if axis == 2:
        return (cells << size) & params[BOARD], cells >> size
    if axis == 1:
        return ((cells & ~left) << (size - ONE)) & params[BOARD], (cells & ~right) >> (size - ONE)
    step = ONE if axis == 0 else size + ONE
    return ((cells & ~right) << step) & params[BOARD], (cells & ~left) >> step


@inline
def _open_lines(params: Row, empty: Bits, axis: int) -> Bits:
    """Return the cells whose line along `axis` contains an empty cell."""
    for _ in range(int64(params[SIZE]) - 1):
        up, down = shifted(params, empty, axis)
        empty |= up | down
    return empty


@inline
def stable_discs(params: Row, discs: Bits, empty: Bits) -> Bits:
    """Return those of one side's `discs` that are provably stable.

    A disc cannot be flipped along an axis if that line is full, or if one of its two neighbours on the axis is off the
    board or is a stable disc of the same side. A disc is stable if this holds on all four axes. The set is grown from
    nothing until it stops changing.
    """
    open_lines = (
        _open_lines(params, empty, 0),
        _open_lines(params, empty, 1),
        _open_lines(params, empty, 2),
        _open_lines(params, empty, 3),
    )
    stable = ZERO
    while True:
        found = discs
        for axis in range(4):
            up, down = shifted(params, params[BOARD] & ~stable, axis)
            found &= ~(up & down & open_lines[axis])
        if found == stable:
            return stable
        stable = found


def _after_placing(placer: Ints, other: Ints, cell: int) -> tuple[Ints, Ints]:
    """Return both sides' discs on edges of eight cells, as bytes, after `placer` plays on `cell`.

    The move need not flip a disc on the edge, because it may be legal through flips in another direction.
    """
    turned = np.zeros_like(placer)
    for onward in (range(cell + 1, 8), range(cell - 1, -1, -1)):
        run = 0
        for end in onward:
            turned |= np.where((other & run == run) & (placer >> end & 1 == 1), run, 0)
            run |= 1 << end
    return placer | turned | 1 << cell, other ^ turned


def _edge_table() -> NDArray[np.uint8]:
    """Return the table of stable discs on an edge of eight cells.

    `table[own, other]` is the byte of those discs of `own` that no sequence of placements on the edge can flip.
    """
    contents = np.arange(3**8)[:, None] // 3 ** np.arange(8) % 3
    own = (contents == 1) @ (1 << np.arange(8))
    other = (contents == 2) @ (1 << np.arange(8))
    edges = own * 256 + other
    following = []
    for cell in range(8):
        for own_after, other_after in (_after_placing(own, other, cell), _after_placing(other, own, cell)[::-1]):
            following.append(np.where(contents[:, cell] == 0, own_after * 256 + other_after, edges))
    table = np.zeros(256 * 256, np.uint8)
    table[edges] = own
    # A disc is stable if it stays stable after every placement. Each round looks one placement further ahead.
    for _ in range(8):
        table[edges] &= np.bitwise_and.reduce(table[np.array(following)])
    return table.reshape(256, 256)


_STABLE_ON_EDGE = _edge_table()
_BYTE = Bits(255)
_WITHOUT_CORNERS = Bits(0x7E)


@inline
def column(discs: Bits, file: int) -> Bits:
    """Return one column of an 8x8 bitboard as a byte, with one bit for each row."""
    return (((discs >> Bits(file)) & Bits(0x0101010101010101)) * Bits(0x0102040810204080)) >> Bits(56)


@inline
def stable_edge_count(discs: Bits, others: Bits) -> int:
    """Return how many of one side's `discs` on the edges of an 8x8 board are stable. `others` is the other side's."""
    top = Bits(_STABLE_ON_EDGE[discs & _BYTE, others & _BYTE])
    bottom = Bits(_STABLE_ON_EDGE[discs >> Bits(56), others >> Bits(56)])
    left = Bits(_STABLE_ON_EDGE[column(discs, 0), column(others, 0)]) & _WITHOUT_CORNERS
    right = Bits(_STABLE_ON_EDGE[column(discs, 7), column(others, 7)]) & _WITHOUT_CORNERS
    return popcount(top | bottom << Bits(8) | left << Bits(16) | right << Bits(24))


@kernel
def _stability_bound(params: Row, own: Bits, other: Bits, beta: int) -> int:
    """Return the mover's margin if it got every cell except the opponent's stable discs.

    The cheap count on the edges comes first. The full count is skipped if that is already below `beta`, or if it is too
    early in the game for the full count to find more.
    """
    cells = popcount(params[BOARD])
    empty = params[BOARD] & ~(own | other)
    on_edges = stable_edge_count(other, own) if cells == 64 else popcount(other & params[CORNERS])
    too_early_for_inner_discs = on_edges == 0 and popcount(empty) > 12
    if too_early_for_inner_discs or cells - 2 * on_edges < beta:
        return cells - 2 * on_edges
    return cells - 2 * max(on_edges, popcount(stable_discs(params, other, empty)))


@inline
def most_achievable(params: Row, own: Bits, other: Bits, beta: int) -> int:
    """Return an upper bound on the mover's final margin, given that the opponent keeps its stable discs.

    If the bound is unlikely to fall below `beta`, the result is simply the number of cells on the board.
    """
    cells = popcount(params[BOARD])
    # Counting stable discs is slow, and rarely gives a cutoff while beta is low and much of the board is empty.
    if beta <= cells - 2 * popcount(other) or beta < min(2 * (cells - popcount(own | other)), cells - 8):
        return cells
    return _stability_bound(params, own, other, beta)
