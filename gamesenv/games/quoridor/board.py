"""Quoridor's board as bitboards: where pawns can step, how far they are from a goal, and where walls can stand.

Cell `rank * 9 + file`, with both counted from 0, is one bit of an `Area`. This numbering is the same on every board
size. A path length is found by breadth-first search on whole areas: `neighbours` advances the entire frontier by one
step with a few shifts.

A wall's *slot* is `rank * 8 + file`, and is one bit of a word. There is one word for horizontal walls and one for
vertical walls. A slot also names the *post* at the wall's middle, which is the point where four cells meet. The wall's
ends touch the posts on either side, or the rim of the board.
"""

from typing import TypeAlias

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, has, lowest
from gamesenv.core.simulator.rows import Row

Area: TypeAlias = tuple[Bits, Bits]
"""A set of cells as two words: `low` holds ranks 0 to 6, and `high` holds ranks 7 and 8."""
Exits: TypeAlias = tuple[Bits, Bits, Bits, Bits]
"""The steps that no wall blocks, as two areas: the cells with an open step north, then those with one east."""

STRIDE = 9
SLOT_STRIDE = 8
LOW_CELLS = 63
NOWHERE = 1000
"""The distance that is reported for a goal that cannot be reached."""

# A game's params start with the mask of all slots, the masks of the slots beside each rim, and four goal areas.
SLOTS, WEST_SLOTS, EAST_SLOTS, SOUTH_SLOTS, NORTH_SLOTS, GOALS = range(6)
GEOMETRY = GOALS + 8

_RANK = Bits(STRIDE)
_SLOT_RANK = Bits(SLOT_STRIDE)
_TOP_RANK = Bits(LOW_CELLS - STRIDE)
_LOW = Bits((1 << LOW_CELLS) - 1)


@inline
def area_of(cell: int) -> Area:
    """Return the area that contains only `cell`."""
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
    """Return the exits that remain after a wall is placed in `slot`."""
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
    """Return the cells that are one open step away from a cell of the area (low, high), ignoring pawns."""
    north_low, north_high, east_low, east_high = exits
    rising = low & north_low
    next_low = ((rising << _RANK) & _LOW) | (((low >> _RANK) | (high << _TOP_RANK)) & north_low)
    next_high = ((high & north_high) << _RANK) | (rising >> _TOP_RANK) | ((high >> _RANK) & north_high)
    next_low |= ((low & east_low) << ONE) | ((low >> ONE) & east_low)
    next_high |= ((high & east_high) << ONE) | ((high >> ONE) & east_high)
    return next_low, next_high


@inline
def distance(exits: Exits, cell: int, target: Area) -> int:
    """Return the number of steps from `cell` to the nearest cell of `target`, ignoring pawns, or NOWHERE."""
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
    """Return the cells to which the pawn on `cell` can move. `pawns` holds every pawn, including this one.

    The pawn jumps straight over an adjacent pawn if it can, and otherwise to the free cells beside that pawn.
    """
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
    """Return the slots where a horizontal wall, and where a vertical wall, would not overlap or cross another wall."""
    free = params[SLOTS] & ~(horizontal | vertical)
    return (
        free & ~(_west_of(params, horizontal) | _east_of(params, horizontal)),
        free & ~((vertical << _SLOT_RANK) | (vertical >> _SLOT_RANK)),
    )


@inline
def _touching_twice(params: Row, posts: Bits, rim: bool) -> tuple[Bits, Bits]:
    """Return the horizontal and the vertical slots whose wall would touch `posts` at two of its three points.

    A wall's three points are its middle and its ends. If `rim` is set, the rim counts as part of `posts`.
    """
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
    """Return those of the free slots `new_h` and `new_v` whose wall would close a loop of walls and rim.

    Only such a wall can separate two cells, so only these slots need a path search to decide whether they are legal. A
    wall closes a loop if it touches the same connected group of walls at two points.
    """
    joins_east = (horizontal | _west_of(params, horizontal)) & ~params[EAST_SLOTS]
    joins_north = (vertical | (vertical >> _SLOT_RANK)) & ~params[NORTH_SLOTS]
    posts = horizontal | vertical | joins_east | (joins_east << ONE) | joins_north | (joins_north << _SLOT_RANK)
    touch_h, touch_v = _touching_twice(params, posts, True)
    if not (touch_h & new_h) | (touch_v & new_v):
        return ZERO, ZERO
    # Flood one connected group of posts at a time, starting with all those that are connected to the rim.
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
