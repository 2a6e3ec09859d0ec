"""Action features that say how each pawn move and each wall would change the race to the goal.

They are computed from an observation alone. The *rival* is the opponent whose pawn is nearest to its goal. A wall's
*delay* for a pawn is the number of steps that it adds to that pawn's shortest path. Only a wall that crosses a given
shortest path can have a delay, so the kernels trace one such path for each pawn and search again only for those walls.

PROGRESS     For a pawn move, the number of steps by which it shortens the observer's path, or 0.
SLOWS_RIVAL  1 if the wall delays the rival.
RIVAL_DELAY  The rival's delay, scaled by `squashed`, as are the next three.
OWN_DELAY    The observer's delay.
GAIN         The rival's delay minus the observer's, if that is positive.
LOSS         The observer's delay minus the rival's, if that is positive.
JOINS        1 if the wall touches an existing wall.
BY_OWN       1 if the wall runs along the square of the observer's pawn.
BY_RIVAL     1 if the wall runs along the square of the rival's pawn.

Walls are evaluated even if the observer has none left, because they also show what the rival threatens.
"""

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, int64, lowest
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.quoridor.board import (
    NOWHERE,
    SLOT_STRIDE,
    STRIDE,
    Area,
    Exits,
    area_of,
    contains,
    destinations,
    distance,
    first_cell,
    free_slots,
    goal,
    neighbours,
    with_wall,
    without_first,
)
from gamesenv.games.quoridor.rules import HEIGHT, PLAYERS, WIDTH
from gamesenv.games.quoridor.seen import exits_between, seen_pawn, seen_walls

PROGRESS, SLOWS_RIVAL, RIVAL_DELAY, OWN_DELAY, GAIN, LOSS, JOINS, BY_OWN, BY_RIVAL, KINDS = range(10)
_LONG_DELAY = 4


@inline
def _slot(file: int, rank: int) -> Bits:
    """Return the bit of the slot at this file and rank, or no bit if that is outside the 8x8 grid of slots."""
    return bit(rank * SLOT_STRIDE + file) if 0 <= file < SLOT_STRIDE and 0 <= rank < SLOT_STRIDE else ZERO


@inline
def slots_around(cell: int) -> Bits:
    """Return the slots at the four corners of `cell`. A wall in one of them runs along that cell."""
    rank, file = divmod(cell, STRIDE)
    return _slot(file, rank) | _slot(file - 1, rank) | _slot(file, rank - 1) | _slot(file - 1, rank - 1)


@kernel
def across_path(exits: Exits, cell: int, target: Area, layers: Row) -> tuple[Bits, Bits]:
    """Return the horizontal and the vertical slots whose wall would block one shortest path from `cell` to `target`.

    No other wall can increase the distance. `layers` is scratch space.
    """
    # Search breadth-first from the goal. Words 2n and 2n + 1 of `layers` hold the area within n steps of it.
    low, high = target
    steps = 0
    while not contains(low, high, cell) and steps < STRIDE * STRIDE:
        layers[2 * steps] = low
        layers[2 * steps + 1] = high
        next_low, next_high = neighbours(exits, low, high)
        low |= next_low
        high |= next_high
        steps += 1
    across_h = ZERO
    across_v = ZERO
    if steps == STRIDE * STRIDE:  # There is no path.
        return across_h, across_v
    # Walk from the pawn to the goal, entering the next lower layer with each step.
    for layer in range(steps - 1, -1, -1):
        here = area_of(cell)
        low, high = neighbours(exits, here[0], here[1])
        onward = first_cell(low & layers[2 * layer], high & layers[2 * layer + 1])
        blocking = slots_around(cell) & slots_around(onward)
        if abs(onward - cell) == STRIDE:
            across_h |= blocking
        else:
            across_v |= blocking
        cell = onward
    return across_h, across_v


@inline
def wall_action(params: Row, slot: int, vertical: int) -> int:
    """Return the action, in the observer's frame, that places a wall in `slot`. `vertical` is 0 or 1."""
    width = int64(params[WIDTH])
    height = int64(params[HEIGHT])
    return width * height + (vertical * (height - 1) + (slot >> 3)) * (width - 1) + (slot & 7)


@inline
def _mark(params: Row, plane: Observation, slots: Bits, vertical: int) -> None:
    """Set the entry of `plane` to 1 for the wall action of each of `slots`."""
    while slots:
        plane[wall_action(params, lowest(slots), vertical)] = 1.0
        slots &= slots - ONE


@inline
def _sideways(slots: Bits) -> Bits:
    """Return the slots one file to the left or right of `slots`."""
    return ((slots << ONE) & Bits(0xFEFEFEFEFEFEFEFE)) | ((slots >> ONE) & Bits(0x7F7F7F7F7F7F7F7F))


@inline
def _lengthways(slots: Bits) -> Bits:
    """Return the slots one rank above or below `slots`."""
    return (slots << Bits(SLOT_STRIDE)) | (slots >> Bits(SLOT_STRIDE))


@kernel
def _fill_walls(
    params: Row,
    walls: tuple[Bits, Bits],
    exits: Exits,
    pawns: tuple[int, int],
    rival: int,
    numbers: Observation,
    layers: Row,
) -> None:
    """Write the features of the wall actions. A wall that would cut off either pawn gets no delays.

    `pawns` holds the cells of the observer's pawn and the rival's, and `rival` is the rival's seat.
    """
    horizontal, vertical = walls
    own_pawn, rival_pawn = pawns
    own_goal = goal(params, 0)
    rival_goal = goal(params, rival)
    own_distance = distance(exits, own_pawn, own_goal)
    rival_distance = distance(exits, rival_pawn, rival_goal)
    own_path = across_path(exits, own_pawn, own_goal, layers)
    rival_path = across_path(exits, rival_pawn, rival_goal, layers)
    free = free_slots(params, horizontal, vertical)
    posts = horizontal | vertical | _sideways(horizontal) | _lengthways(vertical)
    for direction in range(2):
        joining = posts | (_lengthways(posts) if direction else _sideways(posts))
        _mark(params, numbers[JOINS], free[direction] & joining, direction)
        _mark(params, numbers[BY_OWN], free[direction] & slots_around(own_pawn), direction)
        _mark(params, numbers[BY_RIVAL], free[direction] & slots_around(rival_pawn), direction)
        slots = free[direction] & (own_path[direction] | rival_path[direction])
        while slots:
            slot = lowest(slots)
            slots ^= bit(slot)
            after = with_wall(exits, slot, direction == 1)
            action = wall_action(params, slot, direction)
            own_delay = distance(after, own_pawn, own_goal) - own_distance if own_path[direction] & bit(slot) else 0
            rival_delay = (
                distance(after, rival_pawn, rival_goal) - rival_distance if rival_path[direction] & bit(slot) else 0
            )
            if max(own_delay, rival_delay) < NOWHERE // 2:
                numbers[SLOWS_RIVAL, action] = rival_delay > 0
                numbers[RIVAL_DELAY, action] = squashed(rival_delay)
                numbers[OWN_DELAY, action] = squashed(own_delay)
                numbers[GAIN if rival_delay > own_delay else LOSS, action] = squashed(abs(rival_delay - own_delay))


@inline
def squashed(delay: int) -> float:
    """Map a delay in steps to the range from 0 to 2, such that a delay of `_LONG_DELAY` becomes 1."""
    return 2 * delay / (delay + _LONG_DELAY)


@kernel
def fill(params: Row, observation: Observation, numbers: Observation, scratch: Row) -> None:
    """Write the features of all actions into the first `KINDS` rows of the zeroed `numbers` (features, actions)."""
    horizontal = seen_walls(params, observation, 0)
    vertical = seen_walls(params, observation, 1)
    exits = exits_between(params, horizontal, vertical)
    pawn = seen_pawn(params, observation, 0)
    low, high = area_of(pawn)
    rival = 1
    rival_pawn = pawn
    shortest = NOWHERE + 1
    for seat in range(1, int64(params[PLAYERS])):
        other = seen_pawn(params, observation, seat)
        low |= area_of(other)[0]
        high |= area_of(other)[1]
        steps = distance(exits, other, goal(params, seat))
        if steps < shortest:
            rival = seat
            rival_pawn = other
            shortest = steps
    low, high = destinations(exits, pawn, (low, high))
    steps = distance(exits, pawn, goal(params, 0))
    while low | high:
        cell = first_cell(low, high)
        low, high = without_first(low, high)
        square = cell // STRIDE * int64(params[WIDTH]) + cell % STRIDE
        numbers[PROGRESS, square] = max(steps - distance(exits, cell, goal(params, 0)), 0)
    _fill_walls(params, (horizontal, vertical), exits, (pawn, rival_pawn), rival, numbers, scratch)
