"""How much the walls that are still in hand can lengthen a pawn's way, as inputs for AlphaZero's network.

A wall hurts most when it comes late, once the pawn stands before it and has to walk all the way back. So each wall
is judged from the square beside it, and not from where the pawn is now.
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
"""Each number is written in unary: a count from 0 up, and a difference from half as many below 0."""
_OF_A_SIDE = 9
_OF_BOTH = 4
SIZE = (2 * _OF_A_SIDE + _OF_BOTH) * LEVELS
_EVEN = LEVELS // 2
_WALLS_IN_A_ROW = 3
_CELLS = STRIDE * STRIDE
_word_for_each_cell = stack_of(_CELLS)
_area_for_each_step = stack_of(2 * _CELLS)


@inline
def _fill_layers(exits: Exits, target: Area, cell: int, layers: Row) -> int:
    """Words 2n and 2n + 1 become the area within n steps of `target`, until one holds `cell`. Returns that n."""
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
    """Walk one shortest path, and try each wall at the last moment.

    Returns the longest delay; its wall, as `2 * slot + direction`; the cell before it and the steps to there; how many
    steps a wall can delay; and the steps until the last of those is passed.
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
            is_news = delay > longest or (delay > 0 and not is_exposed)
            if is_news and delay < _CELLS and _leaves_a_way(params, after, other):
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
    """Write each cell's steps to `target`, and the layers as `_fill_layers` does. Returns the cells that have a way."""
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
    """Flood on from `start`, which is so many steps from the goal. Raise each waiting cell's `longest` to its way."""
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
    """Flood from the goal, but let no cell in sooner than its `longest` way."""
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
    """The steps of the safest route, if one wall can come at any time beside the pawn. The other pawn stays put."""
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
            if first_pair[0] == first_pair[1] and second_pair[0] == second_pair[1]:  # No shortest path crosses it.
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
    """The four cells that meet at a slot, from the first of them."""
    south = area_of(corner)
    north = area_of(corner + STRIDE)
    low = south[0] | north[0]
    high = south[1] | north[1]
    return Bits(low | low << ONE), Bits(high | high << ONE)


@inline
def _write(numbers: Observation, place: int, count: int) -> None:
    for level in range(min(count, LEVELS)):
        numbers[place * LEVELS + level] = 1.0


@kernel
def _fill_side(
    params: Row, observation: Observation, walls: Walls, exits: Exits, pawn: Pawn, other: Pawn, numbers: Observation
) -> tuple[int, int]:
    """Returns the pawn's steps against one wall, and against several in a row."""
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
    """The path lengths of `distances`, and then the numbers of the observer, of its rival, and of both."""
    distances.fill_position(params, observation, numbers)
    numbers = numbers[len(numbers) - SIZE :]
    walls = seen_walls(params, observation, 0), seen_walls(params, observation, 1)
    exits = exits_between(params, walls[0], walls[1])
    seat, _ = nearest_rival(params, observation, exits)
    own = seen_pawn(params, observation, 0), int64(0)
    rival = seen_pawn(params, observation, seat), seat
    own_steps = _fill_side(params, observation, walls, exits, own, rival, numbers)
    rival_steps = _fill_side(params, observation, walls, exits, rival, own, numbers[_OF_A_SIDE * LEVELS :])
    of_both = numbers[2 * _OF_A_SIDE * LEVELS :]
    more_walls = walls_in_hand(params, observation, 0) - walls_in_hand(params, observation, seat)
    _write(of_both, 0, _EVEN + round(more_walls))
    _write(of_both, 1, distance(exits, own[0], area_of(rival[0])))
    _write(of_both, 2, _EVEN + rival_steps[0] - own_steps[0])
    _write(of_both, 3, _EVEN + rival_steps[1] - own_steps[1])
