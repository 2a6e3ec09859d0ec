"""Path lengths as inputs for a network, which would otherwise spend its layers on finding them.

They are worked out from an observation alone, so they are in the observer's frame, where it is seat 0.
For each seat in turn: how much further from its goal each square is than its pawn, then its path
length and its lead over the observer, both in unary.
"""

from gamesenv.core.bits import ONE, ZERO, Bits, int64, lowest
from gamesenv.core.jit import inline, kernel
from gamesenv.core.rows import Observation, Row
from gamesenv.games.quoridor.board import (
    SLOT_STRIDE,
    STRIDE,
    Exits,
    distance,
    first_cell,
    goal,
    neighbours,
    with_wall,
    without_first,
)
from gamesenv.games.quoridor.rules import HEIGHT, OPEN_EXITS, PLAYERS, WIDTH

LEVELS = 16
_FURTHEST = 3


@inline
def seen_walls(params: Row, observation: Observation, vertical: int) -> Bits:
    """The slots of the horizontal or the vertical walls in an observation."""
    width = int64(params[WIDTH])
    height = int64(params[HEIGHT])
    plane = (int64(params[PLAYERS]) + vertical) * width * height
    walls = ZERO
    for rank in range(height - 1):
        for file in range(width - 1):
            walls |= Bits(observation[Bits(plane + rank * width + file)] != 0) << Bits(rank * SLOT_STRIDE + file)
    return walls


@inline
def exits_between(params: Row, horizontal: Bits, vertical: Bits) -> Exits:
    """The exits that these walls leave."""
    exits = params[OPEN_EXITS], params[OPEN_EXITS + 1], params[OPEN_EXITS + 2], params[OPEN_EXITS + 3]
    for slots, are_vertical in ((horizontal, False), (vertical, True)):
        while slots:
            exits = with_wall(exits, lowest(slots), are_vertical)
            slots &= slots - ONE
    return exits


@inline
def seen_pawn(params: Row, observation: Observation, seat: int) -> int:
    """The cell of a pawn in an observation. Seats count from the observer's."""
    width = int64(params[WIDTH])
    cells = int64(params[WIDTH] * params[HEIGHT])
    square = 0
    for each in range(cells):  # With no early exit, this loop is vectorised.
        square += each if observation[Bits(seat * cells + each)] else 0
    square = min(square, cells - 1)
    return square // width * STRIDE + square % width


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
