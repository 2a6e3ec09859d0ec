"""Kernels that read pawns and walls back from an observation, in the rotated frame where the observer is seat 0."""

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import ONE, ZERO, Bits, int64, lowest
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.quoridor.board import NOWHERE, SLOT_STRIDE, STRIDE, Exits, distance, goal, with_wall
from gamesenv.games.quoridor.rules import HEIGHT, OPEN_EXITS, PLAYERS, WALLS, WIDTH


@inline
def seen_walls(params: Row, observation: Observation, vertical: int) -> Bits:
    """Return the slots of the horizontal walls (`vertical` = 0) or the vertical walls (1) in an observation."""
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
    """Return the exits of a board that has these horizontal and vertical walls."""
    exits = params[OPEN_EXITS], params[OPEN_EXITS + 1], params[OPEN_EXITS + 2], params[OPEN_EXITS + 3]
    for slots, are_vertical in ((horizontal, False), (vertical, True)):
        while slots:
            exits = with_wall(exits, lowest(slots), are_vertical)
            slots &= slots - ONE
    return exits


@inline
def seen_pawn(params: Row, observation: Observation, seat: int) -> int:
    """Return the cell of a pawn in an observation. `seat` counts in turn order from the observer, who is 0."""
    width = int64(params[WIDTH])
    cells = int64(params[WIDTH] * params[HEIGHT])
    square = 0
    for each in range(cells):  # Without an early exit, the compiler can vectorise this loop.
        square += each if observation[Bits(seat * cells + each)] else 0
    square = min(square, cells - 1)
    return square // width * STRIDE + square % width


@inline
def nearest_rival(params: Row, observation: Observation, exits: Exits) -> tuple[int, int]:
    """Return the seat of the opponent whose pawn is nearest to its goal, and that pawn's path length."""
    rival = 1
    shortest = NOWHERE + 1
    for seat in range(1, int64(params[PLAYERS])):
        steps = distance(exits, seen_pawn(params, observation, seat), goal(params, seat))
        if steps < shortest:
            rival = seat
            shortest = steps
    return rival, shortest


@inline
def walls_in_hand(params: Row, observation: Observation, seat: int) -> float:
    """Return the number of walls that `seat` has left. It is a float that may be slightly off a whole number."""
    plane = int64(params[PLAYERS]) + 2 + seat
    return float(observation[plane * int64(params[WIDTH] * params[HEIGHT])] * int64(params[WALLS]))
