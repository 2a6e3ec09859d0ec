"""Inputs for AlphaZero's network that say how much the walls still in hand can lengthen each pawn's path.

A short path is worth little if one wall can close it. A wall hurts most when it is placed at the last moment, when the
pawn stands in front of it and has to walk all the way back. So each wall's delay is measured from the square beside the
wall, and not from where the pawn is now. Two estimates use this idea:

- Against one wall, the pawn chooses the route with the best worst case (`_steps_against_one_wall`).
- Against several walls, the pawn follows a shortest path and meets the most harmful wall on it (`_worst_on_path`).
  This repeats from that square, for up to `_WALLS_IN_A_ROW` walls, and the delays are added up.

Both estimates assume that the other pawn does not move, and allow only walls that leave it a path.
"""

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, int64, lowest
from gamesenv.core.jit.memory import stack_of
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.quoridor import distances
from gamesenv.games.quoridor.board import (
    NOWHERE,
    SLOT_STRIDE,
    STRIDE,
    Area,
    Exits,
    area_of,
    closing_slots,
    contains,
    distance,
    first_cell,
    free_slots,
    goal,
    neighbours,
    with_wall,
    without_first,
)
from gamesenv.games.quoridor.effects import slots_around
from gamesenv.games.quoridor.rules import PLAYERS
from gamesenv.games.quoridor.seen import exits_between, nearest_rival, seen_pawn, seen_walls, walls_in_hand
from gamesenv.games.quoridor.threats import Pawn, Walls, added

LEVELS = 12
"""The number of inputs for each quantity, which is written in unary: a count `n` sets the first `n` inputs to 1.

A difference is written as a count after `_EVEN` is added, so that it can be negative.
"""
_PAWN_QUANTITIES = 9
"""The number of quantities that describe each of the two pawns."""
_SHARED_QUANTITIES = 4
"""The number of quantities that compare the two pawns."""
SIZE = (2 * _PAWN_QUANTITIES + _SHARED_QUANTITIES) * LEVELS
_EVEN = LEVELS // 2
_WALLS_IN_A_ROW = 3
_CELLS = STRIDE * STRIDE
_word_for_each_cell = stack_of(_CELLS)
_area_for_each_step = stack_of(2 * _CELLS)


@inline
def _fill_layers(exits: Exits, target: Area, cell: int, layers: Row) -> int:
    """Search breadth-first from `target` until `cell` is reached, and return its distance, or 0 if it has no path.

    Words 2n and 2n + 1 of `layers` receive the area within n steps of `target`.
    """
    low, high = target
    for steps in range(_CELLS):
        layers[2 * steps] = low
        layers[2 * steps + 1] = high
        if contains(low, high, cell):
            return steps
        next_low, next_high = neighbours(exits, low, high)
        low |= next_low
        high |= next_high
    return 0


@inline
def _leaves_a_way(params: Row, exits: Exits, pawn: Pawn) -> bool:
    return distance(exits, pawn[0], goal(params, pawn[1])) < NOWHERE


@kernel
def _worst_on_path(params: Row, walls: Walls, exits: Exits, victim: Pawn, other: Pawn) -> tuple[int, ...]:
    """Walk along one shortest path of `victim`, and find the wall that would delay it most at the last moment.

    At each step, the function tries the free walls that block that step, and measures the detour from there.

    Returns:
        Six numbers: the longest delay; the wall that causes it, as `2 * slot + direction`; the cell in front of that
        wall; the steps to that cell; the number of steps on the path at which some wall causes a delay; and the steps
        until the last of those is behind the pawn.
    """
    layers = _area_for_each_step()
    cell = victim[0]
    target = goal(params, victim[1])
    steps = _fill_layers(exits, target, cell, layers)
    free = free_slots(params, walls[0], walls[1])
    longest = worst_wall = worst_cell = steps_to_worst = exposed_steps = steps_to_safety = 0
    for walked in range(steps):
        layer = steps - 1 - walked
        here = area_of(cell)
        low, high = neighbours(exits, here[0], here[1])
        onward = first_cell(low & layers[2 * layer], high & layers[2 * layer + 1])
        direction = int64(abs(onward - cell) != STRIDE)
        slots = slots_around(cell) & slots_around(onward) & free[direction]
        is_exposed = False
        while slots:
            slot = lowest(slots)
            slots &= slots - ONE
            after = with_wall(exits, slot, direction == 1)
            delay = distance(after, cell, target) - (steps - walked)
            is_relevant = delay > longest or (delay > 0 and not is_exposed)
            if is_relevant and delay < _CELLS and _leaves_a_way(params, after, other):
                is_exposed = True
                if delay > longest:
                    longest = delay
                    worst_wall = 2 * slot + direction
                    worst_cell = cell
                    steps_to_worst = walked
        if is_exposed:
            exposed_steps += 1
            steps_to_safety = walked + 1
        cell = onward
    return longest, worst_wall, worst_cell, steps_to_worst, exposed_steps, steps_to_safety


@inline
def _fill_levels(exits: Exits, target: Area, layers: Row, levels: Row) -> Area:
    """Write every cell's distance to `target` into `levels`, and return the area of the cells that have a path.

    `layers` is filled as in `_fill_layers`.
    """
    for cell in range(_CELLS):
        levels[cell] = NOWHERE
    low = high = ZERO
    new_low, new_high = target
    steps = 0
    while new_low | new_high:
        low |= new_low
        high |= new_high
        layers[2 * steps] = low
        layers[2 * steps + 1] = high
        while new_low | new_high:
            levels[first_cell(new_low, new_high)] = steps
            new_low, new_high = without_first(new_low, new_high)
        new_low, new_high = neighbours(exits, low, high)
        new_low &= ~low
        new_high &= ~high
        steps += 1
    return low, high


@inline
def _note_detours(after: Exits, start: Area, steps: int, waiting: Area, longest: Row) -> None:
    """Raise `longest[cell]`, for each cell of `waiting`, to its distance from the goal under the exits `after`.

    The search resumes from `start`, the area within `steps` steps of the goal, which the new wall does not affect.
    Cells that are inside `start`, or that the wall cuts off, are left unchanged.
    """
    low, high = start
    waiting_low = waiting[0] & ~low
    waiting_high = waiting[1] & ~high
    while waiting_low | waiting_high:
        next_low, next_high = neighbours(after, low, high)
        if not (next_low & ~low) | (next_high & ~high):
            return
        low |= next_low
        high |= next_high
        steps += 1
        met_low = waiting_low & low
        met_high = waiting_high & high
        waiting_low ^= met_low
        waiting_high ^= met_high
        while met_low | met_high:
            cell = first_cell(met_low, met_high)
            met_low, met_high = without_first(met_low, met_high)
            longest[cell] = max(int64(longest[cell]), steps)


@inline
def _steps_at_worst(exits: Exits, target: Area, cell: int, longest: Row) -> int:
    """Return the worst-case number of steps from `cell` to `target` on the safest route.

    This solves `cost[c] = max(longest[c], 1 + min(cost[n] for each neighbour n))`, where the first term is the case
    that the wall is placed now and the second that it is not. It is a breadth-first search from the goal that admits no
    cell before step `longest[cell]`.
    """
    low, high = target
    steps = 0
    while not contains(low, high, cell) and steps < 2 * _CELLS:
        steps += 1
        new_low, new_high = neighbours(exits, low, high)
        new_low &= ~low
        new_high &= ~high
        while new_low | new_high:
            new = first_cell(new_low, new_high)
            new_low, new_high = without_first(new_low, new_high)
            if int64(longest[new]) <= steps:
                low |= area_of(new)[0]
                high |= area_of(new)[1]
    return steps


@kernel
def _steps_against_one_wall(params: Row, walls: Walls, exits: Exits, victim: Pawn, other: Pawn) -> int:
    """Return the steps that `victim` needs on its safest route, if one wall can be placed beside it at any time.

    First, every free wall is tried, to find `longest[cell]`: the largest distance to the goal that a wall beside that
    cell can cause. Then `_steps_at_worst` picks the route.
    """
    layers = _area_for_each_step()
    levels = _word_for_each_cell()
    longest = _word_for_each_cell()
    target = goal(params, victim[1])
    reached = _fill_levels(exits, target, layers, levels)
    for cell in range(_CELLS):
        longest[cell] = 0
    free = free_slots(params, walls[0], walls[1])
    closing = closing_slots(params, walls[0], walls[1], free[0], free[1])
    for direction in range(2):
        across, along = (1, STRIDE) if direction else (STRIDE, 1)
        slots = free[direction]
        while slots:
            slot = lowest(slots)
            slots &= slots - ONE
            corner = slot + slot // SLOT_STRIDE
            first_pair = levels[corner], levels[corner + across]
            second_pair = levels[corner + along], levels[corner + along + across]
            # No shortest path crosses this wall.
            if first_pair[0] == first_pair[1] and second_pair[0] == second_pair[1]:
                continue
            after = with_wall(exits, slot, direction == 1)
            if closing[direction] & bit(slot) and not _leaves_a_way(params, after, other):
                continue
            nearest = int64(min(min(first_pair), min(second_pair)))
            beside = _cells_around(corner)
            start = layers[2 * nearest], layers[2 * nearest + 1]
            _note_detours(after, start, nearest, (beside[0] & reached[0], beside[1] & reached[1]), longest)
    return _steps_at_worst(exits, target, victim[0], longest)


@inline
def _cells_around(corner: int) -> Area:
    """Return the four cells that meet at a slot, given the south-western one."""
    south = area_of(corner)
    north = area_of(corner + STRIDE)
    low = south[0] | north[0]
    high = south[1] | north[1]
    return Bits(low | low << ONE), Bits(high | high << ONE)


@inline
def _write(numbers: Observation, place: int, count: int) -> None:
    """Write `count` in unary as quantity number `place`, clipped to the range from 0 to `LEVELS`."""
    for level in range(min(count, LEVELS)):
        numbers[place * LEVELS + level] = 1.0


@kernel
def _fill_side(
    params: Row, observation: Observation, walls: Walls, exits: Exits, pawn: Pawn, other: Pawn, numbers: Observation
) -> tuple[int, int]:
    """Write the quantities of one pawn, and return its steps to the goal against one wall and against several.

    0     The walls in its hand.
    1     The distance from the other pawn's square to this pawn's goal, minus this pawn's own distance.
    2-4   The steps to the most harmful wall, the number of exposed steps, and the steps until the pawn is safe.
    5, 6  The delay from one wall, and from several.
    7, 8  The steps against one wall and against several, each minus the other pawn's path length.
    """
    steps = distance(exits, pawn[0], goal(params, pawn[1]))
    _write(numbers, 0, round(walls_in_hand(params, observation, pawn[1])))
    _write(numbers, 1, _EVEN + distance(exits, other[0], goal(params, pawn[1])) - steps)
    others_steps = distance(exits, other[0], goal(params, other[1]))
    hostile_walls = 0
    for seat in range(int64(params[PLAYERS])):
        hostile_walls += round(walls_in_hand(params, observation, seat)) * (seat != pawn[1])
    against_one = _steps_against_one_wall(params, walls, exits, pawn, other) if hostile_walls else steps
    against_several = steps
    for turn in range(min(hostile_walls, _WALLS_IN_A_ROW)):
        delay, wall, cell, steps_to_worst, exposed_steps, steps_to_safety = _worst_on_path(
            params, walls, exits, pawn, other
        )
        if turn == 0:
            _write(numbers, 2, steps_to_worst)
            _write(numbers, 3, exposed_steps)
            _write(numbers, 4, steps_to_safety)
        if not delay:
            break
        against_several += delay
        walls = added(walls, wall >> 1, wall & 1)
        exits = with_wall(exits, wall >> 1, wall & 1 == 1)
        pawn = cell, pawn[1]
    _write(numbers, 5, against_one - steps)
    _write(numbers, 6, against_several - steps)
    _write(numbers, 7, _EVEN + against_one - others_steps)
    _write(numbers, 8, _EVEN + against_several - others_steps)
    return against_one, against_several


@kernel
def fill_position(params: Row, observation: Observation, numbers: Observation) -> None:
    """Write the inputs of `distances`, and then the quantities of the observer, of its rival, and of both.

    The last four are the observer's lead in walls, the distance between the pawns, and the observer's lead in steps
    against one wall and against several.
    """
    distances.fill_position(params, observation, numbers)
    numbers = numbers[len(numbers) - SIZE :]
    walls = seen_walls(params, observation, 0), seen_walls(params, observation, 1)
    exits = exits_between(params, walls[0], walls[1])
    seat, _ = nearest_rival(params, observation, exits)
    own = seen_pawn(params, observation, 0), int64(0)
    rival = seen_pawn(params, observation, seat), seat
    own_steps = _fill_side(params, observation, walls, exits, own, rival, numbers)
    rival_steps = _fill_side(params, observation, walls, exits, rival, own, numbers[_PAWN_QUANTITIES * LEVELS :])
    of_both = numbers[2 * _PAWN_QUANTITIES * LEVELS :]
    more_walls = walls_in_hand(params, observation, 0) - walls_in_hand(params, observation, seat)
    _write(of_both, 0, _EVEN + round(more_walls))
    _write(of_both, 1, distance(exits, own[0], area_of(rival[0])))
    _write(of_both, 2, _EVEN + rival_steps[0] - own_steps[0])
    _write(of_both, 3, _EVEN + rival_steps[1] - own_steps[1])
