"""Action features that look one wall ahead: the rival's threat and the observer's prospect.

The *net gain* of a wall is the number of steps that it adds to its victim's path, minus those that it adds to its
builder's. An action's *threat* is the net gain of the rival's best wall after that action. A wall's *prospect* is the
net gain of the observer's best second wall after it.

Finding a best wall takes a path search for every wall across the victim's path. To save time, that is done for every
pawn move, but only for those wall actions that are likely to change the result.
"""

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, int64, lowest
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.quoridor.board import (
    NOWHERE,
    SLOT_STRIDE,
    STRIDE,
    Exits,
    distance,
    free_slots,
    goal,
    with_wall,
)
from gamesenv.games.quoridor.effects import GAIN, across_path, slots_around, squashed, wall_action
from gamesenv.games.quoridor.rules import WIDTH

Walls = tuple[Bits, Bits]
"""The slots of the horizontal walls and the slots of the vertical walls."""
Pawn = tuple[int, int]
"""A pawn's cell and its seat."""
_LARGE_GAIN = 0.5
"""The value of the feature GAIN above which a wall is examined further. It means a net gain of two steps or more."""


@kernel
def best_wall(params: Row, walls: Walls, exits: Exits, victim: Pawn, builder: Pawn, layers: Row) -> tuple[int, int]:
    """Return the largest net gain of one wall against `victim`, and that wall as `2 * slot + direction`.

    The direction is 0 for horizontal and 1 for vertical. The result is (0, 0) if no wall gains anything. `layers` is
    scratch space.
    """
    victims_goal = goal(params, victim[1])
    builders_goal = goal(params, builder[1])
    victims_steps = distance(exits, victim[0], victims_goal)
    builders_steps = distance(exits, builder[0], builders_goal)
    path = across_path(exits, victim[0], victims_goal, layers)
    free = free_slots(params, walls[0], walls[1])
    best = 0
    wall = 0
    for direction in range(2):
        slots = free[direction] & path[direction]
        while slots:
            slot = lowest(slots)
            slots &= slots - ONE
            after = with_wall(exits, slot, direction == 1)
            steps = distance(after, victim[0], victims_goal)
            if steps < NOWHERE and steps - victims_steps > best:
                gain = steps - victims_steps - (distance(after, builder[0], builders_goal) - builders_steps)
                if gain > best:
                    best = gain
                    wall = 2 * slot + direction
    return best, wall


@inline
def added(walls: Walls, slot: int, direction: int) -> Walls:
    """Return `walls` with one more wall in `slot`. `direction` is 0 for horizontal and 1 for vertical."""
    return (walls[0], walls[1] | bit(slot)) if direction else (walls[0] | bit(slot), walls[1])


@kernel
def fill_step_threat(
    params: Row, walls: Walls, exits: Exits, cell: int, rival: Pawn, threats: Observation, layers: Row
) -> None:
    """Write the rival's threat after the observer's pawn moves to `cell` into that action's entry of `threats`."""
    gain, _ = best_wall(params, walls, exits, (cell, 0), rival, layers)
    threats[cell // STRIDE * int64(params[WIDTH]) + cell % STRIDE] = squashed(gain)


@kernel
def fill_wall_threats(
    params: Row, walls: Walls, exits: Exits, own: Pawn, rival: Pawn, features: Observation, kind: int, layers: Row
) -> None:
    """Write the rival's threat after each free wall into row `kind` of `features`, whose row GAIN must be filled.

    Most walls are assumed to leave the current threat unchanged. It is computed again only after a wall that has a
    large gain itself, or that overlaps or crosses a threatened wall worth two steps or more.
    """
    gain, threat = best_wall(params, walls, exits, own, rival, layers)
    free = free_slots(params, walls[0], walls[1])
    for direction in range(2):
        in_its_way = bit(threat >> 1)
        if direction == threat & 1:
            shift = Bits(SLOT_STRIDE if direction else 1)
            in_its_way |= (in_its_way << shift) | (in_its_way >> shift)
        slots = free[direction]
        while slots:
            slot = lowest(slots)
            slots &= slots - ONE
            action = wall_action(params, slot, direction)
            gain_after = gain
            if (gain > 1 and in_its_way & bit(slot)) or features[GAIN, action] > _LARGE_GAIN:
                after = with_wall(exits, slot, direction == 1)
                gain_after, _ = best_wall(params, added(walls, slot, direction), after, own, rival, layers)
            features[kind, action] = squashed(gain_after)


@kernel
def fill_prospects(
    params: Row, walls: Walls, exits: Exits, own: Pawn, rival: Pawn, features: Observation, kind: int, layers: Row
) -> None:
    """Write the observer's prospect after a wall into row `kind` of `features`, whose row GAIN must be filled.

    Only the walls beside the rival's pawn and those with a large gain are examined. The others keep 0.
    """
    free = free_slots(params, walls[0], walls[1])
    near = slots_around(rival[0])
    for direction in range(2):
        slots = free[direction]
        while slots != ZERO:
            slot = lowest(slots)
            slots &= slots - ONE
            action = wall_action(params, slot, direction)
            if near & bit(slot) or features[GAIN, action] > _LARGE_GAIN:
                after = with_wall(exits, slot, direction == 1)
                gain, _ = best_wall(params, added(walls, slot, direction), after, rival, own, layers)
                features[kind, action] = squashed(gain)
