"""The pattern layout of a network: the game's own `cell_groups`, or else its board's lines and small windows.

Each group of cells has a vector for each of its contents, and a logit for placing a piece on each of its empty cells.
The images of a group under the symmetries share its tables. Windows and lines of the same shape also share a second
logit wherever they lie, so what is learnt about one cell applies to all.

Stored weights depend on the order of the tables' rows.
"""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game
from gamesenv.core.simulator.rows import Ints
from gamesenv.networks.boards import Board, cell_symmetries, find_board
from gamesenv.networks.cell_groups import SharedRows, all_contents, digit_weights, longest_group, placements, rectangle
from gamesenv.networks.patterns import Pattern, PatternLayout, make_layout

Group = tuple[int, ...]
_MOST_CONTENTS = 3**7
"""The largest number of different contents, `states**cells`, that a window or a line may have."""
_MOST_CELLS_A_GROUP = 7
_SHORTEST_LINE = 4


def _numbered(keys: Ints, first: int) -> Ints:
    """Replace each key by `first` plus its rank among the distinct keys."""
    return first + np.unique(keys, return_inverse=True)[1].reshape(keys.shape)


def _entries(
    group: Group, images: list[list[int]], base: int, width: int, first_vector: int, first_logit: int
) -> NDArray[np.int32]:
    """Return one group's rows of `PatternLayout.entries`, with the shape (base**len(group), width).

    Args:
        group: The group's cells.
        images: The group's image under each symmetry.
        base: The number of states of a cell. The state 0 means empty.
        width: The number of columns of the result.
        first_vector: The first unused row in the table of vectors.
        first_logit: The first unused row in the table of logits.
    """
    length = len(group)
    powers = base ** np.arange(length)
    contents = all_contents(length, base)
    # Contents share their rows if a symmetry maps the group onto itself and turns one into the other.
    orders = [[group.index(cell) for cell in image] for image in images if set(image) == set(group)]
    codes = np.array([contents[:, order] @ powers for order in orders])
    places = (codes[:, :, None] * length + np.argsort(orders)[:, None]).min(axis=0)
    entries = np.zeros((len(contents), width), np.int32)
    entries[:, 0] = _numbered(codes.min(axis=0), first_vector)
    entries[:, 1 : 1 + length][contents == 0] = _numbered(places[contents == 0], first_logit)
    return entries


def _windows(board: Board, longest: int) -> Iterator[Group]:
    """Yield every 2x3 and 3x2 window, or every 2x2 window if a group cannot have six cells."""
    for height, width in [(2, 3), (3, 2)] if longest >= 6 else [(2, 2)]:
        yield from map(tuple, placements(board, rectangle(height, width)))


def _lines(board: Board, longest: int) -> Iterator[Group]:
    """Yield the rows, columns and diagonals. One longer than `longest` is cut into pieces that overlap by half."""
    grid = np.arange(board.cells).reshape(board.height, board.width)
    diagonals = [side.diagonal(offset) for side in (grid, grid[:, ::-1]) for offset in range(-len(grid), board.width)]
    for line in (*grid, *grid.T, *diagonals):
        length = len(line) if len(line) <= longest else min(longest, 6)
        if length >= _SHORTEST_LINE:
            starts = {*range(0, len(line) - length, length // 2), len(line) - length}
            yield from (tuple(line[start : start + length].tolist()) for start in sorted(starts))


def _shape(image: Sequence[int], width: int) -> tuple[tuple[int, int], ...]:
    """Return the (row, column) offsets of a group's cells from its first cell."""
    return tuple((cell // width - image[0] // width, cell % width - image[0] % width) for cell in image)


def _quarter(image: Sequence[int], board: Board) -> int:
    """Return the quarter of the board that holds a group's centre, from 0 at the bottom right, clockwise.

    A centre on the border between two quarters belongs to the one that follows clockwise.
    """
    rows, columns = np.divmod(image, board.width)
    down = int(2 * rows.sum() - len(image) * (board.height - 1))
    right = int(2 * columns.sum() - len(image) * (board.width - 1))
    if right > 0 and down >= 0:
        return 0
    if down > 0 and right <= 0:
        return 1
    if right < 0 and down <= 0:
        return 2
    return 3


def _lay_out(board: Board, groups: Sequence[Group], shares_logits: bool, in_quarters: bool) -> PatternLayout:
    """Build the layout of `groups` and their images under the board's symmetries.

    With `shares_logits`, groups of the same shape get a second, shared logit. With `in_quarters`, each quarter of the
    board is a region.
    """
    states = board.states
    longest = max(map(len, groups))
    patterns = list[Pattern]()
    tables = list[NDArray[np.int32]]()
    shapes = list[Hashable]()
    known = set[frozenset[int]]()
    vector_count = 0
    logit_count = 0
    for group in groups:
        if frozenset(group) in known:
            continue
        images = [symmetry[list(group)].tolist() for symmetry in board.symmetries]
        known |= set(map(frozenset, images))
        for image in {frozenset(image): image for image in reversed(images)}.values():
            weights = digit_weights(image, states)
            columns = [(cell, 1 + place) for place, cell in enumerate(image)]
            columns += [(cell, longest + column) for cell, column in columns if shares_logits]
            patterns.append(Pattern(sum(map(len, tables)), weights, columns, _quarter(image, board) * in_quarters))
        tables.append(_entries(group, images, states, 1 + longest * (1 + shares_logits), vector_count, logit_count))
        shapes.append(_shape(group, board.width))
        vector_count = int(tables[-1][:, 0].max()) + 1
        logit_count = int(tables[-1][:, 1:].max()) + 1

    shared = SharedRows(first_row=logit_count)
    for table, shape in zip(tables, shapes, strict=True) if shares_logits else ():
        count = len(table) * longest
        table[:, 1 + longest :] = shared.start_of(shape, count) + np.arange(count).reshape(-1, longest)
    return make_layout(board.reading, patterns, np.concatenate(tables), board.landings)


def _board_of_groups(game: Game) -> Board:
    """Return the board that the game's `cell_groups` refer to, on which action `c` places a piece on cell `c`."""
    planes, height, width = game.observation_shape
    places = np.arange(game.observation_size).reshape(planes, -1)
    highest_plane = np.array([bits.bit_length() for bits in range(1 << planes)])
    landings = [[action] if action < height * width else [] for action in range(game.num_actions)]
    return Board(height, width, places, highest_plane, landings, cell_symmetries(game, game.symmetries, places))


def lay_out(game: Game, in_quarters: bool = False) -> PatternLayout | None:
    """Return the layout of a network's pattern tables for a game, or None if the game has no board.

    Args:
        game: The game.
        in_quarters: If true, each quarter of the board is a region. Otherwise the whole board is one region.
    """
    # A cache on this function would store an omitted argument and the same value, given explicitly, separately.
    return _layout_of(game, in_quarters)


@lru_cache(maxsize=16)
def _layout_of(game: Game, in_quarters: bool) -> PatternLayout | None:
    if game.features.cell_groups:
        return _lay_out(_board_of_groups(game), game.features.cell_groups, shares_logits=False, in_quarters=in_quarters)
    if (board := find_board(game)) is None:
        return None
    longest = longest_group(board.states, _MOST_CONTENTS, _MOST_CELLS_A_GROUP)
    return _lay_out(
        board, [*_windows(board, longest), *_lines(board, longest)], shares_logits=True, in_quarters=in_quarters
    )


def digest(game: Game | None) -> str | None:
    """Return a short hash of the game's layout, or None if there is no game or it has no board.

    A run stores the hash. It differs between two layouts in which the same weights would mean different things.
    """
    if game is None or (layout := lay_out(game)) is None:
        return None
    arrays = layout.reading.plane_starts, layout.reading.state_of, layout.code_layer, layout.entries, layout.landings
    return hashlib.sha256(b"".join(array.astype("<i8").tobytes() for array in arrays)).hexdigest()[:16]
