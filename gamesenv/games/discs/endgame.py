"""Reversi's last few moves, searched in registers. The general solver hands over to this near the end."""

from gamesenv.core.bits import ZERO, Bits, bit, lowest, popcount
from gamesenv.core.jit import inline, kernel
from gamesenv.core.rows import Row
from gamesenv.games.discs.lines import CORNERS, SIZE, enclosed, placements

_WORST = -127


@inline
def final_score(own: Bits, other: Bits, empty: Bits) -> int:
    """The disc margin, with the empty cells going to the winner."""
    lead = popcount(own) - popcount(other)
    if lead > 0:
        return lead + popcount(empty)
    if lead < 0:
        return lead - popcount(empty)
    return 0


@inline
def _last_cell(params: Row, own: Bits, other: Bits, empty: Bits) -> int:
    """The final score of a position with one empty cell."""
    lead = popcount(own) - popcount(other)
    turned = enclosed(params, own, other, lowest(empty))
    if turned:
        return lead + 2 * popcount(turned) + 1
    turned = enclosed(params, other, own, lowest(empty))
    if turned:
        return lead - 2 * popcount(turned) - 1
    return final_score(own, other, empty)


@inline
def odd_quarters(params: Row, empty: Bits) -> Bits:
    """The empty cells in quarters of an 8x8 board that hold an odd number: the last move there is the mover's."""
    if params[SIZE] != Bits(8):
        return empty
    odd = ZERO
    for shift in (0, 4, 32, 36):
        quarter = empty & (Bits(0x0F0F0F0F) << Bits(shift))
        odd |= quarter if popcount(quarter) & 1 else ZERO
    return odd


@kernel
def search(params: Row, own: Bits, other: Bits, empty: Bits, alpha: int, beta: int) -> int:
    """Fail-soft alpha-beta to the end of the game. Corners and odd quarters go first."""
    moves = placements(params, own, other)
    if not moves:
        if placements(params, other, own):
            return -search(params, other, own, empty, -beta, -alpha)
        return final_score(own, other, empty)
    best = _WORST
    empties = popcount(empty)
    odd = odd_quarters(params, empty) if empties > 2 else empty
    while moves:
        preferred = moves & odd if moves & odd else moves
        preferred = preferred & params[CORNERS] if preferred & params[CORNERS] else preferred
        cell = lowest(preferred)
        moves ^= bit(cell)
        turned = enclosed(params, own, other, cell)
        next_own = other ^ turned
        next_other = own | turned | bit(cell)
        if empties == 2:
            score = -_last_cell(params, next_own, next_other, empty ^ bit(cell))
        else:
            score = -search(params, next_own, next_other, empty ^ bit(cell), -beta, -max(alpha, best))
        best = max(best, score)
        if best >= beta:
            break
    return best
