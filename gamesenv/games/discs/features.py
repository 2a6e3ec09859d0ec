"""The features of the disc games: a few numbers for the position and for each move, on any board size.

They are computed from an observation alone, whose first two planes hold the observer's discs and the opponent's. The
kernels rebuild the bitboards from those planes. To describe a move, they play it on the bitboards and count the things
that players look at. Counts are scaled to be roughly between 0 and 1. Illegal moves and the pass keep zeros.

Both games have these features for each move:

CORNER              1 if the cell is a corner.
DIAGONAL_TO_CORNER  1 if it is diagonally next to an empty corner (an X-square).
BESIDE_CORNER       1 if it is next to an empty corner along an edge (a C-square).
EDGE                1 if it is on an edge and is not a corner.
OWN_GAIN            The number of discs that the observer gains.
OTHER_LOSS          In Reversi, 1 / (1 + the opponent's remaining discs). In Tricolore, the discs that it loses.
REPLIES             The number of moves that the opponent then has.
FEW_REPLIES         1 / (1 + that number).
CORNER_REPLY        1 if the opponent can then take a corner.
OWN_MOVES           The number of moves that the observer would have if it moved again.
OWN_CORNER_NEXT     1 if one of those moves is a corner.
ODD_REGION          1 if the cell is in a connected region with an odd number of empty cells.

Reversi adds these:

NEW_FRONTIER        The number of gained discs that are next to an empty cell.
STABLE_GAIN         The increase in the observer's stable discs, which can never be flipped.

Tricolore adds these, and counts only colour-side-up moves in REPLIES and OWN_MOVES:

WHITE_UP            1 if the disc is placed white side up.
EXPOSED             The largest share of the observer's discs that one reply can flip.
ENDS_AHEAD          1 if the move ends the game with a win.
ENDS_BEHIND         1 if the move ends the game with a loss.
"""

from gamesenv.core.game.features import NO_FEATURES, Features
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, has, int64, lowest, popcount
from gamesenv.core.simulator.rows import Observation, Row
from gamesenv.games.discs import search_features
from gamesenv.games.discs.lines import BOARD, CORNERS, INNER, SIZE, around, beside_open_corners, enclosed, placements
from gamesenv.games.discs.stability import stable_discs

CORNER, DIAGONAL_TO_CORNER, BESIDE_CORNER, EDGE, OWN_GAIN, OTHER_LOSS = range(6)
REPLIES, FEW_REPLIES, CORNER_REPLY, OWN_MOVES, OWN_CORNER_NEXT, ODD_REGION, SHARED_KINDS = range(6, 13)
NEW_FRONTIER, STABLE_GAIN, REVERSI_KINDS = range(SHARED_KINDS, SHARED_KINDS + 3)
WHITE_UP, EXPOSED, ENDS_AHEAD, ENDS_BEHIND, TRICOLORE_KINDS = range(SHARED_KINDS, SHARED_KINDS + 5)
POSITION_SIZE = 8


@inline
def _plane(params: Row, observation: Observation, plane: int) -> Bits:
    """Return one plane of a flat observation as a bitboard."""
    cells = int64(params[SIZE] * params[SIZE])
    discs = ZERO
    for cell in range(cells):
        discs |= Bits(observation[Bits(plane * cells + cell)] != 0) << Bits(cell)
    return discs


@inline
def _fill_position(params: Row, own: Bits, other: Bits, occupied: Bits, features: Observation) -> None:
    """Write the `POSITION_SIZE` features of a position.

    They are the filled share of the board, the nearness of the end, the parity of the empty cells, the observer's lead
    in discs, each side's nearness to having no discs, and each side's corners.
    """
    size = int64(params[SIZE])
    empties = size * size - popcount(occupied)
    features[0] = 1 - empties / size**2
    features[1] = 4 / (empties + 3)
    features[2] = empties & 1
    features[3] = (popcount(own) - popcount(other)) / (2 * size)
    features[4] = 1 / max(popcount(own), 1)
    features[5] = 1 / max(popcount(other), 1)
    features[6] = popcount(own & params[CORNERS]) / 2
    features[7] = popcount(other & params[CORNERS]) / 2


@inline
def _fill_cell(params: Row, occupied: Bits, cell: int, features: Observation) -> None:
    """Write the features that say where `cell` lies. `features` is the column of one action."""
    size = params[SIZE]
    on_edge = not has(params[INNER], cell) or cell < int64(size) or cell >= int64(size * (size - ONE))
    open_corners = params[CORNERS] & ~occupied
    is_corner = has(params[CORNERS], cell)
    near = (
        (open_corners << size)
        | (open_corners >> size)
        | (((open_corners << ONE) | (open_corners >> ONE)) & params[INNER])
    )
    features[CORNER] = is_corner
    features[DIAGONAL_TO_CORNER] = has(beside_open_corners(params, occupied), cell)
    features[BESIDE_CORNER] = has(near, cell)
    features[EDGE] = on_edge and not is_corner


@inline
def _fill_mobility(params: Row, replies: Bits, own_moves: Bits, features: Observation) -> None:
    """Write the mobility features of one action, from the moves that the opponent and the observer have after it."""
    size = int64(params[SIZE])
    features[REPLIES] = popcount(replies) / size
    features[FEW_REPLIES] = 1 / (1 + popcount(replies))
    features[CORNER_REPLY] = (replies & params[CORNERS]) != ZERO
    features[OWN_MOVES] = popcount(own_moves) / size
    features[OWN_CORNER_NEXT] = (own_moves & params[CORNERS]) != ZERO


@kernel
def reversi_position(params: Row, observation: Observation, features: Observation) -> None:
    """Write the position features of a Reversi observation."""
    own = _plane(params, observation, 0)
    other = _plane(params, observation, 1)
    _fill_position(params, own, other, own | other, features)


@kernel
def reversi_actions(params: Row, observation: Observation, features: Observation, scratch: Row) -> None:
    """Write the features of each legal Reversi move into the zeroed `features`, of shape (REVERSI_KINDS, actions)."""
    own = _plane(params, observation, 0)
    other = _plane(params, observation, 1)
    empty = params[BOARD] & ~(own | other)
    odd = search_features.odd_regions(params, empty)
    stable = popcount(stable_discs(params, own, empty)) if own & params[CORNERS] else 0
    moves = placements(params, own, other)
    while moves:
        cell = lowest(moves)
        moves ^= bit(cell)
        gained = enclosed(params, own, other, cell) | bit(cell)
        own_after = own | gained
        other_after = other & ~gained
        column = features[:, cell]
        _fill_cell(params, own | other, cell, column)
        replies = placements(params, other_after, own_after)
        _fill_mobility(params, replies, placements(params, own_after, other_after), column)
        column[OWN_GAIN] = popcount(gained) / 4
        column[OTHER_LOSS] = 1 / (1 + popcount(other_after))
        column[ODD_REGION] = has(odd, cell)
        column[NEW_FRONTIER] = popcount(gained & around(params, empty ^ bit(cell))) / 4
        if own_after & params[CORNERS]:
            column[STABLE_GAIN] = (popcount(stable_discs(params, own_after, empty ^ bit(cell))) - stable) / 4


@kernel
def tricolore_position(params: Row, observation: Observation, features: Observation) -> None:
    """Write the position features of a Tricolore observation. White discs fill cells, but count for neither side."""
    own = _plane(params, observation, 0)
    other = _plane(params, observation, 1)
    _fill_position(params, own, other, own | other | _plane(params, observation, 2), features)


@inline
def _most_turned(params: Row, ends: Bits, runs: Bits, moves: Bits, prey: Bits) -> int:
    """Return the largest number of the discs `prey` that any one of the placements `moves` flips."""
    most = 0
    while moves:
        most = max(most, popcount(enclosed(params, ends, runs, lowest(moves)) & prey))
        moves &= moves - ONE
    return most


@kernel
def tricolore_actions(params: Row, observation: Observation, features: Observation, scratch: Row) -> None:
    """Write the features of each legal Tricolore move into the zeroed `features`, of shape (TRICOLORE_KINDS, actions).

    A flipped white disc is assumed to be the observer's, unless its back is known to be the opponent's.
    """
    cells = int64(params[SIZE] * params[SIZE])
    own = _plane(params, observation, 0)
    other = _plane(params, observation, 1)
    white = _plane(params, observation, 2)
    other_backs = _plane(params, observation, 4)
    occupied = own | other | white
    odd = search_features.odd_regions(params, params[BOARD] & ~occupied)
    ways = features.shape[1] // cells
    for way in range(ways):
        ends = white if way else own
        moves = placements(params, ends, occupied ^ ends)
        while moves:
            cell = lowest(moves)
            moves ^= bit(cell)
            turned = enclosed(params, ends, occupied ^ ends, cell)
            other_turned = turned & (other | other_backs)
            own_after = own ^ turned ^ other_turned | (ZERO if way else bit(cell))
            other_after = other ^ other_turned
            white_after = white ^ turned | (bit(cell) if way else ZERO)
            column = features[:, way * cells + cell]
            _fill_cell(params, occupied, cell, column)
            replies = placements(params, other_after, own_after | white_after)
            own_moves = placements(params, own_after, other_after | white_after)
            white_moves = placements(params, white_after, own_after | other_after) if ways > 1 else ZERO
            _fill_mobility(params, replies, own_moves, column)
            exposed = max(
                _most_turned(params, other_after, own_after | white_after, replies, own_after),
                _most_turned(params, white_after, own_after | other_after, white_moves, own_after),
            )
            lead = popcount(own_after) - popcount(other_after)
            ends_game = not (replies | own_moves | white_moves) or (ways > 1 and not (own_after and other_after))
            column[OWN_GAIN] = (popcount(own_after) - popcount(own)) / 3
            column[OTHER_LOSS] = (popcount(other) - popcount(other_after)) / 3
            column[ODD_REGION] = has(odd, cell)
            column[WHITE_UP] = way
            column[EXPOSED] = exposed / max(popcount(own_after), 1)
            column[ENDS_AHEAD] = ends_game and lead > 0
            column[ENDS_BEHIND] = ends_game and lead < 0


REVERSI = Features(1, reversi_position, POSITION_SIZE, reversi_actions, REVERSI_KINDS)
TRICOLORE = Features(1, tricolore_position, POSITION_SIZE, tricolore_actions, TRICOLORE_KINDS, for_search=NO_FEATURES)
