"""A fast exact search of Reversi's last moves, which the general solver calls near the end of a game.

The search is a fail-soft, null-window alpha-beta. It asks whether the mover's final disc margin is at least `beta`, and
returns a lower bound on that margin if it is, and an upper bound otherwise. It passes bitboards as arguments and uses
no rows and no transposition table. The fewer empty cells there are, the less it spends on move ordering:

7 to 16 empty cells  `_many_left` tries a stability cutoff, and sorts the moves by the opponent's mobility.
3 to 6               `_few_left` orders the moves only by quadrant parity and corners.
2                    `_two_left` tries both cells without generating moves.
1                    `_one_left` looks up the number of flips in a table.

Throughout, `own` and `other` are the discs of the mover and of the opponent, and `odd` is the mask of the quadrants
that have an odd number of empty cells. A smaller board is placed in the middle of an 8x8 one, so that the geometry is a
compile-time constant.
"""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game.solver_support import SCORE_LIMIT
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, int64, lowest, popcount
from gamesenv.core.jit.memory import stack_of
from gamesenv.core.simulator.rows import Row
from gamesenv.games.discs.lines import BOARD, CORNERS, RAYS, SIZE, around, enclosed, geometry, placements
from gamesenv.games.discs.stability import column, most_achievable

_WORST = -SCORE_LIMIT
_FULL = geometry(8)
_SORTED_FROM = 7
"""The smallest number of empty cells at which moves are sorted. With fewer, sorting costs more than it saves."""
_word_for_each_move = stack_of(16)
_BYTE = Bits(255)
_EVERY_ROW = Bits(0x0101010101010101)
_RAYS = _FULL[RAYS:].reshape(64, 8)
_DIAGONALS = np.column_stack([_RAYS[:, 1] | _RAYS[:, 5], _RAYS[:, 3] | _RAYS[:, 7]])
"""`_DIAGONALS[cell]` holds the masks of the two diagonals through that cell."""
_QUADRANTS = np.array([0x0F0F0F0F << (cell & 36) for cell in range(64)], np.uint64)
"""`_QUADRANTS[cell]` is the mask of the 4x4 quadrant that contains that cell."""


def _turned_in_a_full_line() -> NDArray[np.uint8]:
    """Return the table of flips along a line of eight cells that has only one empty cell.

    `table[place, discs]` is the number of discs flipped by a move at index `place`, where the byte `discs` marks the
    mover's discs. All other cells count as the opponent's.
    """
    counts = np.zeros((8, 256), np.uint8)
    for place, discs in np.ndindex(counts.shape):
        for onward in (range(place + 1, 8), range(place - 1, -1, -1)):
            counts[place, discs] += next((run for run, end in enumerate(onward) if discs >> end & 1), 0)
    return counts


_TURNED = _turned_in_a_full_line()


@inline
def final_score(own: Bits, other: Bits, empty: Bits) -> int:
    """Return the mover's final disc margin. The empty cells count for the winner."""
    lead = popcount(own) - popcount(other)
    if lead > 0:
        return lead + popcount(empty)
    if lead < 0:
        return lead - popcount(empty)
    return 0


@inline
def _count_turned(placer: Bits, cell: int) -> int:
    """Return how many discs the side with the discs `placer` flips by playing on the last empty cell.

    Each of the four lines through the cell is gathered into a byte, which is looked up in `_TURNED`.
    """
    row = Bits(cell) >> Bits(3)
    file = Bits(cell) & Bits(7)
    count = int64(_TURNED[file, (placer >> (row << Bits(3))) & _BYTE])
    count += int64(_TURNED[row, column(placer, int64(file))])
    for diagonal in range(2):
        count += int64(_TURNED[file, ((placer & _DIAGONALS[Bits(cell), diagonal]) * _EVERY_ROW) >> Bits(56)])
    return count


@inline
def _one_left(own: Bits, other: Bits, cell: int) -> int:
    """Return the mover's exact score when `cell` is the only empty cell.

    The flips of both sides are always computed, which is faster than a branch that is hard to predict.
    """
    lead = popcount(own) - popcount(other)
    won = _count_turned(own, cell)
    lost = _count_turned(other, cell)
    if_passing = lead - 2 * lost - 1 if (lost > 0) | (lead < 0) else lead + 1
    return lead + 2 * won + 1 if won else if_passing


@inline
def _best_of_two(own: Bits, other: Bits, first: int, second: int, beta: int) -> int:
    """Search the mover's moves on the last two empty cells. Return `_WORST` if the mover has to pass."""
    best = _WORST
    turned = enclosed(_FULL, own, other, first)
    if turned:
        best = -_one_left(other ^ turned, own | turned | bit(first), second)
        if best >= beta:
            return best
    turned = enclosed(_FULL, own, other, second)
    if turned:
        best = max(best, -_one_left(other ^ turned, own | turned | bit(second), first))
    return best


@inline
def _two_left(own: Bits, other: Bits, empty: Bits, beta: int) -> int:
    """Return a bound on the mover's score in a position with exactly two empty cells."""
    first = lowest(empty)
    second = lowest(empty & (empty - ONE))
    sign = 1
    for _ in range(2):  # The second round is the opponent's turn after a pass.
        best = _best_of_two(own, other, first, second, beta)
        if best != _WORST:
            return sign * best
        own, other = other, own
        beta = 1 - beta
        sign = -1
    return final_score(own, other, empty)


@inline
def _first_choice(moves: Bits, odd: Bits, corners: Bits) -> int:
    """Return the cell of `moves` to try first, preferring odd quadrants and then corners.

    In a quadrant with an odd number of empty cells, the mover is likely to get the last move.
    """
    preferred = moves & odd if moves & odd else moves
    return lowest(preferred & corners if preferred & corners else preferred)


@kernel
def _few_left(own: Bits, other: Bits, empty: Bits, odd: Bits, corners: Bits, beta: int) -> int:
    """Return a bound on the mover's score in a position with at least three empty cells, without sorting moves."""
    moves = placements(_FULL, own, other) & empty
    if not moves:
        if placements(_FULL, other, own) & empty:
            return -_few_left(other, own, empty, odd, corners, 1 - beta)
        return final_score(own, other, empty)
    best = _WORST
    are_three = popcount(empty) == 3
    while moves and best < beta:
        cell = _first_choice(moves, odd, corners)
        moves ^= bit(cell)
        turned = enclosed(_FULL, own, other, cell)
        gained = own | turned | bit(cell)
        if are_three:
            score = -_two_left(other ^ turned, gained, empty ^ bit(cell), 1 - beta)
        else:
            next_odd = odd ^ _QUADRANTS[Bits(cell)]
            score = -_few_left(other ^ turned, gained, empty ^ bit(cell), next_odd, corners, 1 - beta)
        best = max(best, score)
    return best


@inline
def _ordering_cost(own: Bits, other: Bits, empty: Bits, odd: Bits, corners: Bits, cell: int) -> int:
    """Return the move-ordering cost of the move on `cell`, which is at least 0. Cheaper moves are searched first.

    The discs are those after the move, and `own` belongs to the side that made it. The cost mostly counts the
    opponent's replies, because a move that leaves few of them has a small subtree ("fastest first").
    """
    replies = placements(_FULL, other, own) & empty
    points = 8 * (popcount(replies) + popcount(replies & corners)) + popcount(around(_FULL, own) & empty)
    return points + 4 * (not corners & bit(cell)) + 4 * (not odd & bit(cell))


@kernel
def _many_left(own: Bits, other: Bits, empty: Bits, odd: Bits, corners: Bits, beta: int) -> int:
    """Return a bound on the mover's score in a position with `_SORTED_FROM` to 16 empty cells."""
    most = most_achievable(_FULL, own, other, beta) if corners == _FULL[CORNERS] else SCORE_LIMIT
    if most < beta:
        return most
    moves = placements(_FULL, own, other) & empty
    if not moves:
        if placements(_FULL, other, own) & empty:
            return -_many_left(other, own, empty, odd, corners, 1 - beta)
        return final_score(own, other, empty)

    # A key packs a move's ordering cost, its cell and its slot, so the lowest key is the move to search next.
    keys = _word_for_each_move()
    turned_by = _word_for_each_move()
    count = 0
    while moves:
        cell = lowest(moves)
        moves &= moves - ONE
        turned = enclosed(_FULL, own, other, cell)
        turned_by[count] = turned
        cost = _ordering_cost(own | turned | bit(cell), other ^ turned, empty ^ bit(cell), odd, corners, cell)
        keys[count] = Bits(cost << 16 | cell << 8 | count)
        count += 1

    best = _WORST
    for _ in range(count):
        key = keys[0]
        for slot in range(1, count):
            key = min(key, keys[slot])
        keys[key & _BYTE] = ~ZERO
        cell = int64((key >> Bits(8)) & _BYTE)
        turned = turned_by[key & _BYTE]
        gained = own | turned | bit(cell)
        next_odd = odd ^ _QUADRANTS[Bits(cell)]
        if popcount(empty) > _SORTED_FROM:
            score = -_many_left(other ^ turned, gained, empty ^ bit(cell), next_odd, corners, 1 - beta)
        else:
            score = -_few_left(other ^ turned, gained, empty ^ bit(cell), next_odd, corners, 1 - beta)
        best = max(best, score)
        if best >= beta:
            break
    return best


@inline
def _centred(params: Row, cells: Bits) -> Bits:
    """Convert a bitboard of the game's board size to an 8x8 bitboard, with the smaller board in the middle."""
    size = params[SIZE]
    if size == Bits(8):
        return cells
    spread = ZERO
    for row in range(int64(size)):
        spread |= ((cells >> (Bits(row) * size)) & (bit(int64(size)) - ONE)) << Bits(8 * row)
    return spread << Bits(9 * (4 - int64(size) // 2))


@inline
def bound(params: Row, own: Bits, other: Bits, beta: int) -> int:
    """Return a bound on the mover's final margin in an unfinished position with at most 16 empty cells.

    A result of at least `beta` is a lower bound, and a smaller result is an upper bound.
    """
    empty = _centred(params, params[BOARD] & ~(own | other))
    own = _centred(params, own)
    other = _centred(params, other)
    odd = ZERO
    for cell in (0, 7, 56, 63):
        odd |= _QUADRANTS[cell] if popcount(empty & _QUADRANTS[cell]) & 1 else ZERO
    if popcount(empty) >= _SORTED_FROM:
        return _many_left(own, other, empty, odd, _centred(params, params[CORNERS]), beta)
    if popcount(empty) > 2:
        return _few_left(own, other, empty, odd, _centred(params, params[CORNERS]), beta)
    return _two_left(own, other, empty, beta) if popcount(empty) == 2 else _one_left(own, other, lowest(empty))
