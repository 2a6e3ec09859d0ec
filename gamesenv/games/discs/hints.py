"""What Reversi players count, as inputs for a network. They are worked out from an observation alone.

Five planes: the other side's placements; for each own placement, the replies that it leaves, and
whether a corner is among them; the discs that can never be turned; and the empty cells, by whether
their region holds an odd number. Then `TOTALS` counts.

The hints for each placement are listed in `fill_action_hints`.
"""

from gamesenv.games.bits import ONE, ZERO, Bits, bit, has, int64, lowest, popcount
from gamesenv.games.discs.lines import BOARD, CORNERS, INNER, RAYS, SIZE, around, enclosed, placements
from gamesenv.games.jit import inline, kernel
from gamesenv.games.rows import Observation, Row

PLANES, TOTALS, KINDS = 5, 9, 10


@inline
def _sides(params: Row, cells: Bits, axis: int) -> tuple[Bits, Bits]:
    """The cells one step up and one step down an axis: across, the anti-diagonal, down, the diagonal."""
    size, left = params[SIZE], params[RAYS + 2] | ONE
    right = params[BOARD] ^ params[INNER] ^ left
    if axis == 2:
        return (cells << size) & params[BOARD], cells >> size
    if axis == 1:
        return ((cells & ~left) << (size - ONE)) & params[BOARD], (cells & ~right) >> (size - ONE)
    step = ONE if axis == 0 else size + ONE
    return ((cells & ~right) << step) & params[BOARD], (cells & ~left) >> step


@inline
def _open_lines(params: Row, empty: Bits, axis: int) -> Bits:
    """The cells that share a line along an axis with an empty one."""
    for _ in range(int64(params[SIZE]) - 1):
        up, down = _sides(params, empty, axis)
        empty |= up | down
    return empty


@inline
def _stable(params: Row, discs: Bits, open_lines: tuple[Bits, Bits, Bits, Bits]) -> Bits:
    """Discs that have, on every axis, a full line or the edge or a stable one of their own beside them."""
    stable = ZERO
    while True:
        found = discs
        for axis in range(4):
            up, down = _sides(params, params[BOARD] & ~stable, axis)
            found &= ~(up & down & open_lines[axis])
        if found == stable:
            return stable
        stable = found


@inline
def _region(params: Row, empty: Bits) -> Bits:
    """The empty cells that connect to the first one by their sides."""
    region, grown = ZERO, empty & (ZERO - empty)
    while grown != region:
        region, (east, west), (south, north) = grown, _sides(params, grown, 0), _sides(params, grown, 2)
        grown = (grown | east | west | south | north) & empty
    return region


@inline
def _mark(hints: Observation, first: int, cells: Bits, value: float) -> None:
    while cells:
        hints[first + lowest(cells)] = value
        cells &= cells - ONE


@inline
def _mark_replies(params: Row, own: Bits, other: Bits, hints: Observation, cells: int) -> int:
    """Returns the fewest replies that a placement leaves."""
    moves, fewest = placements(params, own, other), int64(params[SIZE])
    while moves:
        cell = lowest(moves)
        moves ^= bit(cell)
        turned = enclosed(params, own, other, cell)
        replies = placements(params, other ^ turned, own | turned | bit(cell))
        hints[cells + cell], hints[2 * cells + cell] = 2 / (1 + popcount(replies)), (replies & params[CORNERS]) != ZERO
        fewest = min(fewest, popcount(replies))
    return fewest


@inline
def _discs(observation: Observation, cells: int) -> tuple[Bits, Bits]:
    own, other = ZERO, ZERO
    for cell in range(cells):
        own |= Bits(observation[Bits(cell)] != 0) << Bits(cell)
        other |= Bits(observation[Bits(cells + cell)] != 0) << Bits(cell)
    return own, other


@kernel
def fill_hints(params: Row, observations: Observation, all_hints: Observation) -> None:
    """`all_hints` starts as zeros."""
    size = int64(params[SIZE])
    cells = size * size
    for index in range(len(observations)):
        (own, other), hints = _discs(observations[index], cells), all_hints[index]
        empty, theirs = params[BOARD] & ~(own | other), placements(params, other, own)
        _mark(hints, 0, theirs, 1.0)
        fewest = _mark_replies(params, own, other, hints, cells)
        lines = (
            _open_lines(params, empty, 0),
            _open_lines(params, empty, 1),
            _open_lines(params, empty, 2),
            _open_lines(params, empty, 3),
        )
        kept, lost, rest = _stable(params, own, lines), _stable(params, other, lines), empty
        _mark(hints, 3 * cells, kept, 1.0)
        _mark(hints, 3 * cells, lost, -1.0)
        while rest:
            region = _region(params, rest)
            _mark(hints, 4 * cells, region, 1.0 if popcount(region) & 1 else -1.0)
            rest ^= region
        frontier, totals = around(params, empty), hints[PLANES * cells :]
        totals[0], totals[1] = popcount(placements(params, own, other)) / size, popcount(theirs) / size
        totals[2], totals[3] = popcount(kept) / (2 * size), popcount(lost) / (2 * size)
        totals[4] = (popcount(own) - popcount(other)) / (2 * size)
        totals[5] = (popcount(own & frontier) - popcount(other & frontier)) / size
        totals[6], totals[7], totals[8] = popcount(empty) / cells, popcount(empty) & 1, fewest / size


@kernel
def fill_action_hints(params: Row, observations: Observation, all_hints: Observation) -> None:
    """`all_hints` starts as zeros, of shape (positions, KINDS, actions). The last three kinds are the pass's."""
    size = int64(params[SIZE])
    for index in range(len(observations)):
        (own, other), hints = _discs(observations[index], size * size), all_hints[index]
        empty, moves = params[BOARD] & ~(own | other), placements(params, own, other)
        theirs, odd, rest = placements(params, other, own), ZERO, empty
        while rest:
            region = _region(params, rest)
            odd, rest = odd | region if popcount(region) & 1 else odd, rest ^ region
        hints[7, -1], hints[8, -1], hints[9, -1] = (
            popcount(theirs) / size,
            popcount(empty) / size**2,
            popcount(empty) & 1,
        )
        while moves:
            cell = lowest(moves)
            moves ^= bit(cell)
            gained = enclosed(params, own, other, cell) | bit(cell)
            replies = placements(params, other & ~gained, own | gained)
            hints[0, cell] = 2 / (1 + popcount(replies))
            hints[1, cell] = popcount(replies) / size
            hints[2, cell] = (replies & params[CORNERS]) != ZERO
            hints[3, cell] = popcount(placements(params, own | gained, other & ~gained)) / size
            hints[4, cell] = popcount(gained & around(params, empty ^ bit(cell))) / 4
            hints[5, cell], hints[6, cell] = has(odd, cell), has(theirs, cell)
