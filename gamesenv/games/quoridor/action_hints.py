"""What each step and wall would do to the race, as inputs for a network. Worked out from an observation alone.

The rival is the nearest to its goal. Walls are judged whether or not the observer has one left, so
that they also show what the rival threatens.
"""

from gamesenv.games.bits import ONE, ZERO, Bits, bit, int64, lowest
from gamesenv.games.jit import inline, kernel
from gamesenv.games.quoridor.board import (
    NOWHERE,
    SLOT_STRIDE,
    STRIDE,
    Area,
    Exits,
    destinations,
    distance,
    first_cell,
    free_slots,
    goal,
    holds,
    neighbours,
    spot,
    with_wall,
    without_first,
)
from gamesenv.games.quoridor.hints import seen_exits, seen_pawn
from gamesenv.games.quoridor.rules import HEIGHT, PLAYERS, WIDTH
from gamesenv.games.rows import Observation, Row, Rows

PROGRESS, SLOWS_RIVAL, RIVAL_DELAY, OWN_DELAY, GAIN, LOSS, JOINS, BY_OWN, BY_RIVAL, KINDS = range(10)
_LONG_DELAY = 4


@inline
def _slot(file: int, rank: int) -> Bits:
    return bit(rank * SLOT_STRIDE + file) if 0 <= file < SLOT_STRIDE and 0 <= rank < SLOT_STRIDE else ZERO


@inline
def _corners(cell: int) -> Bits:
    rank, file = divmod(cell, STRIDE)
    return _slot(file, rank) | _slot(file - 1, rank) | _slot(file, rank - 1) | _slot(file - 1, rank - 1)


@kernel
def _across_path(exits: Exits, cell: int, target: Area, layers: Rows) -> tuple[Bits, Bits]:
    """The horizontal and vertical slots across one shortest path. No other wall can make the way longer."""
    (low, high), steps, across_h, across_v = target, 0, ZERO, ZERO
    while not holds(low, high, cell) and steps < len(layers):
        layers[steps, 0], layers[steps, 1] = low, high
        next_low, next_high = neighbours(exits, low, high)
        low, high, steps = low | next_low, high | next_high, steps + 1
    for layer in range(steps - 1 if steps < len(layers) else -1, -1, -1):
        here = spot(cell)
        low, high = neighbours(exits, here[0], here[1])
        onward = first_cell(low & layers[layer, 0], high & layers[layer, 1])
        if abs(onward - cell) == STRIDE:
            across_h |= _corners(cell) & _corners(onward)
        else:
            across_v |= _corners(cell) & _corners(onward)
        cell = onward
    return across_h, across_v


@inline
def _standing(params: Row, observation: Observation, vertical: int) -> Bits:
    width, cells, walls = int64(params[WIDTH]), int64(params[WIDTH] * params[HEIGHT]), ZERO
    for square in range(cells):
        if observation[(int64(params[PLAYERS]) + vertical) * cells + square]:
            walls |= _slot(square % width, square // width)
    return walls


@inline
def _wall_action(params: Row, slot: int, vertical: int) -> int:
    width, height = int64(params[WIDTH]), int64(params[HEIGHT])
    return width * height + (vertical * (height - 1) + (slot >> 3)) * (width - 1) + (slot & 7)


@inline
def _mark(params: Row, plane: Observation, slots: Bits, vertical: int) -> None:
    while slots:
        plane[_wall_action(params, lowest(slots), vertical)] = 1.0
        slots &= slots - ONE


@inline
def _sideways(slots: Bits) -> Bits:
    return ((slots << ONE) & Bits(0xFEFEFEFEFEFEFEFE)) | ((slots >> ONE) & Bits(0x7F7F7F7F7F7F7F7F))


@inline
def _lengthways(slots: Bits) -> Bits:
    return (slots << Bits(SLOT_STRIDE)) | (slots >> Bits(SLOT_STRIDE))


@kernel
def _fill_walls(
    params: Row, observation: Observation, exits: Exits, rival: int, hints: Observation, layers: Rows
) -> None:
    own_pawn, rival_pawn = seen_pawn(params, observation, 0), seen_pawn(params, observation, rival)
    own_goal, rival_goal = goal(params, 0), goal(params, rival)
    own_way, rival_way = distance(exits, own_pawn, own_goal), distance(exits, rival_pawn, rival_goal)
    own_path = _across_path(exits, own_pawn, own_goal, layers)
    rival_path = _across_path(exits, rival_pawn, rival_goal, layers)
    horizontal, vertical = _standing(params, observation, 0), _standing(params, observation, 1)
    free = free_slots(params, horizontal, vertical)
    posts = horizontal | vertical | _sideways(horizontal) | _lengthways(vertical)
    for turned in range(2):
        joining = posts | (_lengthways(posts) if turned else _sideways(posts))
        _mark(params, hints[JOINS], free[turned] & joining, turned)
        _mark(params, hints[BY_OWN], free[turned] & _corners(own_pawn), turned)
        _mark(params, hints[BY_RIVAL], free[turned] & _corners(rival_pawn), turned)
        slots = free[turned] & (own_path[turned] | rival_path[turned])
        while slots:
            slot = lowest(slots)
            slots ^= bit(slot)
            after, action = with_wall(exits, slot, turned == 1), _wall_action(params, slot, turned)
            own = distance(after, own_pawn, own_goal) - own_way if own_path[turned] & bit(slot) else 0
            theirs = distance(after, rival_pawn, rival_goal) - rival_way if rival_path[turned] & bit(slot) else 0
            if max(own, theirs) < NOWHERE // 2:
                hints[SLOWS_RIVAL, action] = theirs > 0
                hints[RIVAL_DELAY, action], hints[OWN_DELAY, action] = _squashed(theirs), _squashed(own)
                hints[GAIN if theirs > own else LOSS, action] = _squashed(abs(theirs - own))


@inline
def _squashed(delay: int) -> float:
    return 2 * delay / (delay + _LONG_DELAY)


@kernel
def fill(params: Row, start: Row, observations: Observation, all_hints: Observation, layers: Rows) -> None:
    """`all_hints` starts as zeros, of shape (positions, KINDS, actions). `layers` is scratch: two words a square."""
    for index in range(len(observations)):
        observation, hints = observations[index], all_hints[index]
        exits, pawn = seen_exits(params, start, observation), seen_pawn(params, observation, 0)
        (low, high), rival, shortest = spot(pawn), 1, NOWHERE
        for seat in range(1, int64(params[PLAYERS])):
            other = seen_pawn(params, observation, seat)
            low, high, way = low | spot(other)[0], high | spot(other)[1], distance(exits, other, goal(params, seat))
            if way < shortest:
                rival, shortest = seat, way
        (low, high), way = destinations(exits, pawn, (low, high)), distance(exits, pawn, goal(params, 0))
        while low | high:
            cell = first_cell(low, high)
            low, high = without_first(low, high)
            square = cell // STRIDE * int64(params[WIDTH]) + cell % STRIDE
            hints[PROGRESS, square] = max(way - distance(exits, cell, goal(params, 0)), 0)
        _fill_walls(params, observation, exits, rival, hints, layers)
