"""Quoridor's board as bitboards: where pawns can step, and where walls can stand.

Cell `rank * 9 + file` (both from 0) is a bit of an `Area`, two words that hold ranks 0-6 and 7-8.
A wall's slot `rank * 8 + file` is a bit of one word, with a word for each direction. A slot is
also the *post* at the wall's middle; the wall's ends touch the posts on either side, or the rim.
"""

from typing import TypeAlias

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, has, lowest
from gamesenv.core.simulator.rows import Row

Area: TypeAlias = tuple[Bits, Bits]
Exits: TypeAlias = tuple[Bits, Bits, Bits, Bits]
"""Two areas end to end: the cells from which one can step north, and those from which one can step east."""

STRIDE = 9
SLOT_STRIDE = 8
LOW_CELLS = 63
NOWHERE = 1000
"""The distance to a goal that cannot be reached."""

# The start of a game's params: masks of all slots and of those beside each rim, then four goal areas.
SLOTS, WEST_SLOTS, EAST_SLOTS, SOUTH_SLOTS, NORTH_SLOTS, GOALS = range(6)
GEOMETRY = GOALS + 8

_RANK = Bits(STRIDE)
_SLOT_RANK = Bits(SLOT_STRIDE)
_TOP_RANK = Bits(LOW_CELLS - STRIDE)
_LOW = Bits((1 << LOW_CELLS) - 1)


@inline
def area_of(cell: int) -> Area:
    """The area that holds just this cell."""
    return (bit(cell), ZERO) if cell < LOW_CELLS else (ZERO, bit(cell - LOW_CELLS))


@inline
def contains(low: Bits, high: Bits, cell: int) -> bool:
    return has(low, cell) if cell < LOW_CELLS else has(high, cell - LOW_CELLS)


@inline
def first_cell(low: Bits, high: Bits) -> int:
    return lowest(low) if low else LOW_CELLS + lowest(high)


@inline
def without_first(low: Bits, high: Bits) -> Area:
    return (low & (low - ONE), high) if low else (low, high & (high - ONE))


@inline
def goal(params: Row, seat: int) -> Area:
    return params[GOALS + 2 * seat], params[GOALS + 2 * seat + 1]


@inline
def with_wall(exits: Exits, slot: int, vertical: bool) -> Exits:
    """The exits that are left once a wall stands in this slot."""
    cell = slot + slot // SLOT_STRIDE
    first = area_of(cell)
    second = area_of(cell + (STRIDE if vertical else 1))
    low = ~(first[0] | second[0])
    high = ~(first[1] | second[1])
    if vertical:
        return exits[0], exits[1], exits[2] & low, exits[3] & high
    return exits[0] & low, exits[1] & high, exits[2], exits[3]


@inline
def neighbours(exits: Exits, low: Bits, high: Bits) -> Area:
    """The cells one step from an area, pawns aside."""
    north_low, north_high, east_low, east_high = exits
    rising = low & north_low
    next_low = ((rising << _RANK) & _LOW) | (((low >> _RANK) | (high << _TOP_RANK)) & north_low)
    next_high = ((high & north_high) << _RANK) | (rising >> _TOP_RANK) | ((high >> _RANK) & north_high)
    next_low |= ((low & east_low) << ONE) | ((low >> ONE) & east_low)
    next_high |= ((high & east_high) << ONE) | ((high >> ONE) & east_high)
    return next_low, next_high


@inline
def distance(exits: Exits, cell: int, target: Area) -> int:
    """Steps from a cell to the nearest cell of `target`, pawns aside, or NOWHERE."""
    low, high = area_of(cell)
    steps = 0
    while not (low & target[0]) | (high & target[1]):
        next_low, next_high = neighbours(exits, low, high)
        if not (next_low & ~low) | (next_high & ~high):
            return NOWHERE
        low = low | next_low
        high = high | next_high
        steps = steps + 1
    return steps


@inline
def destinations(exits: Exits, cell: int, pawns: Area) -> Area:
    """Where the pawn on `cell` can go. `pawns` holds every pawn, this one too."""
    here = area_of(cell)
    low, high = neighbours(exits, here[0], here[1])
    met_low = low & pawns[0]
    met_high = high & pawns[1]
    while met_low | met_high:
        met = first_cell(met_low, met_high)
        met_low, met_high = without_first(met_low, met_high)
        there = area_of(met)
        around_low, around_high = neighbours(exits, there[0], there[1])
        around_low = around_low & ~pawns[0]
        around_high = around_high & ~pawns[1]
        behind = 2 * met - cell
        if behind >= 0 and contains(around_low, around_high, behind):
            around_low, around_high = area_of(behind)
        low = low | around_low
        high = high | around_high
    return low & ~pawns[0], high & ~pawns[1]


@inline
def _west_of(params: Row, posts: Bits) -> Bits:
    return Bits((posts & ~params[WEST_SLOTS]) >> ONE)


@inline
def _east_of(params: Row, posts: Bits) -> Bits:
    return Bits((posts & ~params[EAST_SLOTS]) << ONE)


@inline
def free_slots(params: Row, horizontal: Bits, vertical: Bits) -> tuple[Bits, Bits]:
    """Where a horizontal and a vertical wall would neither overlap nor cross another."""
    free = params[SLOTS] & ~(horizontal | vertical)
    return (
        free & ~(_west_of(params, horizontal) | _east_of(params, horizontal)),
        free & ~((vertical << _SLOT_RANK) | (vertical >> _SLOT_RANK)),
    )


@inline
def _touching_twice(params: Row, posts: Bits, rim: bool) -> tuple[Bits, Bits]:
    """The horizontal and vertical slots whose wall would meet `posts`, or the rim, at two of its three points."""
    west = _east_of(params, posts)
    east = _west_of(params, posts)
    south = posts << _SLOT_RANK
    north = posts >> _SLOT_RANK
    if rim:
        west = west | params[WEST_SLOTS]
        east = east | params[EAST_SLOTS]
        south = south | params[SOUTH_SLOTS]
        north = north | params[NORTH_SLOTS]
    return (west & east) | (posts & (west | east)), (south & north) | (posts & (south | north))


@kernel
def closing_slots(params: Row, horizontal: Bits, vertical: Bits, new_h: Bits, new_v: Bits) -> tuple[Bits, Bits]:
    """Those of the free slots `new_h` and `new_v` whose wall would close a loop of walls and rim.

    No other wall can part one cell from another, so no other wall needs a search for paths.
    """
    joins_east = (horizontal | _west_of(params, horizontal)) & ~params[EAST_SLOTS]
    joins_north = (vertical | (vertical >> _SLOT_RANK)) & ~params[NORTH_SLOTS]
    posts = horizontal | vertical | joins_east | (joins_east << ONE) | joins_north | (joins_north << _SLOT_RANK)
    touch_h, touch_v = _touching_twice(params, posts, True)
    if not (touch_h & new_h) | (touch_v & new_v):
        return ZERO, ZERO
    # Take the posts one connected group at a time, starting with all that hang on the rim.
    group = horizontal & (params[WEST_SLOTS] | params[EAST_SLOTS])
    group |= vertical & (params[SOUTH_SLOTS] | params[NORTH_SLOTS])
    closing_h = ZERO
    closing_v = ZERO
    rim = True
    while rim or posts:
        before = ZERO
        while group != before:
            before = group
            group |= ((group & joins_east) << ONE) | ((group >> ONE) & joins_east)
            group |= ((group & joins_north) << _SLOT_RANK) | ((group >> _SLOT_RANK) & joins_north)
        touch_h, touch_v = _touching_twice(params, group, rim)
        closing_h = closing_h | touch_h
        closing_v = closing_v | touch_v
        rim = False
        posts &= ~group
        group = posts & (ZERO - posts)
    return closing_h & new_h, closing_v & new_v
