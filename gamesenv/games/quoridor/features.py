"""Quoridor's features: a few numbers for the position and for each action, with the same meaning on any board.

They are computed from an observation alone. The *rival* is the opponent whose pawn is nearest to its goal. The position
features describe the race between the observer and the rival. The action features are those of `effects`, followed by
these:

IS_WALL     1 for every wall action.
RETREAT     1 for a pawn move that lengthens the observer's path.
GIVES_JUMP  1 for a pawn move that lets the rival gain more than one step by jumping.
THREAT      The net gain of the rival's best wall after this action (see `threats`).
PROSPECT    The net gain of the observer's best second wall after this wall.
"""

from gamesenv.core.game.features import Features
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.quoridor import effects, threats
from gamesenv.games.quoridor.board import (
    STRIDE,
    Area,
    Exits,
    area_of,
    destinations,
    distance,
    first_cell,
    goal,
    without_first,
)
from gamesenv.games.quoridor.rules import HEIGHT, PLAYERS, WIDTH
from gamesenv.games.quoridor.seen import exits_between, nearest_rival, seen_pawn, seen_walls, walls_in_hand

IS_WALL, RETREAT, GIVES_JUMP, THREAT, PROSPECT, KINDS = range(effects.KINDS, effects.KINDS + 6)
SIZE = 12


@inline
def _seen_exits(params: Row, observation: Observation) -> Exits:
    return exits_between(params, seen_walls(params, observation, 0), seen_walls(params, observation, 1))


@kernel
def fill_position(params: Row, observation: Observation, features: Observation) -> None:
    """Write the `SIZE` features of the position.

    0, 1, 10  The observer's lead in steps: squashed into (-1, 1), as a flag for being ahead, and divided by 8.
    2, 3      The path lengths of the observer and the rival, divided by the board's height.
    4, 5      The reciprocals of those lengths, which grow as a pawn nears its goal.
    6, 7      The walls in hand of the observer and the rival, squashed into [0, 1).
    8         1 if the rival has no walls left.
    9         The observer's lead in walls, squashed into (-1, 1).
    11        The plies played, as a share of the limit.
    """
    exits = _seen_exits(params, observation)
    own_steps = distance(exits, seen_pawn(params, observation, 0), goal(params, 0))
    rival, rival_steps = nearest_rival(params, observation, exits)
    own_walls = walls_in_hand(params, observation, 0)
    rival_walls = walls_in_hand(params, observation, rival)
    lead = rival_steps - own_steps + 0.5  # The mover wins an even race.
    features[0] = lead / (abs(lead) + 2)
    features[1] = lead > 0
    features[2] = own_steps / int64(params[HEIGHT])
    features[3] = rival_steps / int64(params[HEIGHT])
    features[4] = 1 / max(own_steps, 1)
    features[5] = 1 / max(rival_steps, 1)
    features[6] = own_walls / (own_walls + 3)
    features[7] = rival_walls / (rival_walls + 3)
    features[8] = rival_walls == 0
    features[9] = (own_walls - rival_walls) / (abs(own_walls - rival_walls) + 2)
    features[10] = lead / 8
    features[11] = observation[len(observation) - 1]


@kernel
def _best_progress(exits: Exits, pawn: int, occupied: Area, target: Area) -> int:
    """Return the largest number of steps by which one move can bring `pawn` nearer to `target`."""
    steps = distance(exits, pawn, target)
    low, high = destinations(exits, pawn, occupied)
    best = 0
    while low | high:
        best = max(best, steps - distance(exits, first_cell(low, high), target))
        low, high = without_first(low, high)
    return best


@kernel
def fill_actions(params: Row, observation: Observation, features: Observation, scratch: Row) -> None:
    """Write the features of all actions into the zeroed `features`, of shape (KINDS, actions).

    THREAT stays 0 if the rival has no wall, and PROSPECT stays 0 unless the observer has at least two.
    """
    effects.fill(params, observation, features, scratch)
    width = int64(params[WIDTH])
    for action in range(width * int64(params[HEIGHT]), features.shape[1] - 1):
        features[IS_WALL, action] = 1.0

    exits = _seen_exits(params, observation)
    pawn = seen_pawn(params, observation, 0)
    rival, _ = nearest_rival(params, observation, exits)
    rival_pawn = seen_pawn(params, observation, rival)
    walls = seen_walls(params, observation, 0), seen_walls(params, observation, 1)
    own_walls = walls_in_hand(params, observation, 0)
    rival_has_walls = walls_in_hand(params, observation, rival) > 0.5
    if rival_has_walls and own_walls > 0.5:
        threats.fill_wall_threats(params, walls, exits, (pawn, 0), (rival_pawn, rival), features, THREAT, scratch)
    if own_walls > 1.5:
        threats.fill_prospects(params, walls, exits, (pawn, 0), (rival_pawn, rival), features, PROSPECT, scratch)

    others_low, others_high = area_of(rival_pawn)
    for seat in range(1, int64(params[PLAYERS])):
        others_low |= area_of(seen_pawn(params, observation, seat))[0]
        others_high |= area_of(seen_pawn(params, observation, seat))[1]
    steps = distance(exits, pawn, goal(params, 0))
    low, high = destinations(exits, pawn, (others_low | area_of(pawn)[0], others_high | area_of(pawn)[1]))
    while low | high:
        cell = first_cell(low, high)
        low, high = without_first(low, high)
        square = cell // STRIDE * width + cell % STRIDE
        features[RETREAT, square] = distance(exits, cell, goal(params, 0)) > steps
        if rival_has_walls:
            threats.fill_step_threat(params, walls, exits, cell, (rival_pawn, rival), features[THREAT], scratch)
        if abs(cell - rival_pawn) == 1 or abs(cell - rival_pawn) == STRIDE:
            occupied = (others_low | area_of(cell)[0], others_high | area_of(cell)[1])
            features[GIVES_JUMP, square] = _best_progress(exits, rival_pawn, occupied, goal(params, rival)) > 1


FEATURES = Features(1, fill_position, SIZE, fill_actions, KINDS)
