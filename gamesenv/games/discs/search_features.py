"""Reversi's inputs for AlphaZero's network: the quantities that strong players count.

They are computed from an observation alone, at every node of a search. `fill_position` writes five planes with one
number for each cell, followed by `TOTALS` numbers for the whole board. The planes are:

0  1 where the opponent could place a disc.
1  2 / (1 + the opponent's replies), on each of the observer's legal placements.
2  1 on each legal placement that lets the opponent take a corner.
3  1 on the observer's stable discs, which can never be flipped, and -1 on the opponent's.
4  1 on the empty cells whose connected region has an odd size, and -1 on the other empty cells.

`fill_actions` writes `KINDS` numbers for each action.
"""

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, has, int64, lowest, popcount
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.discs.lines import BOARD, CORNERS, SIZE, around, enclosed, placements
from gamesenv.games.discs.stability import shifted, stable_discs

PLANES = 5
TOTALS = 9
KINDS = 10


@inline
def _region(params: Row, empty: Bits) -> Bits:
    """Return the region of empty cells that is connected horizontally and vertically to the lowest empty cell."""
    region = ZERO
    grown = empty & (ZERO - empty)
    while grown != region:
        region = grown
        east, west = shifted(params, grown, 0)
        south, north = shifted(params, grown, 2)
        grown = (grown | east | west | south | north) & empty
    return region


@inline
def odd_regions(params: Row, empty: Bits) -> Bits:
    """Return the empty cells whose connected region has an odd size.

    The player who moves first in such a region tends to get its last move too.
    """
    odd = ZERO
    while empty:
        region = _region(params, empty)
        if popcount(region) & 1:
            odd |= region
        empty ^= region
    return odd


@inline
def _mark(numbers: Observation, first: int, cells: Bits, value: float) -> None:
    """Set `cells` to `value` in the plane that starts at index `first` of `numbers`."""
    while cells:
        numbers[first + lowest(cells)] = value
        cells &= cells - ONE


@inline
def _mark_replies(params: Row, own: Bits, other: Bits, numbers: Observation, cells: int) -> int:
    """Fill planes 1 and 2, and return the fewest replies that a placement leaves, capped at the board's side."""
    moves = placements(params, own, other)
    fewest = int64(params[SIZE])
    while moves:
        cell = lowest(moves)
        moves ^= bit(cell)
        turned = enclosed(params, own, other, cell)
        replies = placements(params, other ^ turned, own | turned | bit(cell))
        numbers[cells + cell] = 2 / (1 + popcount(replies))
        numbers[2 * cells + cell] = (replies & params[CORNERS]) != ZERO
        fewest = min(fewest, popcount(replies))
    return fewest


@inline
def _read_discs(observation: Observation, cells: int) -> tuple[Bits, Bits]:
    own = ZERO
    other = ZERO
    for cell in range(cells):
        own |= Bits(observation[Bits(cell)] != 0) << Bits(cell)
        other |= Bits(observation[Bits(cells + cell)] != 0) << Bits(cell)
    return own, other


@kernel
def fill_position(params: Row, observation: Observation, numbers: Observation) -> None:
    """Write the five planes and then the totals into the zeroed `numbers`.

    The totals are each side's mobility, each side's stable discs, the observer's lead in discs, its excess of frontier
    discs (those next to an empty cell), the empty share of the board, the parity of the empty cells, and the fewest
    replies that a placement leaves.
    """
    size = int64(params[SIZE])
    cells = size * size
    own, other = _read_discs(observation, cells)
    empty = params[BOARD] & ~(own | other)
    other_moves = placements(params, other, own)
    own_stable = stable_discs(params, own, empty)
    other_stable = stable_discs(params, other, empty)
    odd = odd_regions(params, empty)
    frontier = around(params, empty)

    _mark(numbers, 0, other_moves, 1.0)
    fewest_replies = _mark_replies(params, own, other, numbers, cells)
    _mark(numbers, 3 * cells, own_stable, 1.0)
    _mark(numbers, 3 * cells, other_stable, -1.0)
    _mark(numbers, 4 * cells, odd, 1.0)
    _mark(numbers, 4 * cells, empty ^ odd, -1.0)

    totals = numbers[PLANES * cells :]
    totals[0] = popcount(placements(params, own, other)) / size
    totals[1] = popcount(other_moves) / size
    totals[2] = popcount(own_stable) / (2 * size)
    totals[3] = popcount(other_stable) / (2 * size)
    totals[4] = (popcount(own) - popcount(other)) / (2 * size)
    totals[5] = (popcount(own & frontier) - popcount(other & frontier)) / size
    totals[6] = popcount(empty) / cells
    totals[7] = popcount(empty) & 1
    totals[8] = fewest_replies / size


@kernel
def fill_actions(params: Row, observation: Observation, numbers: Observation, scratch: Row) -> None:
    """Write the features of each legal placement, and of the pass, into the zeroed `numbers` (KINDS, actions).

    0, 1  The number of replies that the move leaves, as 2 / (1 + replies) and as replies / size.
    2     1 if a reply can take a corner.
    3     The number of moves that the observer would have if it moved again.
    4     The number of gained discs that are next to an empty cell.
    5     1 if the cell is in a region with an odd number of empty cells.
    6     1 if the opponent could place on the same cell.
    7-9   For the pass only: the opponent's mobility, the empty share of the board, and the empty cells' parity.
    """
    size = int64(params[SIZE])
    own, other = _read_discs(observation, size * size)
    empty = params[BOARD] & ~(own | other)
    moves = placements(params, own, other)
    other_moves = placements(params, other, own)
    odd = odd_regions(params, empty)
    while moves:
        cell = lowest(moves)
        moves ^= bit(cell)
        gained = enclosed(params, own, other, cell) | bit(cell)
        replies = placements(params, other & ~gained, own | gained)
        own_next_moves = placements(params, own | gained, other & ~gained)
        new_frontier = gained & around(params, empty ^ bit(cell))
        numbers[0, cell] = 2 / (1 + popcount(replies))
        numbers[1, cell] = popcount(replies) / size
        numbers[2, cell] = (replies & params[CORNERS]) != ZERO
        numbers[3, cell] = popcount(own_next_moves) / size
        numbers[4, cell] = popcount(new_frontier) / 4
        numbers[5, cell] = has(odd, cell)
        numbers[6, cell] = has(other_moves, cell)
    numbers[7, -1] = popcount(other_moves) / size
    numbers[8, -1] = popcount(empty) / (size * size)
    numbers[9, -1] = popcount(empty) & 1
