"""The kernels of Quoridor's rules.

On each turn a player moves the pawn by a step or a jump, or places a wall that leaves every pawn a path to its goal.
The first pawn to reach its goal wins. The game is drawn after `max_plies` plies.

A row holds the header, the number of plies played (PLY), the slots of the HORIZONTAL and the VERTICAL walls, the cells
of the PAWNS and the STOCKS of walls in hand with one byte for each seat, and the four words of EXITS that follow from
the walls.

The params hold the board's geometry, the options, and two tables for each seat that convert between the seat's rotated
view and the board. A *place* is a move in the board's own coordinates: a cell, WALL + slot for a horizontal wall, WALL
+ 64 + slot for a vertical wall, or PASS. TO_ACTION maps places to the seat's actions, and TO_PLACE maps them back.
"""

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, int64, lowest, next_random, nth_set_bit, popcount, random_below
from gamesenv.core.simulator.rows import DRAWN, HEADER, MOVER, RESULT, Ints, Observation, Row, won_by
from gamesenv.games.quoridor.board import (
    GEOMETRY,
    LOW_CELLS,
    NOWHERE,
    Area,
    Exits,
    area_of,
    closing_slots,
    contains,
    destinations,
    distance,
    first_cell,
    free_slots,
    goal,
    with_wall,
    without_first,
)

PLY, HORIZONTAL, VERTICAL, PAWNS, STOCKS, EXITS = range(HEADER, HEADER + 6)
WORDS = EXITS + 4

WALL = 81
PASS = WALL + 128
PLACES = PASS + 1
WIDTH, HEIGHT, PLAYERS, WALLS, MAX_PLIES, TO_ACTION = range(GEOMETRY, GEOMETRY + 6)
TO_PLACE = TO_ACTION + 4 * PLACES
OPEN_EXITS = TO_PLACE + 4 * PLACES
"""The index in params of the four words of EXITS for a board without walls."""
PARAMS = OPEN_EXITS + 4


@inline
def byte(word: Bits, seat: int) -> int:
    """Return the byte of `seat` in the word PAWNS or STOCKS."""
    return int64((word >> Bits(8 * seat)) & Bits(255))


@inline
def exits_of(row: Row) -> Exits:
    return row[EXITS], row[EXITS + 1], row[EXITS + 2], row[EXITS + 3]


@inline
def _action(params: Row, seat: int, place: int) -> int:
    return int64(params[TO_ACTION + seat * PLACES + place])


@inline
def _pawn_moves(params: Row, row: Row) -> Area:
    low = ZERO
    high = ZERO
    for seat in range(int64(params[PLAYERS])):
        pawn = area_of(byte(row[PAWNS], seat))
        low = low | pawn[0]
        high = high | pawn[1]
    return destinations(exits_of(row), byte(row[PAWNS], int64(row[MOVER])), (low, high))


@inline
def _open_slots(params: Row, row: Row) -> tuple[Bits, Bits]:
    """Return the horizontal and the vertical slots where the mover could place a wall if paths did not matter."""
    if byte(row[STOCKS], int64(row[MOVER])) == 0:
        return ZERO, ZERO
    return free_slots(params, row[HORIZONTAL], row[VERTICAL])


@kernel
def _trapping(params: Row, row: Row, slots: Bits, vertical: bool) -> Bits:
    """Return those of `slots` whose wall would cut some pawn off from its goal."""
    trapping = ZERO
    while slots:
        slot = lowest(slots)
        slots &= slots - ONE
        exits = with_wall(exits_of(row), slot, vertical)
        for seat in range(int64(params[PLAYERS])):
            if distance(exits, byte(row[PAWNS], seat), goal(params, seat)) == NOWHERE:
                trapping |= bit(slot)
                break
    return trapping


@inline
def _legal_walls(params: Row, row: Row, new_h: Bits, new_v: Bits) -> tuple[Bits, Bits]:
    """Return those of the open slots `new_h` and `new_v` whose wall leaves every pawn a path."""
    if not new_h | new_v:
        return ZERO, ZERO
    closing_h, closing_v = closing_slots(params, row[HORIZONTAL], row[VERTICAL], new_h, new_v)
    if not closing_h | closing_v:
        return new_h, new_v
    return new_h ^ _trapping(params, row, closing_h, False), new_v ^ _trapping(params, row, closing_v, True)


@inline
def put_wall(row: Row, slot: int, vertical: bool) -> None:
    row[VERTICAL if vertical else HORIZONTAL] |= bit(slot)
    row[EXITS], row[EXITS + 1], row[EXITS + 2], row[EXITS + 3] = with_wall(exits_of(row), slot, vertical)


@kernel
def legal(params: Row, row: Row, actions: Ints) -> int:
    mover = int64(row[MOVER])
    count = 0
    actions[0] = _action(params, mover, PASS)  # The first move, if there is one, overwrites the pass.
    low, high = _pawn_moves(params, row)
    while low | high:
        actions[count] = _action(params, mover, first_cell(low, high))
        low, high = without_first(low, high)
        count += 1
    new_h, new_v = _open_slots(params, row)
    first = WALL
    for slots in _legal_walls(params, row, new_h, new_v):
        while slots:
            actions[count] = _action(params, mover, first + lowest(slots))
            slots &= slots - ONE
            count += 1
        first += 64
    return max(count, 1)


@kernel
def apply(params: Row, row: Row, action: int) -> None:
    mover = int64(row[MOVER])
    place = int64(params[TO_PLACE + mover * PLACES + action])
    row[PLY] += ONE
    row[MOVER] = Bits(mover + 1) & (params[PLAYERS] - ONE)  # The mask is a modulo, as there are 2 or 4 players.
    if row[PLY] >= params[MAX_PLIES]:
        row[RESULT] = DRAWN
    if place < WALL:
        row[PAWNS] ^= Bits(place ^ byte(row[PAWNS], mover)) << Bits(8 * mover)
        home = goal(params, mover)
        if contains(home[0], home[1], place):
            row[RESULT] = won_by(mover)
    elif place < PASS:
        put_wall(row, (place - WALL) & 63, place >= WALL + 64)
        row[STOCKS] -= bit(8 * mover)


@kernel
def sample(params: Row, row: Row, random: Bits) -> int:
    """Return a uniformly random legal action, by rejection sampling.

    It draws among the pawn moves and the open slots, and draws again if the wall would trap a pawn. So only the walls
    that are drawn need a path search.
    """
    mover = int64(row[MOVER])
    low, high = _pawn_moves(params, row)
    new_h, new_v = _open_slots(params, row)
    steps = popcount(low) + popcount(high)
    while steps or new_h | new_v:
        pick = random_below(random, steps + popcount(new_h) + popcount(new_v))
        if pick < steps:
            cell = (
                nth_set_bit(low, pick) if pick < popcount(low) else LOW_CELLS + nth_set_bit(high, pick - popcount(low))
            )
            return _action(params, mover, cell)
        pick -= steps
        vertical = pick >= popcount(new_h)
        slot = nth_set_bit(new_v, pick - popcount(new_h)) if vertical else nth_set_bit(new_h, pick)
        wall_h, wall_v = (ZERO, bit(slot)) if vertical else (bit(slot), ZERO)
        if _legal_walls(params, row, wall_h, wall_v) == (wall_h, wall_v):
            return _action(params, mover, WALL + 64 * vertical + slot)
        new_h = new_h ^ wall_h
        new_v = new_v ^ wall_v
        random = next_random(random)
    return _action(params, mover, PASS)


@inline
def _fill(observation: Observation, start: int, length: int, value: float) -> None:
    for offset in range(length):
        observation[Bits(start + offset)] = value


@kernel
def observe(params: Row, row: Row, seat: int, observation: Observation) -> None:
    width = int64(params[WIDTH])
    height = int64(params[HEIGHT])
    players = int64(params[PLAYERS])
    cells = width * height
    slots = (width - 1) * (height - 1)
    _fill(observation, 0, (players + 2) * cells, 0.0)
    for turn in range(players):
        other = (seat + turn) & (players - 1)
        observation[turn * cells + _action(params, seat, byte(row[PAWNS], other))] = 1.0
        stock = byte(row[STOCKS], other) / max(int64(params[WALLS]), 1)
        _fill(observation, (players + 2 + turn) * cells, cells, stock)
    for word in range(2):
        walls = row[HORIZONTAL + word]
        while walls:
            plane, slot = divmod(_action(params, seat, WALL + 64 * word + lowest(walls)) - cells, slots)
            observation[(players + plane) * cells + slot + slot // (width - 1)] = 1.0
            walls &= walls - ONE
    _fill(observation, (2 * players + 2) * cells, cells, row[PLY] / params[MAX_PLIES])


@inline
def path_length(params: Row, row: Row, seat: int) -> int:
    """Return the number of steps that the pawn of `seat` needs to reach its goal, ignoring other pawns."""
    return distance(exits_of(row), byte(row[PAWNS], seat), goal(params, seat))


@kernel
def heuristic(params: Row, row: Row, seat: int) -> float:
    """Estimate the position for `seat` from its lead in path length over its best-placed opponent.

    The lead allows for whose turn it is and for walls in hand, and is squashed to lie strictly between -1 and 1.
    """
    players = int64(params[PLAYERS])
    own = 0.0
    rival = float(NOWHERE)
    for other in range(players):
        wait = ((other - int64(row[MOVER])) & (players - 1)) / players
        # A wall in hand is worth less than a step, so placing one beats stepping only if it gains two steps or more.
        cost = path_length(params, row, other) + wait - 0.4 * byte(row[STOCKS], other)
        if other == seat:
            own = cost
        else:
            rival = min(rival, cost)
    return (rival - own) / (abs(rival - own) + 5.0)
