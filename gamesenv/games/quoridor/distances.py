"""Path lengths as inputs for a network, which would otherwise need many layers to compute them.

They are computed from an observation alone, so the observer is seat 0. Each seat in turn gets three blocks:

1. A plane that shows, for each square, how much further it is from the seat's goal than the seat's pawn is.
2. The pawn's path length, in unary.
3. That length minus the observer's, plus `LEVELS // 2`, in unary.

A count `n` in unary is `LEVELS` numbers, of which the first `n` are 1 and the others are 0.
"""

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ZERO, Bits, int64
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.quoridor.board import (
    STRIDE,
    Exits,
    distance,
    first_cell,
    goal,
    neighbours,
    without_first,
)
from gamesenv.games.quoridor.rules import HEIGHT, PLAYERS, WIDTH
from gamesenv.games.quoridor.seen import exits_between, seen_pawn, seen_walls

LEVELS = 16
_FURTHEST = 3


@inline
def _fill_distances(params: Row, exits: Exits, seat: int, pawn_steps: int, plane: Observation) -> None:
    """Write each square's distance to the goal of `seat`, minus `pawn_steps`, into `plane`.

    The difference is divided by `_FURTHEST` and clipped to the range from -1 to 1. Unreachable squares get 1.
    """
    width = int64(params[WIDTH])
    low, high = goal(params, seat)
    seen_low = ZERO
    seen_high = ZERO
    steps = 0
    for square in range(len(plane)):
        plane[square] = 1.0
    while low | high and steps < pawn_steps + _FURTHEST:
        seen_low = seen_low | low
        seen_high = seen_high | high
        next_low, next_high = neighbours(exits, low, high)
        further = max(steps - pawn_steps, -_FURTHEST) / _FURTHEST
        while low | high:
            cell = Bits(first_cell(low, high))
            low, high = without_first(low, high)
            plane[cell // Bits(STRIDE) * Bits(width) + cell % Bits(STRIDE)] = further
        low = next_low & ~seen_low
        high = next_high & ~seen_high
        steps = steps + 1


@kernel
def fill_position(params: Row, observation: Observation, numbers: Observation) -> None:
    """Write the three blocks of each seat to the start of `numbers`."""
    cells = int64(params[WIDTH] * params[HEIGHT])
    own_steps = 0
    exits = exits_between(params, seen_walls(params, observation, 0), seen_walls(params, observation, 1))
    for seat in range(int64(params[PLAYERS])):
        steps = distance(exits, seen_pawn(params, observation, seat), goal(params, seat))
        if seat == 0:
            own_steps = steps
        first = seat * (cells + 2 * LEVELS)
        _fill_distances(params, exits, seat, steps, numbers[first : first + cells])
        for level in range(LEVELS):
            numbers[first + cells + level] = steps > level
            numbers[first + cells + LEVELS + level] = steps - own_steps + LEVELS // 2 > level
