"""Path lengths as inputs for a network, which would otherwise spend its layers on finding them.

They are worked out from an observation alone, so they are in the observer's frame, where it is seat 0.
For each seat in turn: how much further from its goal each square is than its pawn, then its path
length and its lead over the observer, both in unary.
"""

from gamesenv.core.bits import ZERO, int64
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
from gamesenv.games.quoridor.rules import HEIGHT, PLAYERS, WIDTH, exits_of

LEVELS = 16
_FURTHEST = 3


@inline
def seen_exits(params: Row, start: Row, observation: Observation) -> Exits:
    """The exits that the walls in an observation leave. `start` is the row of the empty board."""
    width = int64(params[WIDTH])
    cells = int64(params[WIDTH] * params[HEIGHT])
    exits = exits_of(start)
    for direction in range(2):
        for square in range(cells):
            if observation[(int64(params[PLAYERS]) + direction) * cells + square]:
                exits = with_wall(exits, square // width * SLOT_STRIDE + square % width, direction == 1)
    return exits


@inline
def seen_pawn(params: Row, observation: Observation, seat: int) -> int:
    """The cell of a pawn in an observation. Seats count from the observer's."""
    width = int64(params[WIDTH])
    cells = int64(params[WIDTH] * params[HEIGHT])
    square = 0
    while square < cells - 1 and not observation[seat * cells + square]:
        square += 1
    return square // width * STRIDE + square % width


@inline
def _fill_distances(params: Row, exits: Exits, seat: int, pawn_steps: int, plane: Observation) -> None:
    width = int64(params[WIDTH])
    low, high = goal(params, seat)
    seen_low = ZERO
    seen_high = ZERO
    steps = 0
    plane[:] = 1.0
    while low | high and steps < pawn_steps + _FURTHEST:
        seen_low = seen_low | low
        seen_high = seen_high | high
        next_low, next_high = neighbours(exits, low, high)
        while low | high:
            cell = first_cell(low, high)
            low, high = without_first(low, high)
            plane[cell // STRIDE * width + cell % STRIDE] = max(steps - pawn_steps, -_FURTHEST) / _FURTHEST
        low = next_low & ~seen_low
        high = next_high & ~seen_high
        steps = steps + 1


@kernel
def fill_hints(params: Row, start: Row, observations: Observation, hints: Observation) -> None:
    cells = int64(params[WIDTH] * params[HEIGHT])
    for index in range(len(observations)):
        observation = observations[index]
        own_steps = 0
        exits = seen_exits(params, start, observation)
        for seat in range(int64(params[PLAYERS])):
            steps = distance(exits, seen_pawn(params, observation, seat), goal(params, seat))
            if seat == 0:
                own_steps = steps
            first = seat * (cells + 2 * LEVELS)
            _fill_distances(params, exits, seat, steps, hints[index, first : first + cells])
            for level in range(LEVELS):
                hints[index, first + cells + level] = steps > level
                hints[index, first + cells + LEVELS + level] = steps - own_steps + LEVELS // 2 > level
