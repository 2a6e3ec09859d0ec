"""Path lengths as inputs for a network, which would otherwise spend its layers on finding them.

They are worked out from an observation alone, so they are in the observer's frame, where it is seat 0.
For each seat in turn: how much further from its goal each square is than its pawn, then its path
length and its lead over the observer, both in unary.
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
